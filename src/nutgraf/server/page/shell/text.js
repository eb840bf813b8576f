/** @file Text helpers that all views share: counts, addresses and highlighted sentences. */

import { createElement } from "./dom.js";

/**
 * Format a count with its noun.
 *
 * @param {number} count The count.
 * @param {string} singular The noun for a count of 1.
 * @param {string} [plural] The noun for other counts.
 * @returns {string} Such as "1,200 pages".
 */
export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;
}

/**
 * Render a sentence with the words that match the user's interests in bold.
 *
 * @param {object} sentence A sentence from the API, whose offsets count code points.
 * @param {string[]} codePoints The document's text, or a part of it that contains the sentence.
 * @param {number} [baseOffset] The offset of `codePoints[0]` in the document.
 * @returns {(string | HTMLElement)[]} Alternating strings and `b` elements.
 */
export function highlightMatches(sentence, codePoints, baseOffset = 0) {
  const sliceText = (start, end) => codePoints.slice(start - baseOffset, end - baseOffset).join("");
  const spans = (sentence.reasons ?? []).flatMap((reason) => reason.spans);
  spans.sort(([leftStart], [rightStart]) => leftStart - rightStart);
  const nodes = [];
  let offset = sentence.start;
  for (const [start, end] of spans) {
    if (end <= offset) continue;
    nodes.push(sliceText(offset, start), createElement("b", {}, sliceText(Math.max(start, offset), end)));
    offset = end;
  }
  return [...nodes, sliceText(offset, sentence.end)];
}
