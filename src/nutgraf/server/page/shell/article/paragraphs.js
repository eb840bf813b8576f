/** @file The paragraphs of a block of plain text, whose line breaks are either meant or only wrap its lines. */

import { splitSpan } from "./offsets.js";

const LINE_BREAK = /\r\n|[\n\r\v\f\x85\u2028\u2029]/g;
const SENTENCE_END = /[.!?:…。！？؟।]["'”’»)\]]*$/;
const MIN_WRAP_WIDTH = 40;
const MAX_WRAP_WIDTH = 132;
const MIN_FULL_LINE_FRACTION = 0.7;

/**
 * Split a block at the line breaks that its author meant.
 *
 * Text copied from a web page has one line for each paragraph. Mail, and text copied from a PDF, is wrapped at a
 * fixed width, and there only a short line ends a paragraph.
 *
 * @param {string} text The document's text.
 * @param {{start: number, end: number}} block The block.
 * @returns {{start: number, end: number}[]} The paragraphs.
 */
export function splitParagraphs(text, block) {
  const spans = splitSpan(text, block, LINE_BREAK).filter(({ start, end }) => text.slice(start, end).trim());
  if (spans.length < 2) return [block];
  const lines = spans.map(({ start, end }) => text.slice(start, end).trim());
  const width = lines.reduce((maxLength, line) => Math.max(maxLength, line.length), 0);
  const isFull = (line) => line.length >= MIN_FULL_LINE_FRACTION * width;
  const fullLines = lines.slice(0, -1).filter(isFull);
  const openLineCount = fullLines.filter((line) => !SENTENCE_END.test(line)).length;
  const isWrapped = width >= MIN_WRAP_WIDTH && width <= MAX_WRAP_WIDTH && 2 * openLineCount > fullLines.length;

  const paragraphs = [];
  for (const [index, span] of spans.entries()) {
    const previousLine = lines[index - 1];
    const isMidSentence = index > 0 && !SENTENCE_END.test(previousLine) && /^\p{Ll}/u.test(lines[index]);
    if (isMidSentence || (index > 0 && isWrapped && isFull(previousLine))) paragraphs.at(-1).end = span.end;
    else paragraphs.push(span);
  }
  return paragraphs;
}
