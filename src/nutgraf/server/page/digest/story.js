/** @file One story in full, with its key sentences marked. Opening it marks it as read. */

import { callApi } from "../shell/api.js";
import { Article } from "../shell/article/article.js";
import { createOffsetConverter } from "../shell/article/offsets.js";
import { createElement, createEmptyState, createExternalLink, createIcon, replaceContent } from "../shell/dom.js";
import { describeError, isAbortError } from "../shell/errors.js";
import { showError } from "../shell/notices.js";
import { getProfileName } from "../shell/profiles.js";
import { formatHash, navigate, setTitle } from "../shell/router.js";
import { createStoryActions } from "./actions.js";
import { createByline, formatReason } from "./card.js";
import { formatStoriesPath } from "./client.js";
import { describeProblem } from "./problems.js";

/** The `stories` of the list that was shown last, and the `profileName` for which it was shown. */
let readingOrder = { stories: [], profileName: null };

/**
 * Record the order in which an open story leads to the next.
 *
 * @param {{id: string, title: string}[]} stories The stories of the displayed list.
 */
export function setReadingOrder(stories) {
  readingOrder = { stories, profileName: getProfileName() };
}

/**
 * Build the story's page.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route, whose second segment is the story's id.
 */
export async function mountStory(root, route) {
  const storyId = route.segments[1];
  const path = formatStoriesPath([storyId]);
  const toolbar = createElement("div", { className: "story-toolbar" }, createBackControl());
  const story = await callApi("GET", path, null, route.signal).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!story) {
    const message = createEmptyState("It has expired, or it belongs to another profile.");
    root.append(
      createElement(
        "div",
        { className: "open-story" },
        toolbar,
        createElement("h1", {}, "This story is not stored"),
        message,
      ),
    );
    return;
  }

  const title = story.title || "Untitled";
  const reason = formatReason(story);
  const textContainer = createElement("div", {}, createArticle(story));
  setTitle(title);
  root.append(
    createElement(
      "div",
      { className: "open-story" },
      toolbar,
      createByline(story.feeds, story.published),
      createElement("h1", { dir: "auto" }, title),
      createElement(
        "ul",
        { className: "story-sources note" },
        reason && createElement("li", {}, reason),
        createSourceItems(story.sources),
      ),
      createElement("h2", { className: "visually-hidden" }, "Full text, with the key sentences marked"),
      textContainer,
      createNextLink(storyId),
    ),
  );
  // Only the first mount of a history entry counts as opening: a later one may be for another profile.
  const isOpening = !history.state?.wasStoryOpened;
  history.replaceState({ ...history.state, wasStoryOpened: true }, "");
  if (isOpening && !story.read) {
    story.read = Boolean(await callApi("PATCH", path, { read: true }).catch(showError));
  }
  toolbar.append(createStoryActions(story, "open-story"));
  if (story.is_teaser && !route.signal.aborted) loadArticle(textContainer, story, route.signal);
}

/** Return the control that goes back in the history, or to today's stories if the page was opened at this story. */
function createBackControl() {
  const goBack = () =>
    (globalThis.navigation?.canGoBack ?? history.length > 1) ? history.back() : navigate("#digest");
  return createElement(
    "button",
    { className: "quiet", onclick: (event) => event.detail > 1 || goBack() },
    createIcon("back"),
    "Back",
  );
}

/** Return a list item for each of `sources` that has a link or is one of several. */
function createSourceItems(sources) {
  return sources.map(({ feed, title, link }) => {
    const label = sources.length > 1 ? `${feed}: ${title}` : `Original at ${URL.parse(link)?.hostname}`;
    return (
      (link || sources.length > 1) &&
      createElement("li", {}, createExternalLink(link, label, link && createIcon("external")))
    );
  });
}

/** Return the text of `story` with its marks. In a merged story, each report starts with its feed and its title. */
function createArticle({ document: content, title, sentences, parts }) {
  if (!content.blocks.length)
    return createElement("p", { className: "note" }, "The feed has only the title of this story.");
  const article = new Article(content, title);
  article.setMarks(sentences.map((sentence) => article.convertSentence(sentence)));
  const convertOffset = createOffsetConverter(content.text);
  for (const part of parts.length > 1 ? parts : []) {
    const heading = createElement(
      "h2",
      { className: "label report-heading", dir: "auto" },
      `${part.feed}: ${part.title}`,
    );
    article.findElement(convertOffset(part.start)).closest(".chunk > *").before(heading);
  }
  return article.element;
}

/** Fetch the article of the teaser `story`, and show it in `container`, or else show why that failed. */
async function loadArticle(container, story, signal) {
  const note = createElement("div", { className: "note card teaser-note", role: "status" });
  container.append(note);
  const requestArticle = async () => {
    replaceContent(
      note,
      createElement("p", {}, createElement("span", { className: "spinner" }), " Loading the article…"),
    );
    let problem;
    try {
      const result = await callApi("POST", formatStoriesPath([story.id, "article"]), null, signal);
      if (!result.is_teaser) return replaceContent(container, createArticle(result));
      problem = result.problem && describeProblem(result.problem);
    } catch (error) {
      if (isAbortError(error)) return;
      problem = describeError(error);
    }
    const retryButton = createElement("button", { className: "link", onclick: requestArticle }, "Try again");
    const links = createElement(
      "div",
      { className: "row" },
      story.link && createExternalLink(story.link, "Read it on its site"),
      retryButton,
    );
    replaceContent(note, createElement("p", {}, "This is only the feed’s excerpt. ", problem), links);
  };
  await requestArticle();
}

/** Return the link to the story after `storyId`, if there is one. It replaces this one in the history. */
function createNextLink(storyId) {
  const { stories, profileName } = readingOrder;
  const index = stories.findLastIndex(({ id }) => id === storyId);
  const nextStory = profileName === getProfileName() && index >= 0 && stories[index + 1];
  if (!nextStory) return null;
  const href = formatHash(["digest", "story", nextStory.id]);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (event.detail < 2) navigate(href, { replace: true });
  };
  const title = createElement("span", { className: "title", dir: "auto" }, nextStory.title);
  return createElement(
    "a",
    { className: "next-story", href, onclick },
    createElement("span", { className: "label" }, "Next"),
    " ",
    title,
  );
}
