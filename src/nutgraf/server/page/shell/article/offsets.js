/** @file Offsets into a document's text. The API counts code points, and JavaScript strings count UTF-16 code units. */

/**
 * Count the leading items of a sorted array that pass a test, by binary search.
 *
 * @template T
 * @param {T[]} items The items. Those that pass `isBefore` come first.
 * @param {(item: T) => boolean} isBefore The test.
 * @returns {number} The index of the first item that fails, or the length of `items`.
 */
export function bisect(items, isBefore) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Create the converter of the API's offsets.
 *
 * @param {string} text The document's text.
 * @returns {(offset: number) => number} Maps an offset in code points to an index into `text`.
 */
export function createOffsetConverter(text) {
  const pairOffsets = [...text.matchAll(/[\ud800-\udbff][\udc00-\udfff]/g)].map(
    ({ index }, pairCount) => index - pairCount,
  );
  return (offset) => offset + bisect(pairOffsets, (pairOffset) => pairOffset < offset);
}

/**
 * Find the matches of a pattern in a part of a text, and return what lies between them.
 *
 * @param {string} text The document's text.
 * @param {{start: number, end: number}} span The part to split.
 * @param {RegExp} separator A pattern with the flag `g`.
 * @returns {{start: number, end: number}[]} One span more than there are matches.
 */
export function splitSpan(text, { start, end }, separator) {
  const spans = [{ start, end }];
  for (const match of text.slice(start, end).matchAll(separator)) {
    spans.at(-1).end = start + match.index;
    spans.push({ start: start + match.index + match[0].length, end });
  }
  return spans;
}
