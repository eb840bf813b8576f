/** @file An open document: its title, the panel, the article, and on a phone the button that switches between them. */

import { createElement, createEmptyState, createExternalLink, focusElement } from "../shell/dom.js";
import { formatHash, setTitle } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { Article } from "../shell/article/article.js";
import { DocumentNavigator } from "./navigation.js";
import { Panel } from "./panel.js";
import { formatSize, formatSource } from "./sources.js";
import { loadDocument, updateEntry } from "./store.js";

const MAX_LISTED_SPEAKERS = 4;
const MAX_LISTED_PAGES = 8;
const MAX_BLANK_PAGE_FRACTION = 0.2; // A book has some blank pages. More are probably scans.

/**
 * Show a recent document at its reading position. Its summary follows.
 *
 * @param {HTMLElement} root The empty container.
 * @param {string} documentId The id of its entry.
 * @param {AbortSignal} signal Aborted when the user leaves.
 * @returns {Promise<{hasOwnScroll: boolean}>} See the router.
 */
export async function mountReader(root, documentId, signal) {
  const storedDocument = await loadDocument(documentId);
  signal.throwIfAborted();
  if (!storedDocument) {
    const link = createElement("a", { className: "button", href: formatHash(["documents"]) }, "Open a document");
    const message = createElement("p", {}, "It was removed, or it was opened in another browser.");
    root.append(
      createElement(
        "div",
        { className: "narrow" },
        createElement("h1", {}, "This document is not here"),
        createEmptyState(message, link),
      ),
    );
    return { hasOwnScroll: false };
  }
  const { entry, content } = storedDocument;
  setTitle(entry.title);
  updateEntry(entry.id, { openedAt: Date.now() });

  const article = new Article(content, entry.title);
  const navigator = new DocumentNavigator(article, (position) => updateEntry(entry.id, position), signal);
  const panel = new Panel(storedDocument, article, (sentence) => navigator.showSentence(sentence), signal);
  root.append(
    createTitleSection(storedDocument, article),
    createElement(
      "div",
      { className: "reader" },
      panel.element,
      createSwitchButton(panel, navigator, signal),
      createElement("div", {}, navigator.element, article.element),
    ),
  );
  navigator.offset = entry.offset ?? 0;
  if (entry.isInText) navigator.scrollToOffset(entry.offset);
  else scrollTo(0, 0);
  panel.update();
  return { hasOwnScroll: true };
}

/** Return the title of a stored document, with its source, size and speakers, and any warning. */
function createTitleSection({ entry, content, isSaved }, article) {
  const { title, source } = entry;
  const speakers = [...new Set(content.blocks.map(({ speaker }) => speaker).filter(Boolean))];
  const details = [
    source !== title && createExternalLink(source, formatSource(source)),
    formatSize(entry),
    article.headings.length > 1 && formatCount(article.headings.length, "section"),
    speakers.length > MAX_LISTED_SPEAKERS ? formatCount(speakers.length, "speaker") : speakers.join(", "),
  ].filter(Boolean);
  const storageWarning = "The browser’s storage is full or turned off, so this document is lost on reload.";
  return createElement(
    "div",
    { className: "title-section" },
    createElement("h1", { dir: "auto" }, title),
    createElement(
      "div",
      { className: "row space-between" },
      createElement(
        "p",
        { className: "note", id: "document-details" },
        details.map((detail, index) => [index > 0 && " · ", detail]),
      ),
      createElement("a", { className: "note", href: formatHash(["documents"]) }, "Open another"),
    ),
    createEmptyPagesNote(content.pages),
    !isSaved && createElement("p", { className: "note error" }, storageWarning),
  );
}

/** Return a note about those of `pages`, each a pair of offsets, that have no text, or null. */
function createEmptyPagesNote(pages) {
  const pageNumbers = pages.flatMap(([start, end], index) => (start === end ? [index + 1] : []));
  if (!pageNumbers.length) return null;
  const omittedCount = pageNumbers.length - MAX_LISTED_PAGES;
  const list =
    pageNumbers.slice(0, MAX_LISTED_PAGES).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
  const className = pageNumbers.length > MAX_BLANK_PAGE_FRACTION * pages.length ? "note error" : "note";
  const noun = pageNumbers.length > 1 ? "pages" : "page";
  return createElement("p", { className }, `Blank or scanned, and so not read: ${noun} ${list}.`);
}

/** Return the button that, on a narrow screen, goes from anywhere in the text to `panel` and back to the position. */
function createSwitchButton(panel, navigator, signal) {
  let isPanelVisible = true;
  const button = createElement("button", { id: "switch-button", className: "primary" });
  button.onclick = () => {
    if (isPanelVisible) {
      focusElement(navigator.scrollToOffset(navigator.offset), { preventScroll: true });
    } else {
      panel.element.scrollIntoView();
      panel.focus();
    }
  };
  const updateLabel = (entries) => {
    isPanelVisible = entries.at(-1).isIntersecting;
    const target = navigator.pageNumber ? `page ${navigator.pageNumber}` : "the text";
    button.textContent = isPanelVisible ? (navigator.offset ? `Back to ${target}` : "Full text") : "Summary";
  };
  // The panel counts as visible while it reaches into the middle of the viewport.
  const observer = new IntersectionObserver(updateLabel, { rootMargin: "-30% 0px 0px" });
  observer.observe(panel.element);
  signal.addEventListener("abort", () => observer.disconnect());
  return button;
}
