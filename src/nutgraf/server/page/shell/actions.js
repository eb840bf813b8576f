/** @file Event handlers that report errors, and the guards against double activation and stale responses. */

import { clearError, showError } from "./notices.js";

/**
 * Create an event handler that shows its errors in the page's alert, and prevents form submission.
 *
 * Use it for what may safely run twice. An `AbortError` is not shown.
 *
 * @param {(event?: Event) => any} handleEvent The function to call, which may be async.
 * @returns {(event?: Event) => Promise<void>} The handler, which never rejects.
 */
export function createHandler(handleEvent) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    clearError();
    try {
      await handleEvent(event);
    } catch (error) {
      showError(error);
    }
  };
}

/**
 * Create an event handler like `createHandler`, for a change that must happen once.
 *
 * It ignores events while it runs, and the second click of a double click, which may hit the control that has
 * moved under the pointer. The control keeps the focus, because it is not disabled.
 *
 * @param {(event?: Event) => any} runAction The function to call, which may be async.
 * @param {HTMLElement} [busyElement] Marked as busy until `runAction` finishes; by default, the control.
 * @returns {(event?: Event) => Promise<void>} The handler, which never rejects.
 */
export function createAction(runAction, busyElement) {
  const handleEvent = createHandler(runAction);
  let isRunning = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isRunning || (event?.type === "click" && event.detail > 1)) return;
    const element = busyElement ?? event?.currentTarget;
    isRunning = true;
    element?.setAttribute?.("aria-busy", "true");
    await handleEvent(event);
    element?.removeAttribute?.("aria-busy");
    isRunning = false;
  };
}

/** Cancels the previous request whenever a new one starts, so that only the latest changes the view. */
export class LatestRequest {
  #controller = new AbortController();
  #parentSignal;

  /** @param {AbortSignal} parentSignal Cancels every request: usually `route.signal`. */
  constructor(parentSignal) {
    this.#parentSignal = parentSignal;
  }

  /**
   * Cancel the previous request, and start another.
   *
   * @returns {AbortSignal} Pass it to `callApi`, which throws an `AbortError` once the request is superseded.
   */
  start() {
    this.cancel();
    this.#controller = new AbortController();
    return AbortSignal.any([this.#controller.signal, this.#parentSignal]);
  }

  /** Cancel the running request, if there is one. */
  cancel() {
    this.#controller.abort();
  }
}

/**
 * Make a button open the file picker.
 *
 * @param {HTMLElement} button The visible button.
 * @param {(file: File) => Promise<void>} handleFile Called with the selected file. Its errors are shown.
 * @returns {HTMLInputElement} A hidden input, to be inserted beside `button`.
 */
export function createFilePicker(button, handleFile) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  button.onclick = () => input.click();
  input.onchange = createHandler(async () => {
    const [file] = input.files;
    input.value = ""; // Otherwise, selecting the same file again would fire no event.
    if (file) await handleFile(file);
  });
  return input;
}

// A held Enter key would activate each button that receives the focus after a removal.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && event.target instanceof HTMLButtonElement) event.preventDefault();
});

// The second click of a double click must not activate a control that the first one put under the pointer.
let firstClickedControl = null;
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest?.("a, button");
    if (event.detail === 1) firstClickedControl = control;
    if (event.detail < 2 || !control || control === firstClickedControl) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
