/** @file The passages of a summary or an answer: requesting them, showing them and exporting them. */

import { callApi } from "../shell/api.js";
import { createElement, createNote } from "../shell/dom.js";
import { UserError } from "../shell/errors.js";
import { formatTime } from "../shell/article/article.js";
import { updateEntry } from "./store.js";

const MAX_LABEL_CHARACTERS = 1000;
const MAX_SECTION_CHARACTERS = 60;
const MAX_FILE_NAME_CHARACTERS = 60;

/**
 * Request passages. The content is sent only if the server has not cached it.
 *
 * @param {import("./store.js").Entry} entry The document's entry, whose `serverId` is updated.
 * @param {object} content The document's text and structure.
 * @param {object} options The other fields of `/v1/passages`.
 * @param {AbortSignal} signal Cancels the request.
 * @returns {Promise<object>} The response.
 */
export async function fetchPassages(entry, content, options, signal) {
  const [heading, source] = [entry.title, entry.source].map(
    (label) => label && truncateText(label, MAX_LABEL_CHARACTERS),
  );
  const sendRequest = (documentField) =>
    callApi("POST", "passages", { ...options, heading, source, ...documentField }, signal);
  try {
    if (entry.serverId) return await sendRequest({ document_id: entry.serverId });
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  const response = await sendRequest({ document: content });
  if (response.document_id !== (entry.serverId ?? null)) updateEntry(entry.id, { serverId: response.document_id });
  entry.serverId = response.document_id;
  return response;
}

/**
 * Create the list item of a passage. Its text is not a link, so that it can be selected.
 *
 * @param {object[]} sentences The passage, from `Article.convertSentence`.
 * @param {import("../shell/article/article.js").Article} article The document.
 * @param {(sentence: object) => void} showSentence Called by the button with the passage's location.
 * @param {(string | false)[]} remarks Secondary texts. Falsy ones are skipped.
 * @returns {HTMLElement} An `li` element.
 */
export function createPassageItem(sentences, article, showSentence, remarks) {
  const quote = createElement("blockquote", { dir: "auto" });
  for (const [index, sentence] of sentences.entries()) {
    const nodes = [article.renderSentence(sentence), sentence.truncated && "…"];
    if (sentence.kind === "code") quote.append(createElement("pre", {}, nodes));
    else if (sentence.kind === "prose") quote.append(createElement("span", {}, index > 0 && " ", nodes));
    else quote.append(createElement("div", { className: sentence.kind }, nodes));
  }
  const target = sentences.reduce((best, sentence) => (sentence.score > best.score ? sentence : best));
  const location = formatLocation(target, article);
  const button = createElement(
    "button",
    { className: "link", onclick: () => showSentence(target) },
    location && createElement("span", { className: "visually-hidden" }, "Show in the document: "),
    location || "Show in the document",
  );
  const remarkText = remarks.filter(Boolean).join(" · ");
  return createElement(
    "li",
    {},
    quote,
    createElement("div", { className: "passage-details" }, button, remarkText && createNote(remarkText)),
  );
}

/**
 * Put text on the clipboard.
 *
 * @param {string} text The text.
 * @throws {UserError} If the browser refuses.
 */
export async function copyText(text) {
  const refusal = new UserError("The browser does not allow copying. Select the text and copy it instead.");
  if (isSecureContext) return navigator.clipboard.writeText(text).catch(() => Promise.reject(refusal));
  // A page that is served to another machine over plain HTTP has no Clipboard API.
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  const isCopied = document.execCommand("copy");
  document.oncopy = null;
  if (!isCopied) throw refusal;
}

/**
 * Save Markdown as a file. The name never equals that of the document.
 *
 * @param {string} markdown The content.
 * @param {string} title The document's title, with which the name starts.
 * @param {string} suffix The word with which it ends, such as "summary".
 */
export function downloadMarkdown(markdown, title, suffix) {
  const words = title.replace(/\.[a-z]{2,8}$/i, "").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const stem = [...words.join("-").toLowerCase()].slice(0, MAX_FILE_NAME_CHARACTERS).join("");
  const url = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
  createElement("a", { href: url, download: `${stem || "document"}-${suffix}.md` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** Return the page, speaker, time and section of `sentence`, as far as they are known. */
function formatLocation({ page, section, speaker, seconds }, article) {
  const sectionLabel =
    article.headings.some(({ text }) => text === section) && truncateText(section, MAX_SECTION_CHARACTERS);
  return [page && `Page ${page}`, speaker, seconds !== undefined && formatTime(seconds), sectionLabel]
    .filter(Boolean)
    .join(" · ");
}

/** Return `text`, cut with an ellipsis if it is longer than `maxLength`. */
function truncateText(text, maxLength) {
  return text.length > maxLength
    ? `${text
        .slice(0, maxLength)
        .replace(/[\ud800-\udbff]$/, "")
        .trimEnd()}…`
    : text;
}
