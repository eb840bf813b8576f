/** @file The start of the Documents view: the form that opens a document, and the list of recent ones. */

import { formatDate } from "../digest/dates.js";
import { createAction, createFilePicker, createHandler, LatestRequest } from "../shell/actions.js";
import { createElement, createIconButton, createNote, getElement, replaceListItems } from "../shell/dom.js";
import { describeError, isAbortError } from "../shell/errors.js";
import { showUndo } from "../shell/notices.js";
import { formatHash, navigate } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { ProgressLine } from "./progress.js";
import { formatSize, formatSource, importDocument, parseUrl } from "./sources.js";
import { listEntries, MAX_DOCUMENT_COUNT, removeDocuments } from "./store.js";

/** What the user has typed and not yet opened. It outlasts a visit to another view. */
let draftText = "";

/**
 * Build the form and the list.
 *
 * @param {HTMLElement} root The empty container.
 * @param {File | null} file A file to open at once.
 * @param {AbortSignal} signal Aborted when the user leaves.
 */
export async function mountStart(root, file, signal) {
  const heading = createElement("h2", { className: "label", id: "recent-heading" }, "Recent");
  const clearButton = createElement("button", { className: "link" }, "Remove all");
  clearButton.onclick = createAction(async () => {
    const entries = await listEntries();
    await removeEntries(entries, `Removed ${formatCount(entries.length, "document")}.`);
  });
  const recentSection = createElement(
    "section",
    { id: "recent", hidden: true, "aria-labelledby": heading.id },
    createElement("div", { className: "row space-between" }, heading, clearButton),
    createElement("ul", { className: "rows", id: "recent-list" }),
    createElement("p", { className: "note" }, `The last ${MAX_DOCUMENT_COUNT} are kept, in this browser only.`),
  );
  root.append(createElement("div", { className: "narrow start" }, createForm(file, signal), recentSection));
  await renderRecentList();
}

/** Return the form. It starts to open `file` unless that is null, and `routeSignal` cancels its work. */
function createForm(file, routeSignal) {
  const latestRequest = new LatestRequest(routeSignal);
  const failureMessage = createElement("p", { className: "failure-message", role: "alert" });
  const textInput = createElement("textarea", {
    id: "source-text",
    rows: 4,
    dir: "auto",
    value: draftText,
    ariaLabel: "Text or web address",
    placeholder: "Paste an article or a web address, or drop a file here",
    oninput: () => (draftText = textInput.value),
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
  });
  const progress = new ProgressLine(() => {
    latestRequest.cancel();
    progress.stop(textInput);
  });
  routeSignal.addEventListener("abort", () => progress.stop(textInput));

  const openDocument = async (input) => {
    failureMessage.textContent = "";
    try {
      const id = await importDocument(input, (message) => progress.start(message), latestRequest.start());
      if (input === draftText.trim().toWellFormed()) draftText = "";
      await navigate(formatHash(["documents", id]));
    } catch (error) {
      if (isAbortError(error)) return;
      progress.stop(textInput);
      const subject = input instanceof File ? input.name : parseUrl(input) && formatSource(parseUrl(input));
      const isRejected = subject && error.status === 422;
      failureMessage.textContent = (isRejected ? `Cannot read ${subject}. ` : "") + describeError(error);
    }
  };
  const submitText = async () => {
    const text = textInput.value.trim().toWellFormed();
    if (text) return openDocument(text);
    failureMessage.textContent = "Paste a text or a web address, or choose a file.";
    textInput.focus();
  };

  const fileButton = createElement("button", { type: "button" }, "Choose a file");
  const form = createElement(
    "form",
    { className: "stack", onsubmit: createHandler(submitText) },
    createElement(
      "div",
      {},
      createElement("h1", {}, "What matters in it, to you?"),
      createElement("p", { className: "note" }, "nutgraf picks the sentences for you and quotes them word for word."),
    ),
    textInput,
    createElement(
      "div",
      { className: "row" },
      createElement("button", { className: "primary" }, "Summarize"),
      fileButton,
      createFilePicker(fileButton, openDocument),
      createNote("PDF, Word, EPUB, HTML, Markdown, mail, subtitles"),
    ),
    progress.element,
    failureMessage,
  );
  if (file) openDocument(file);
  return form;
}

/** Show the stored entries, if the list is mounted. */
async function renderRecentList() {
  const entries = await listEntries();
  const section = getElement("recent");
  if (!section) return;
  if (!entries.length && section.contains(document.activeElement)) getElement("source-text").focus();
  section.hidden = !entries.length;
  replaceListItems(getElement("recent-list"), entries.map(createEntryRow));
}

/** Return the list item of the recent document `entry`. */
function createEntryRow(entry) {
  const { id, title, source, openedAt } = entry;
  const link = createElement("a", { id: `recent-${id}`, href: formatHash(["documents", id]), dir: "auto" }, title);
  const date = formatDate(openedAt);
  const details = [source !== title && formatSource(source), formatSize(entry), date].filter(Boolean).join(" · ");
  const removeButton = createIconButton(
    "close",
    `Remove ${title}`,
    createAction(() => removeEntries([entry], `Removed “${title}”.`)),
  );
  return createElement("li", {}, createElement("div", {}, link, createNote(details)), removeButton);
}

/** Remove the documents of `entries`, and show `message` with an offer to restore them. */
async function removeEntries(entries, message) {
  const restoreDocuments = await removeDocuments(entries);
  await renderRecentList();
  showUndo(message, () => restoreDocuments().then(renderRecentList));
}
