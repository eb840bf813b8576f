/** @file The sections that list stored stories by day, with a search: Unread, Saved and Earlier. */

import { ProfileClient } from "../profile/client.js";
import { createAction, createHandler, LatestRequest } from "../shell/actions.js";
import { callApi } from "../shell/api.js";
import { createElement, createEmptyState, focusElement, replaceContent } from "../shell/dom.js";
import { announce, showUndo } from "../shell/notices.js";
import { getProfileName } from "../shell/profiles.js";
import { formatHash, remountView, replaceHash, setTitle } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { createStoryCard } from "./card.js";
import { formatStoriesPath } from "./client.js";
import { formatDate, formatDay, getDayStart, TIME_ZONE } from "./dates.js";
import { setReadingOrder } from "./story.js";

const PAGE_SIZE = 20;
const MAX_PAGE_SIZE = 100;
const MAX_RESTORED_COUNT = 500;
const MAX_QUERY_LENGTH = 200;
const SEARCH_DELAY_MS = 150;

/** The `heading`, the API's `state` filter and the `emptyMessage` of each section. */
const SECTIONS = {
  unread: {
    heading: "Unread",
    state: "unread",
    emptyMessage: "Nothing is unread. A story from your digest waits here until you open it.",
  },
  saved: {
    heading: "Saved",
    state: "saved",
    emptyMessage: "Nothing is saved. Use a story’s bookmark to keep it for good.",
  },
  earlier: {
    heading: "Earlier days",
    state: "all",
    emptyMessage: "No stories yet. Each story in your digest is kept here.",
  },
};

/**
 * Build one of the sections.
 *
 * @param {HTMLElement} container The empty container.
 * @param {import("../shell/router.js").Route} route The route. Its parameters are the search text `q`, the `day`
 *   and the `count` of loaded stories.
 * @param {import("./navigation.js").SectionNavigation} navigation The view's navigation.
 */
export function mountArchive(container, route, navigation) {
  return new ArchiveSection(route, navigation).mount(container);
}

/** The state and the elements of the mounted section. */
class ArchiveSection {
  #route;
  #navigation;
  #section;
  #listRequest;
  #stories = [];
  #nextCursor = null;
  /** The filters of the displayed stories, which the controls may be ahead of. */
  #filters = {};

