/** @file The line that shows long work: what it is, how long it has taken, and a Cancel button. */

import { createElement } from "../shell/dom.js";

const REVEAL_DELAY_MS = 400; // Quicker work shows nothing.
const TICK_MS = 1000;

/** A progress line. Insert its `element`, which is hidden while nothing runs. */
export class ProgressLine {
  #message = createElement("span", { role: "status" });
  #elapsedTime = createElement("span", { className: "note", ariaHidden: "true" });
  #timer;

  /** @param {() => void} cancelWork Called by the Cancel button. */
  constructor(cancelWork) {
    const cancelButton = createElement("button", { type: "button", onclick: cancelWork }, "Cancel");
    const spinner = createElement("span", { className: "spinner" });
    this.element = createElement(
      "div",
      { className: "progress", hidden: true },
      spinner,
      this.#message,
      this.#elapsedTime,
      cancelButton,
    );
  }

  /**
   * Start or restart the clock.
   *
   * @param {string} message A description of the work.
   */
  start(message) {
    clearTimeout(this.#timer);
    const startTime = performance.now();
    const tick = () => {
      const seconds = Math.floor((performance.now() - startTime) / TICK_MS);
      this.element.hidden = false;
      if (this.#message.textContent !== `${message}…`) this.#message.textContent = `${message}…`;
      this.#elapsedTime.textContent = seconds ? `${seconds} s` : "";
      this.#timer = setTimeout(tick, TICK_MS - ((performance.now() - startTime) % TICK_MS));
    };
    this.#timer = setTimeout(tick, this.element.hidden ? REVEAL_DELAY_MS : 0);
  }

  /**
   * Hide the line.
   *
   * @param {HTMLElement} nextFocus Gets the focus if the Cancel button has it.
   */
  stop(nextFocus) {
    clearTimeout(this.#timer);
    if (this.element.contains(document.activeElement)) nextFocus.focus({ preventScroll: true });
    this.element.hidden = true;
    this.#message.textContent = "";
  }
}
