/** @file The controls of a summary: interests, length, focus and the comparison. */

import { createElement } from "../shell/dom.js";
import { formatCount } from "../shell/text.js";

const DEFAULT_SETTINGS = { interests: "", sentenceCount: null, focus: 0.5, isComparing: false };
const SHORT_MAX_SENTENCES = 12;
const LONG_MAX_SENTENCES = 60;
const MIN_LONG_WORD_COUNT = 2500;

/** The controls. Insert their `element`. */
export class SummaryControls {
  #interestsInput;
  #lengthSlider;
  #focusSlider;
  #automaticCheckbox;
  #compareCheckbox;
  #hasInterests = false;

  /**
   * @param {object} savedSettings The result of `getSettings` in an earlier visit, or an empty object.
   * @param {number} wordCount The document's length, which sets the range of Length.
   * @param {() => void} handleChange Called when the user changes a control.
   */
  constructor(savedSettings, wordCount, handleChange) {
    const { interests, sentenceCount, focus, isComparing } = { ...DEFAULT_SETTINGS, ...savedSettings };
    const maxCount = Math.max(
      wordCount < MIN_LONG_WORD_COUNT ? SHORT_MAX_SENTENCES : LONG_MAX_SENTENCES,
      sentenceCount,
    );
    this.#interestsInput = createElement("input", {
      value: interests,
      placeholder: "solar power, Norway",
      autocomplete: "off",
      dir: "auto",
    });
    this.#lengthSlider = createElement("input", {
      id: "length",
      type: "range",
      min: 1,
      max: maxCount,
      value: sentenceCount ?? 1,
    });
    this.#focusSlider = createElement("input", {
      id: "focus",
      type: "range",
      min: 0,
      max: 1,
      step: 0.05,
      value: focus,
    });
    this.#automaticCheckbox = createElement("input", { type: "checkbox", checked: sentenceCount === null });
    this.#compareCheckbox = createElement("input", {
      type: "checkbox",
      checked: isComparing,
      ariaLabel: "Compare with the general summary",
    });
    this.element = createElement(
      "div",
      { className: "controls" },
      createElement("label", { className: "interests" }, "Interests", this.#interestsInput),
      createSliderField("Length", this.#lengthSlider),
      createSliderField("Focus", this.#focusSlider),
      createElement("label", { className: "checkbox" }, this.#automaticCheckbox, "Automatic length"),
      createElement("label", { className: "checkbox" }, this.#compareCheckbox, "Compare"),
    );
    this.element.oninput = ({ target }) => {
      if (target === this.#lengthSlider) this.#automaticCheckbox.checked = false;
      this.#updateLabels();
      handleChange();
    };
    this.#updateLabels();
  }

  /**
   * Read the controls.
   *
   * @returns {{interests: string, sentenceCount: number | null, focus: number, isComparing: boolean}} The values.
   *   `sentenceCount` is null for the automatic length.
   */
  getSettings() {
    return {
      interests: this.#interestsInput.value.toWellFormed(),
      sentenceCount: this.#automaticCheckbox.checked ? null : this.#lengthSlider.valueAsNumber,
      focus: this.#focusSlider.valueAsNumber,
      isComparing: this.#compareCheckbox.checked,
    };
  }

  /**
   * Adapt the controls to the summary that is shown.
   *
   * @param {number} sentenceCount Its length, which Length shows while it is automatic.
   * @param {boolean} hasInterests Whether Focus and the comparison have any effect.
   */
  showResult(sentenceCount, hasInterests) {
    if (this.#automaticCheckbox.checked) {
      this.#lengthSlider.max = Math.max(this.#lengthSlider.max, sentenceCount);
      this.#lengthSlider.value = sentenceCount;
    }
    this.#hasInterests = hasInterests;
    this.#updateLabels();
  }

  /** Show the values of the sliders, and disable the controls that have no effect. */
  #updateLabels() {
    const focus = this.#focusSlider.valueAsNumber;
    const focusLabel = focus ? `${Math.round(focus * 100)}%` : "general";
    this.#focusSlider.disabled = this.#compareCheckbox.disabled = !this.#hasInterests;
    setSliderLabel(this.#lengthSlider, formatCount(this.#lengthSlider.valueAsNumber, "sentence"));
    setSliderLabel(this.#focusSlider, this.#hasInterests ? focusLabel : "off");
  }
}

/** Return `slider` under its `name` and its value. */
function createSliderField(name, slider) {
  const caption = createElement(
    "span",
    {},
    name,
    " ",
    createElement("span", { className: "value", ariaHidden: "true" }),
  );
  return createElement("label", {}, caption, slider);
}

/** Set the visible and the accessible value of `slider` to `label`. */
function setSliderLabel(slider, label) {
  slider.parentElement.querySelector(".value").textContent = slider.ariaValueText = label;
}