  #heading = createElement("h1");
  #searchField = createElement("input", {
    id: "search",
    type: "search",
    ariaLabel: "Search stories",
    placeholder: "Search stories",
    maxLength: MAX_QUERY_LENGTH,
  });
  #daySelect = createElement("select", { id: "day", ariaLabel: "Day" });
  #markReadButton = createElement(
    "button",
    { className: "quiet", onclick: createAction(() => this.#markAllRead()) },
    "Mark all as read",
  );
  #results = createElement("div");
  #footer = createElement("div", { className: "list-footer" });

  constructor(route, navigation) {
    this.#route = route;
    this.#navigation = navigation;
    this.#section = SECTIONS[route.segments[0]];
    this.#listRequest = new LatestRequest(route.signal);
  }

  /** Build the section in `container`, and resolve when its stories are shown. */
  async mount(container) {
    const { parameters } = this.#route;
    const { heading, state } = this.#section;
    const [counts] = await Promise.all([this.#navigation.loadCounts(), this.#navigation.loadFeeds()]);
    const dayOptions = counts.days.map(
      ({ day, count }) => new Option(`${formatDate(`${day}T12:00`, { weekday: "short" })} (${count})`, day),
    );
    this.#daySelect.append(new Option("All days", ""), ...(state === "all" ? dayOptions : []));
    this.#daySelect.hidden = state !== "all";
    this.#daySelect.selectedIndex = Math.max(
      [...this.#daySelect.options].findIndex(({ value }) => value === parameters.get("day")),
      0,
    );
    this.#searchField.value = parameters.get("q")?.slice(0, MAX_QUERY_LENGTH) ?? "";
    await this.#loadStories(
      Math.min(Math.max(Number.parseInt(parameters.get("count")) || 0, PAGE_SIZE), MAX_RESTORED_COUNT),
    );

    let searchTimer;
    const applyFilters = createHandler(async () => {
      clearTimeout(searchTimer);
      await this.#loadStories(PAGE_SIZE);
      announce(
        `${formatCount(this.#stories.length, "story", "stories")}${this.#nextCursor === null ? "" : " or more"}.`,
      );
    });
    this.#daySelect.onchange = applyFilters;
    this.#searchField.oninput = () => {
      clearTimeout(searchTimer);
      searchTimer = setTimeout(applyFilters, SEARCH_DELAY_MS);
    };
    const hasStories = counts[state === "all" ? "count" : state] > 0;
    const form = createElement(
      "form",
      { className: "row filters", role: "search", hidden: !hasStories, onsubmit: applyFilters },
      this.#searchField,
      this.#daySelect,
    );
    const retentionNote = `Stories are kept for ${counts.retention_days} days; saved and rated ones, for good.`;
    this.#heading.textContent = heading;
    setTitle(heading);
    const details =
      state === "unread"
        ? createElement("div", { className: "row" }, this.#markReadButton)
        : createElement("p", { className: "note" }, retentionNote);
    const header = createElement("div", { className: "section-header" }, this.#heading, details);
    container.append(header, form, this.#results, this.#footer);
    if (state === "unread") this.#keepFocusAtOpenedStory();
  }

  /** An opened story leaves the unread list, so after Back, focus the story that has taken its index. */
  #keepFocusAtOpenedStory() {
    const getLinks = () => [...this.#results.querySelectorAll("h3 a")];
    const { openedIndex, ...otherState } = history.state ?? {};
    history.replaceState(otherState, "");
    if (openedIndex >= 0) (getLinks()[openedIndex] ?? getLinks().at(-1))?.focus({ preventScroll: true });
    this.#results.onclick = ({ target }) => {
      history.replaceState({ ...history.state, openedIndex: getLinks().indexOf(target) }, "");
    };
  }

  /** Return the filters that the controls show. */
  #readFilters() {
    return { q: this.#searchField.value.trim(), day: this.#daySelect.value };
  }

  /** Replace the list with the first `count` stories that match the controls. */
  async #loadStories(count) {
    const signal = this.#listRequest.start();
    const filters = this.#readFilters();
    const stories = [];
    let cursor = null;
    do {
      const page = await this.#fetchPage(filters, cursor, Math.min(count - stories.length, MAX_PAGE_SIZE), signal);
      stories.push(...page.stories);
      cursor = page.next_cursor;
    } while (cursor !== null && stories.length < count);
    [this.#filters, this.#stories] = [filters, []];
    this.#results.replaceChildren();
    this.#appendStories(stories, cursor);
  }

  /** Append the next page, and focus its first story. */
  async #loadMore() {
    // The request below would cancel a running search, and extend the results of the previous one.
    if (JSON.stringify(this.#readFilters()) !== JSON.stringify(this.#filters)) return this.#loadStories(PAGE_SIZE);
    const page = await this.#fetchPage(this.#filters, this.#nextCursor, PAGE_SIZE, this.#listRequest.start());
    this.#appendStories(page.stories, page.next_cursor)[0]?.querySelector("a").focus();
  }

  /** Request up to `limit` stories that match `filters`, from `cursor` on. */
  #fetchPage(filters, cursor, limit, signal) {
    const parameters = { ...filters, state: this.#section.state, timezone: TIME_ZONE, cursor, limit };
    return callApi("GET", formatStoriesPath([], parameters), null, signal);
  }

  /** Append `stories` under the headings of their days, record `nextCursor`, and return the new cards. */
  #appendStories(stories, nextCursor) {
    const cards = stories.map((story) => {
      const previousStory = this.#stories.at(-1);
      if (!previousStory || getDayStart(previousStory.shown) !== getDayStart(story.shown)) {
        this.#results.append(
          createElement("h2", { className: "label day" }, formatDay(story.shown)),
          createElement("ol", { className: "stories" }),
        );
      }
      this.#stories.push(story);
      return this.#results.lastElementChild.appendChild(
        createStoryCard(story, () => this.#navigation.loadCounts(), "h3"),
      );
    });
    this.#nextCursor = nextCursor;
    setReadingOrder(this.#stories);
    const count = this.#stories.length;
    replaceHash(
      formatHash(["digest", this.#route.segments[0]], { ...this.#filters, count: count > PAGE_SIZE ? count : null }),
    );

    const { q: query, day } = this.#filters;
    const emptyMessage = query
      ? `No story ${day ? "of that day " : "here "}matches “${query}”.`
      : this.#section.emptyMessage;
    const moreButton =
      nextCursor !== null && createElement("button", { onclick: createAction(() => this.#loadMore()) }, "Show more");
    replaceContent(this.#footer, count ? moreButton : createEmptyState(createElement("p", {}, emptyMessage)));
    this.#markReadButton.hidden = !count;
    return cards;
  }

  /** Mark the stories that match the filters as read, including those not loaded, and offer to undo that. */
  async #markAllRead() {
    const filters = this.#filters;
    const client = getProfileName() && ProfileClient.forName(getProfileName()); // It follows a rename.
    const markStories = (ids, read) => callApi("PATCH", formatStoriesPath([], { profile: client?.name }), { ids, read });
    const idBatches = [];
    try {
      let cursor = null;
      do {
        const page = await this.#fetchPage(filters, cursor, MAX_PAGE_SIZE, this.#route.signal);
        const ids = page.stories.map(({ id }) => id);
        idBatches.push((await markStories(ids, true)).changed);
        cursor = page.next_cursor;
      } while (cursor !== null);
    } finally {
      const markUnread = async () => {
        for (const ids of idBatches) await markStories(ids, false);
        if (location.hash.startsWith("#digest")) await remountView();
      };
      if (idBatches.length)
        showUndo(`Marked ${formatCount(idBatches.flat().length, "story", "stories")} as read.`, markUnread);
    }
    focusElement(this.#heading, { preventScroll: true });
    await Promise.all([this.#loadStories(PAGE_SIZE), this.#navigation.loadCounts()]);
  }
}
