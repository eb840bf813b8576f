/**
 * @file The full text of a document, with its structure and the marks of the selected sentences.
 *
 * All text is in the DOM, so that the browser's search and screen readers reach it. It is divided into chunks that
 * the browser lays out only near the viewport, and a change of the marks refills only the leaves that it touches.
 */

import { createElement } from "../dom.js";
import { highlightMatches } from "../text.js";
import { bisect, createOffsetConverter } from "./offsets.js";
import { splitParagraphs } from "./paragraphs.js";
import { parseTables } from "./tables.js";

/** @typedef {{start: number, end: number, element: HTMLElement}} Leaf An element that shows one span of the text. */

const CHUNK_CHARACTERS = 8000;
const MAX_GROUP_BLOCKS = 200; // A longer list or table continues in another element, which can start a chunk.
const CHARACTERS_PER_LINE = 65; // for the height of a chunk that has not been laid out
const NUMBERED_ITEM = /^\(?(?:\d{1,3}|[a-z])[.)]\s/;

/** The rendered document. Its methods take and return indices into `text`, except for `convertSentence`. */
export class Article {
  element = createElement("article", { className: "article prose" });
  /** @type {{start: number, text: string}[]} */
  headings = [];
  /** @type {Leaf[]} In document order. */
  #leaves = [];
  /** @type {{element: HTMLElement, firstLeafIndex: number, characterCount: number, lineCount: number}[]} */
  #chunks = [];
  #marks = [];
  #convertOffset;
  #timestamps;
  #speaker;

