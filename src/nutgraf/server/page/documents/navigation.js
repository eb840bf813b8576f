/** @file Moving through a document: the bar with its sections and pages, and the reading position. */

import { createElement, focusElement } from "../shell/dom.js";
import { bisect } from "../shell/article/offsets.js";

const READING_LINE_PX = 80; // below the bar; style.css scrolls a target to just above this line
const SCROLL_SETTLE_MS = 120;
const MAX_OPTION_CHARACTERS = 80;

/** The bar above an article. Insert its `element`. */
export class DocumentNavigator {
  /** The reading position, as an index into the article's text. */
  offset = 0;
  #article;
  #savePosition;
  #sectionSelect;
  #pageInput;

  /**
   * @param {import("../shell/article/article.js").Article} article The article.
   * @param {(position: {offset: number, isInText: boolean}) => void} savePosition Called after scrolling. `isInText`
   *   is false while the top of the article is visible or below the viewport, and `offset` is then unchanged.
   * @param {AbortSignal} signal Aborted when the article is removed.
   */
  constructor(article, savePosition, signal) {
    this.#savePosition = savePosition;
    this.#article = article;
    const { headings, pageStarts } = article;
    this.#sectionSelect = createElement(
      "select",
      { ariaLabel: "Section", onchange: () => this.scrollToOffset(Number(this.#sectionSelect.value)) },
      new Option("Beginning", 0),
      headings.map(({ start, text }) => new Option(text.slice(0, MAX_OPTION_CHARACTERS), start)),
    );
    this.#pageInput = createElement("input", {
      type: "number",
      min: 1,
      max: pageStarts.length,
      value: 1,
      onchange: () => this.#goToPage(),
    });
    this.element = createElement(
      "div",
      { className: "document-bar" },
      createElement("h2", { className: "label" }, "Document"),
      headings.length > 1 && this.#sectionSelect,
      pageStarts.length > 1 && createElement("label", {}, "Page", this.#pageInput, `of ${pageStarts.length}`),
    );

    let timer;
    const updatePosition = () => {
      if (signal.aborted) return;
      const isInText = article.element.getBoundingClientRect().top < READING_LINE_PX;
      if (isInText) this.offset = article.findOffset(READING_LINE_PX);
      this.#showOffset(isInText ? this.offset : 0);
      savePosition({ offset: this.offset, isInText });
    };
    const scheduleUpdate = () => {
      clearTimeout(timer);
      timer = setTimeout(updatePosition, SCROLL_SETTLE_MS);
    };
    addEventListener("scroll", scheduleUpdate, { signal, passive: true });
  }

  /** The number of the page at `offset`, or 0 if the document has no pages. */
  get pageNumber() {
    return this.#findPageNumber(this.offset);
  }

  /**
   * Scroll a position to the top of the viewport.
   *
   * @param {number} offset An index into the article's text.
   * @returns {HTMLElement} The element at that position.
   */
  scrollToOffset(offset) {
    const element = this.#article.findElement(offset);
    this.offset = offset;
    this.#showOffset(offset);
    this.#savePosition({ offset, isInText: true });
    scrollToElement(element, "start");
    return element;
  }

  /**
   * Scroll a marked sentence to the middle of the viewport, and focus it.
   *
   * @param {{start: number}} sentence The sentence.
   */
  showSentence({ start }) {
    const element = this.#article.findElement(start);
    this.#article.element.querySelector(".current")?.classList.remove("current");
    (element.closest("tr") ?? element).classList.add("current");
    scrollToElement(element, "center");
    focusElement(element, { preventScroll: true });
  }

  /** Scroll to the page whose number is in the input, or to the nearest one. */
  #goToPage() {
    const { pageStarts } = this.#article;
    const pageNumber = Math.min(Math.max(Math.round(this.#pageInput.valueAsNumber) || 1, 1), pageStarts.length);
    this.scrollToOffset(pageStarts[pageNumber - 1]);
    this.#pageInput.value = pageNumber;
  }

  /** Return the number of the page at `offset`. */
  #findPageNumber(offset) {
    return bisect(this.#article.pageStarts, (start) => start <= offset);
  }

  /** Show the section and the page at `offset`, except in a control that is being used. */
  #showOffset(offset) {
    if (document.activeElement !== this.#pageInput) this.#pageInput.value = this.#findPageNumber(offset) || 1;
    this.#sectionSelect.selectedIndex = bisect(this.#article.headings, ({ start }) => start <= offset);
  }
}

/** Scroll `element` to the `block` position, and again once the chunks around it have their real heights. */
function scrollToElement(element, block) {
  element.scrollIntoView({ block });
  requestAnimationFrame(() => requestAnimationFrame(() => element.isConnected && element.scrollIntoView({ block })));
}
