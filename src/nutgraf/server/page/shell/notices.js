/** @file The notices at the bottom of the window: the error alert, undo offers and screen reader announcements. */

import { createElement, createIconButton, focusElement, getElement } from "./dom.js";
import { describeError, isAbortError } from "./errors.js";

const NOTICE_TIMEOUT_MS = 20_000;
const MAX_NOTICE_COUNT = 3;

/**
 * Show an error until the next action or navigation.
 *
 * @param {Error} error The error. An `AbortError` is ignored.
 */
export function showError(error) {
  if (isAbortError(error)) return;
  const notice = createNotice(describeError(error));
  notice.classList.add("failure");
  getElement("alert").replaceChildren(notice);
}

/** Remove the error that is shown, if there is one. */
export function clearError() {
  for (const notice of [...getElement("alert").children]) removeNotice(notice);
}

/**
 * Confirm a removal, and offer to undo it by a button or Ctrl+Z. The notice survives navigation.
 *
 * @param {string} message What was done, such as "Removed chess."
 * @param {() => any} undoChange Reverts the change and updates the view, which may no longer be mounted. If it
 *   throws, the error is shown and the offer stays.
 */
export function showUndo(message, undoChange) {
  const undoButton = createElement("button", { className: "undo", ariaKeyShortcuts: "Control+Z" }, "Undo");
  const notice = createNotice(message, undoButton);
  undoButton.onclick = async (event) => {
    if (notice.ariaBusy || event.detail > 1) return;
    notice.ariaBusy = "true";
    clearError();
    try {
      await undoChange();
      removeNotice(notice);
      announce("Undone.");
    } catch (error) {
      showError(error);
      notice.ariaBusy = null;
    }
  };
  const container = getElement("undo-notices");
  container.append(notice);
  if (container.children.length > MAX_NOTICE_COUNT) removeNotice(container.firstElementChild);
  const timer = setInterval(() => {
    if (notice.matches(":hover, :focus-within")) return;
    clearInterval(timer);
    notice.remove();
  }, NOTICE_TIMEOUT_MS);
}

/**
 * Have screen readers speak a message that is not shown.
 *
 * @param {string} message The text.
 */
export function announce(message) {
  getElement("announcement").replaceChildren(createElement("p", {}, message));
}

/** Return a notice with `message`, an optional `button` and a button that dismisses it. */
function createNotice(message, button) {
  const dismissButton = createIconButton("close", "Dismiss", () => removeNotice(notice));
  const notice = createElement(
    "div",
    { className: "notice" },
    createElement("p", { dir: "auto" }, message),
    button,
    dismissButton,
  );
  return notice;
}

/** Remove `notice`. If it has the focus, the main content gets it. */
function removeNotice(notice) {
  if (notice.contains(document.activeElement)) focusElement(getElement("main"), { preventScroll: true });
  notice.remove();
}

addEventListener("keydown", (event) => {
  const isUndoKey = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.repeat;
  const isEditing = event.target.matches?.("textarea, input:not([type=range], [type=checkbox])") && event.target.value;
  const undoButton = getElement("undo-notices").lastElementChild?.querySelector(".undo");
  if (!isUndoKey || isEditing || !undoButton) return;
  event.preventDefault();
  undoButton.click();
});