  /**
   * @param {object} content The text and its structure, from `/v1/read`.
   * @param {string} title The title that the view shows. An opening block with this text is left out.
   */
  constructor({ text, blocks, pages, timestamps }, title) {
    this.text = text;
    const convertOffset = (this.#convertOffset = createOffsetConverter(text));
    /** @type {number[]} */
    this.pageStarts = pages.map(([start]) => convertOffset(start));
    this.#timestamps = timestamps.map(({ start, seconds }) => ({ start: convertOffset(start), seconds }));
    const spans = blocks.map((block) => ({
      ...block,
      start: convertOffset(block.start),
      end: convertOffset(block.end),
    }));
    if (spans.length > 1 && this.#getText(spans[0]) === title) spans.shift();

    for (const group of groupBlocks(spans)) this.#appendGroup(group);
    for (const index of this.#leaves.keys()) this.#fillLeaf(index);
    for (const { element, lineCount } of this.#chunks)
      element.style.containIntrinsicBlockSize = `auto ${Math.ceil(lineCount)}lh`;
    this.element.classList.toggle("paginated", pages.length > 0);
  }

  /**
   * Convert the offsets of a sentence.
   *
   * @param {object} sentence A sentence from the API.
   * @returns {object} The same, with `start`, `end` and the `spans` of its matches as indices into `text`.
   */
  convertSentence(sentence) {
    const spans = (sentence.reasons ?? [])
      .flatMap((reason) => reason.spans)
      .map((span) => span.map(this.#convertOffset));
    return { ...sentence, start: this.#convertOffset(sentence.start), end: this.#convertOffset(sentence.end), spans };
  }

  /**
   * Render a part of a sentence, with its matches in bold.
   *
   * @param {object} sentence The result of `convertSentence`.
   * @param {number} [start] Where the part starts.
   * @param {number} [end] Where it ends.
   * @returns {(string | HTMLElement)[]} The nodes.
   */
  renderSentence(sentence, start = sentence.start, end = sentence.end) {
    const clippedSpans = sentence.spans.map((span) => [Math.max(span[0], start), Math.min(span[1], end)]);
    const reasons = [{ spans: clippedSpans.filter(([spanStart, spanEnd]) => spanStart < spanEnd) }];
    return highlightMatches({ start, end, reasons }, this.text.slice(start, end).split(""), start);
  }

  /**
   * Replace the marks.
   *
   * @param {object[]} sentences The sentences to highlight, from `convertSentence`.
   * @param {object[]} [generalSentences] The sentences to underline, which may be among them.
   */
  setMarks(sentences, generalSentences = []) {
    const marksByStart = new Map(
      generalSentences.map((sentence) => [sentence.start, { ...sentence, isGeneral: true }]),
    );
    for (const sentence of sentences) {
      marksByStart.set(sentence.start, { ...sentence, isSelected: true, isGeneral: marksByStart.has(sentence.start) });
    }
    const previousMarks = this.#marks;
    this.#marks = [...marksByStart.values()].sort((left, right) => left.start - right.start);
    const leafIndices = new Set([...previousMarks, ...this.#marks].flatMap((mark) => this.#findLeafIndices(mark)));
    for (const index of leafIndices) this.#fillLeaf(index);
  }

  /**
   * Find the element that shows a position.
   *
   * @param {number} offset An index into `text`.
   * @returns {HTMLElement} The mark that starts there, or else the leaf at or after it.
   */
  findElement(offset) {
    const { element } = this.#leaves[bisect(this.#leaves, ({ end }) => end <= offset)] ?? this.#leaves.at(-1);
    return element.querySelector(`[data-start="${offset}"]`) ?? element;
  }

  /**
   * Get the reading position.
   *
   * @param {number} top The distance from the top of the viewport at which reading starts, in pixels.
   * @returns {number} The start of the first leaf that reaches below `top`, or of the last page that starts in that
   *   leaf above `top`.
   */
  findOffset(top) {
    const isAbove = ({ element }) => element.getBoundingClientRect().bottom <= top;
    const chunkIndex = Math.min(bisect(this.#chunks, isAbove), this.#chunks.length - 1);
    const leaves = this.#leaves.slice(
      this.#chunks[chunkIndex].firstLeafIndex,
      this.#chunks[chunkIndex + 1]?.firstLeafIndex,
    );
    const leaf = leaves[bisect(leaves, isAbove)] ?? leaves.at(-1);
    const pageMarker = [...leaf.element.querySelectorAll(".page-number")].findLast(
      (marker) => marker.getBoundingClientRect().top <= top,
    );
    return Math.max(leaf.start, Number(pageMarker?.dataset.start ?? 0));
  }

  /** Return the text of `span`. */
  #getText({ start, end }) {
    return this.text.slice(start, end);
  }

  /** Append the elements of `blocks`, a result of `groupBlocks`. */
  #appendGroup(blocks) {
    const [block] = blocks;
    if (block.kind === "table_row") {
      for (const table of parseTables(this.text, blocks)) this.#appendElement(() => this.#createTable(table));
    } else if (block.kind === "list_item") {
      this.#appendElement(() =>
        createElement(
          "ul",
          { dir: "auto" },
          blocks.map((item) => this.#createListItem(item)),
        ),
      );
    } else if (block.kind === "code") {
      this.#appendElement(() => createElement("pre", { tabIndex: 0 }, this.#createLeaf("code", block)));
    } else if (block.kind === "heading") {
      this.headings.push({ start: block.start, text: this.#getText(block) });
      this.#appendElement(() => this.#createLeaf("h3", block, { dir: "auto" }));
    } else {
      for (const [index, paragraph] of splitParagraphs(this.text, block).entries()) {
        this.#appendElement(() => this.#createParagraph(paragraph, block, index === 0));
      }
    }
  }

  /** Append the result of `createBlockElement`, in a new chunk if the last one is full. */
  #appendElement(createBlockElement) {
    const firstLeafIndex = this.#leaves.length;
    const element = createBlockElement();
    const characterCount =
      this.#leaves.length > firstLeafIndex ? this.#leaves.at(-1).end - this.#leaves[firstLeafIndex].start : 0;
    if (!this.#chunks.length || (characterCount && this.#chunks.at(-1).characterCount > CHUNK_CHARACTERS)) {
      const chunkElement = this.element.appendChild(createElement("div", { className: "chunk" }));
      this.#chunks.push({ element: chunkElement, firstLeafIndex, characterCount: 0, lineCount: 0 });
    }
    const chunk = this.#chunks.at(-1);
    chunk.element.append(element);
    chunk.characterCount += characterCount;
    chunk.lineCount += characterCount / CHARACTERS_PER_LINE + 1;
  }

  /** Return an empty element, which `#fillLeaf` fills with the text of `span`. */
  #createLeaf(tagName, { start, end }, properties = {}) {
    const element = createElement(tagName, properties);
    this.#leaves.push({ start, end, element });
    return element;
  }

  /** Return the element of the list item `block`. An item that starts with its number gets no bullet. */
  #createListItem(block) {
    return this.#createLeaf("li", block, { className: NUMBERED_ITEM.test(this.#getText(block)) ? "numbered" : "" });
  }

  /** Return the element of `paragraph`, a span of `block`. If `isFirst`, it shows the speaker and the time. */
  #createParagraph(paragraph, block, isFirst) {
    const properties = { className: block.kind === "prose" ? "" : block.kind, dir: "auto" };
    const labelLength = block.speaker && isFirst ? this.#getText(paragraph).indexOf(": ") + 1 : 0;
    const label = { start: paragraph.start, end: paragraph.start + labelLength };
    const isNewSpeaker = block.speaker !== this.#speaker;
    this.#speaker = block.speaker;
    if (labelLength && this.#getText(label).includes(block.speaker)) {
      const labelElement = this.#createLeaf("span", label, { className: "speaker" });
      return createElement(
        "p",
        properties,
        labelElement,
        this.#createLeaf("span", { start: label.end, end: paragraph.end }),
      );
    }
    const timestamp = isFirst && this.#timestamps[bisect(this.#timestamps, ({ start }) => start <= block.start) - 1];
    const caption = [isNewSpeaker && block.speaker, timestamp && formatTime(timestamp.seconds)]
      .filter(Boolean)
      .join(" · ");
    if (!caption) return this.#createLeaf("p", paragraph, properties);
    const captionElement = createElement("span", { className: "speaker own-line" }, caption);
    return createElement("p", properties, captionElement, this.#createLeaf("span", paragraph));
  }

  /** Return the element of a table from `parseTables`. */
  #createTable({ columnNames, rows }) {
    const createRow = ({ cells, isHeader }) => {
      // Leaves are created in document order, which may not be the order of the columns.
      const sortedCells = cells.filter(Boolean).sort((left, right) => left.start - right.start);
      const elements = new Map(sortedCells.map((cell) => [cell, this.#createLeaf(isHeader ? "th" : "td", cell)]));
      return createElement(
        "tr",
        {},
        cells.map((cell) => elements.get(cell) ?? createElement("td")),
      );
    };
    const headerCells = columnNames.map((name) => createElement(name ? "th" : "td", {}, name));
    const head = columnNames.length && createElement("thead", {}, createElement("tr", {}, headerCells));
    const table = createElement("table", { dir: "auto" }, head, createElement("tbody", {}, rows.map(createRow)));
    return createElement("div", { className: "table-scroller", tabIndex: 0 }, table);
  }

  /** Return the indices of the leaves that overlap `span`. */
  #findLeafIndices(span) {
    const firstIndex = bisect(this.#leaves, ({ end }) => end <= span.start);
    const length = bisect(this.#leaves, ({ start }) => start < span.end) - firstIndex;
    return Array.from({ length }, (_, index) => firstIndex + index);
  }

  /** Replace the content of the leaf at `leafIndex` with its text, its marks and its page numbers. */
  #fillLeaf(leafIndex) {
    const { start, end, element } = this.#leaves[leafIndex];
    // A page that starts between two leaves is numbered in the second.
    let pageIndex = bisect(this.pageStarts, (pageStart) => pageStart < (this.#leaves[leafIndex - 1]?.end ?? 0));
    const renderPart = (partEnd, renderText) => {
      const nodes = [];
      for (; this.pageStarts[pageIndex] < partEnd; pageIndex++) {
        const pageStart = Math.max(this.pageStarts[pageIndex], offset);
        if (this.pageStarts[pageIndex + 1] <= pageStart) continue; // The page has no text.
        const properties = {
          className: "page-number",
          "data-page": pageIndex + 1,
          "data-start": this.pageStarts[pageIndex],
        };
        nodes.push(renderText(offset, pageStart), createElement("span", properties));
        offset = pageStart;
      }
      nodes.push(renderText(offset, partEnd));
      offset = partEnd;
      return nodes.flat().filter(Boolean);
    };
    const sliceText = (sliceStart, sliceEnd) => this.text.slice(sliceStart, sliceEnd);

    let offset = start;
    element.replaceChildren();
    for (const mark of this.#marks.filter((mark) => mark.start < end && mark.end > start)) {
      element.append(...renderPart(Math.max(mark.start, offset), sliceText));
      const properties = { className: mark.isGeneral ? "general" : "", "data-start": mark.start };
      const nodes = renderPart(Math.min(mark.end, end), (...span) => this.renderSentence(mark, ...span));
      element.append(createElement(mark.isSelected ? "mark" : "span", properties, nodes));
    }
    element.append(...renderPart(end, sliceText));
  }
}

/**
 * Format a time in a recording.
 *
 * @param {number} seconds The time.
 * @returns {string} Such as "1:05" or "1:02:05".
 */
export function formatTime(seconds) {
  const fields = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((field) =>
    String(Math.floor(field)).padStart(2, "0"),
  );
  return fields.join(":").replace(/^00:/, "").replace(/^0/, "");
}

/** Return `blocks` in groups: consecutive list items or table rows, or else one block. */
function groupBlocks(blocks) {
  const groups = [];
  for (const block of blocks) {
    const group = groups.at(-1);
    const isGroupKind = block.kind === "list_item" || block.kind === "table_row";
    if (isGroupKind && group?.[0].kind === block.kind && group.length < MAX_GROUP_BLOCKS) group.push(block);
    else groups.push([block]);
  }
  return groups;
}
