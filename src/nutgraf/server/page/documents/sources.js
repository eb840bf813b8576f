/** @file From what the user pastes or chooses to a stored document, and the description of its source. */

import { callApi, createUploadForm } from "../shell/api.js";
import { UserError } from "../shell/errors.js";
import { formatCount } from "../shell/text.js";
import { addDocument } from "./store.js";

const MAX_HEADLINE_SOURCE_CHARACTERS = 30_000; // One sentence does not sum up a longer document, or a transcript.
const OPENING_WORDS = /\S(?:.{0,79}(?=\s|$)|.{79})/u; // of the first line, as a title of last resort
const MAX_URL_CHARACTERS = 4000;
const HTTP_URL = /^https?:\/\/\S+$/i;
const DOMAIN_URL = /^(?:[\p{L}\p{N}-]+\.)+(?:[a-z][a-z\d-]+|\p{L}+(?=\/))(?::\d+)?(?:[/?#]\S*)?$/iu;
const LOCAL_URL = /^(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?(?:[/?#]\S*)?$/i;
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[^\s\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]+/gu;

/**
 * Recognize a web address, with or without its scheme.
 *
 * @param {string} text The trimmed input.
 * @returns {string | null} An http(s) URL, or null if `text` is itself to be summarized.
 */
export function parseUrl(text) {
  const address = text.replace(/^<(\S+)>$/, "$1");
  if (HTTP_URL.test(address)) return address;
  if (LOCAL_URL.test(address)) return `http://${address}`;
  return address.length <= MAX_URL_CHARACTERS && DOMAIN_URL.test(address) ? `https://${address}` : null;
}

/**
 * Have the server parse a document, and store the result.
 *
 * @param {File | string} input A file, a web address or a text.
 * @param {(message: string) => void} reportStage Called with a description of the work that starts.
 * @param {AbortSignal} signal Cancels the work. Nothing is stored then.
 * @returns {Promise<string>} The document's id.
 * @throws {UserError} If the document cannot be read or has no words.
 */
export async function importDocument(input, reportStage, signal) {
  const { source, title, text, blocks, pages, timestamps } = await readDocument(input, reportStage, signal);
  if (!/[\p{L}\p{N}]/u.test(text)) throw new UserError("The document has no words.");
  const content = { title: title?.toWellFormed(), text: text.toWellFormed(), blocks, pages, timestamps };
  const isArticle = text.length <= MAX_HEADLINE_SOURCE_CHARACTERS && !blocks.some(({ speaker }) => speaker);
  // The headline is not personalized, so that it always names the main event.
  const { headline = "" } = isArticle ? await callApi("POST", "headline", content, signal) : {};
  const fileName = input instanceof File && source;
  const fields = {
    title: title || fileName || headline || text.match(OPENING_WORDS)[0],
    source,
    headline,
    characterCount: text.length,
    wordCount: countWords(text),
    pageCount: pages.length,
  };
  const id = await addDocument(fields, content);
  signal.throwIfAborted();
  return id;
}

/**
 * Describe the size of a document.
 *
 * @param {import("./store.js").Entry} entry The document's entry.
 * @returns {string} Its number of pages or, if it has none, of words.
 */
export function formatSize({ pageCount, wordCount }) {
  return pageCount ? formatCount(pageCount, "page") : formatCount(wordCount, "word");
}

/**
 * Describe the source of a document briefly.
 *
 * @param {string | null} source A file name, a URL, or null for pasted text.
 * @returns {string} The file name, the URL's host, or "Pasted text".
 */
export function formatSource(source) {
  if (!source) return "Pasted text";
  return (HTTP_URL.test(source) && URL.parse(source)?.host.replace(/^www\./, "")) || source;
}

/** Return the response of `/v1/read` for `input`. The parameters are those of `importDocument`. */
function readDocument(input, reportStage, signal) {
  if (input instanceof File) {
    reportStage(`Reading ${input.name}`);
    return callApi("POST", "read/file", createUploadForm(input), signal);
  }
  const url = parseUrl(input);
  reportStage(url ? `Fetching the page from ${formatSource(url)}` : "Reading the text");
  return callApi("POST", "read", url ? { url } : { text: input }, signal);
}

/** Return the number of words in `text`. Each Chinese or Japanese character counts as one. */
function countWords(text) {
  let wordCount = 0;
  for (WORD.lastIndex = 0; WORD.test(text);) wordCount++;
  return wordCount;
}
