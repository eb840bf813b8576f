/** @file A story in a list: its title, byline, summary and buttons. */

import { createElement } from "../shell/dom.js";
import { formatHash } from "../shell/router.js";
import { highlightMatches } from "../shell/text.js";
import { createStoryActions } from "./actions.js";
import { formatDateTime } from "./dates.js";

const MAX_BYLINE_FEEDS = 3;
const GENERIC_REASON = "new in your feeds";

/**
 * Create the list item of a story.
 *
 * @param {object} story A story from the API. A search result's `snippet` replaces its summary.
 * @param {(field: string) => any} handleChange Called after a button has changed that field of `story`.
 * @param {string} [headingTag] The tag of the title.
 * @returns {HTMLElement} An `li` element.
 */
export function createStoryCard(story, handleChange, headingTag = "h2") {
  const id = `story-${story.id}`;
  const renderState = () => {
    card.classList.toggle("read", story.read);
    card.classList.toggle("disliked", story.rating?.value < 0);
  };
  const actions = createStoryActions(story, id, (field) => {
    renderState();
    return handleChange(field);
  });
  const otherReports = story.sources
    .slice(1)
    .map(({ feed, title }) => createElement("p", { className: "note" }, `Also in ${feed}: ${title}`));
  const summaryNodes = story.snippet ? highlightSnippet(story.snippet) : story.sentences.map(createSentenceNodes);
  const card = createElement(
    "li",
    { className: "story" },
    createByline(story.feeds, story.published),
    createElement(headingTag, { dir: "auto" }, createStoryLink(story, id)),
    createElement("p", { className: "story-summary", dir: "auto" }, summaryNodes),
    otherReports,
    createElement(
      "div",
      { className: "story-footer" },
      createElement("p", { className: "note reason" }, formatReason(story)),
      actions,
    ),
  );
  renderState();
  return card;
}

/**
 * Create the link that opens a story in the page.
 *
 * @param {{id: string, title: string}} story The story.
 * @param {string} elementId The link's id, by which Back restores the focus.
 * @returns {HTMLElement} An `a` element.
 */
export function createStoryLink({ id, title }, elementId) {
  return createElement("a", { id: elementId, href: formatHash(["digest", "story", id]) }, title || "Untitled");
}

/**
 * Create the line with a story's feeds and its date.
 *
 * @param {string[]} feeds The titles of the feeds.
 * @param {string | null} published The publication time, in ISO 8601.
 * @returns {HTMLElement} A `p` element.
 */
export function createByline(feeds, published) {
  const omittedNote = feeds.length > MAX_BYLINE_FEEDS ? ` and ${feeds.length - MAX_BYLINE_FEEDS} more` : "";
  const feedNames = feeds.filter(Boolean).slice(0, MAX_BYLINE_FEEDS).join(", ") + omittedNote;
  const time = published && createElement("time", { dateTime: published }, formatDateTime(published));
  return createElement(
    "p",
    { className: "note byline" },
    createElement("bdi", {}, feedNames),
    feedNames && time && " · ",
    time,
  );
}

/**
 * Format why a story was selected.
 *
 * @param {{why: string}} story The story.
 * @returns {string} The reason with a capital, or "" if it would fit every story.
 */
export function formatReason({ why: reason }) {
  return reason === GENERIC_REASON ? "" : reason.replace(/^./, (letter) => letter.toUpperCase());
}

/** Return the nodes of `sentence`, followed by a separator. */
function createSentenceNodes(sentence) {
  const codePoints = [...sentence.text];
  // The match offsets apply to `sentence.text` only if no whitespace was collapsed.
  const isVerbatim = codePoints.length === sentence.end - sentence.start;
  return [
    isVerbatim ? highlightMatches(sentence, codePoints, sentence.start) : sentence.text,
    sentence.truncated ? "… " : " ",
  ];
}

/** Return the nodes of a search result's `text`, with the matches at `spans` in bold. */
function highlightSnippet({ text, spans }) {
  const codePoints = [...text];
  return highlightMatches({ start: 0, end: codePoints.length, reasons: [{ spans }] }, codePoints);
}
