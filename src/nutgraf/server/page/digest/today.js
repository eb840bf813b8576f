/**
 * @file The Today section. It shows the cached stories at once, and downloads the feeds meanwhile.
 *
 * Stories that arrive while the user reads do not move the list: a button offers them.
 */

import { createHandler, LatestRequest } from "../shell/actions.js";
import { createElement, createEmptyState, createIconButton, focusElement, replaceContent } from "../shell/dom.js";
import { announce, showError } from "../shell/notices.js";
import { formatHash, replaceHash } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { fetchDigest, isRefreshDue, loadMinutes, MINUTE_OPTIONS, refreshFeeds, saveMinutes } from "./client.js";
import { formatDay, getDayStart } from "./dates.js";
import { TodayList } from "./today-list.js";
import { createEmptyDigest, createProblemList, createStatusNodes } from "./today-status.js";

const REFRESH_CHECK_INTERVAL_MS = 60_000;
const SETTLE_DURATION_MS = 3000; // For this long after mounting, an untouched list may be replaced.

/** The day that each history entry shows, so that Back after midnight returns to the same stories. */
const dayStartsByEntry = new Map();

/**
 * Build the section.
 *
 * @param {HTMLElement} container The empty container.
 * @param {import("../shell/router.js").Route} route The route, whose parameter `minutes` is the reading time.
 * @param {import("./navigation.js").SectionNavigation} navigation The view's navigation.
 */
export function mountToday(container, route, navigation) {
  return new TodaySection(route, navigation).mount(container);
}

/** The state and the elements of the mounted section. */
class TodaySection {
  #route;
  #navigation;
  #list;
  #digestRequest;
  #dayStart = dayStartsByEntry.get(history.state?.entryId) ?? getDayStart();
  #digest = null;
  #feeds = [];
  #unreadCount = 0;
  #isRefreshing = false;
  /** Until this time, new stories replace the list without asking. Any use of the list resets it to 0. */
  #replaceDeadline = 0;

  #heading = createElement("h1");
  #status = createElement("p", { className: "note" });
  #progress = createElement("span", { className: "note progress", role: "status" });
  #minutesSelect = createElement("select", { id: "minutes", ariaLabel: "Reading time" });
  #newStoriesButton = createElement("button", { className: "primary new-stories", hidden: true });
  #footer = createElement("div", { className: "list-footer" });
  #problems = createElement("div", { className: "problems" });

  constructor(route, navigation) {
    this.#route = route;
    this.#navigation = navigation;
    this.#list = new TodayList(route.signal, () => navigation.loadCounts());
    this.#digestRequest = new LatestRequest(route.signal);
  }

  /** Build the section in `container`, and resolve when the cached stories are shown. */
  async mount(container) {
    const { parameters, signal } = this.#route;
    this.#minutesSelect.append(...MINUTE_OPTIONS.map((minutes) => new Option(`${minutes} min`, minutes)));
    this.#minutesSelect.value =
      MINUTE_OPTIONS.find((minutes) => String(minutes) === parameters.get("minutes")) ?? loadMinutes();
    this.#minutesSelect.onchange = createHandler(() => {
      saveMinutes(this.#minutes);
      replaceHash("#digest");
      return this.#showDigest();
    });
    this.#newStoriesButton.onclick = createHandler(async () => {
      await this.#showDigest(getDayStart());
      focusElement(this.#heading, { preventScroll: true });
      scrollTo(0, 0);
    });
    const refreshButton = createIconButton(
      "refresh",
      "Refresh",
      createHandler(() => this.#refresh(Infinity)),
      { id: "refresh" },
    );
    const controls = createElement("div", { className: "row" }, this.#minutesSelect, refreshButton);
    const statusLine = createElement("div", { className: "status-line" }, this.#status, this.#progress);
    const header = createElement("div", { className: "section-header" }, this.#heading, statusLine, controls);
    this.#heading.textContent = formatDay(this.#dayStart);
    this.#footer.append(createElement("div", { className: "empty delayed" }, "Choosing your stories…"));
    container.append(
      header,
      createElement("div", { className: "new-stories-anchor" }, this.#newStoriesButton),
      this.#list.element,
      this.#footer,
      this.#problems,
    );

    const isRevisit = dayStartsByEntry.has(history.state?.entryId);
    await this.#showDigest();
    const protectList = () => (this.#replaceDeadline = 0);
    for (const type of ["pointerdown", "focusin"]) this.#list.element.addEventListener(type, protectList);
    addEventListener("scroll", protectList, { signal });

    const refreshIfDue = (replaceDeadline) => {
      const isDue = isRefreshDue() || this.#digest.status === "pending";
      if (isDue && this.#feeds.length && !document.hidden) return this.#refresh(replaceDeadline);
    };
    refreshIfDue(isRevisit ? 0 : Date.now() + SETTLE_DURATION_MS)?.catch(showError);
    // The user did not ask for these, so a failure only shows in the progress line.
    const refreshQuietly = () =>
      refreshIfDue(0)?.catch(() => (this.#progress.textContent = "Could not check for new stories."));
    document.addEventListener("visibilitychange", refreshQuietly, { signal });
    const timer = setInterval(refreshQuietly, REFRESH_CHECK_INTERVAL_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** The selected reading time. */
  get #minutes() {
    return Number(this.#minutesSelect.value);
  }

  /** Display the digest of the cached feeds, for the day from `dayStart`. Its stories then count as shown. */
  async #showDigest(dayStart = this.#dayStart) {
    const signal = this.#digestRequest.start();
    const options = { minutes: this.#minutes, repeat_since: dayStart / 1000, mark_shown: true, list_muted: true };
    const digest = await fetchDigest(options, signal);
    const [feeds, counts] = await Promise.all([this.#navigation.loadFeeds(), this.#navigation.loadCounts()]);
    signal.throwIfAborted();
    [this.#digest, this.#feeds, this.#unreadCount, this.#dayStart] = [digest, feeds, counts.unread, dayStart];
    dayStartsByEntry.set(history.state?.entryId, dayStart);
    this.#heading.textContent = formatDay(dayStart);
    this.#newStoriesButton.hidden = true;
    this.#list.render(digest.stories);
    this.#renderStatus();
  }

  /** Download the feeds, and present new stories as they arrive. `replaceDeadline` sets that field. */
  async #refresh(replaceDeadline) {
    this.#replaceDeadline = Math.max(this.#replaceDeadline, replaceDeadline);
    if (this.#isRefreshing) return;
    this.#setRefreshing(true);
    try {
      const problems = await refreshFeeds(() => this.#presentNewStories(), this.#route.signal);
      await this.#presentNewStories();
      replaceContent(this.#problems, createProblemList(problems, this.#feeds));
    } finally {
      this.#replaceDeadline = 0;
      this.#setRefreshing(false);
    }
  }

  /** Replace the list if the user is not reading it, or else offer the stories that it lacks. */
  async #presentNewStories() {
    if (this.#list.isEmpty) this.#replaceDeadline = Infinity;
    if (Date.now() < this.#replaceDeadline) return this.#showDigest(getDayStart());
    const [digest, feeds] = await Promise.all([
      fetchDigest({ minutes: this.#minutes }, this.#route.signal),
      this.#navigation.loadFeeds(),
    ]);
    this.#feeds = feeds;
    const newCount = this.#list.countNewStories(digest.stories);
    const label = newCount ? `Show ${formatCount(newCount, "new story", "new stories")}` : "Show fuller summaries";
    const hasUpdate = newCount > 0 || this.#list.hasFullerSummaries(digest.stories);
    if (hasUpdate && this.#newStoriesButton.hidden) announce("The digest has an update.");
    Object.assign(this.#newStoriesButton, { textContent: label, hidden: !hasUpdate });
    this.#renderStatus();
  }

  /** Record and show whether the feeds are being downloaded. */
  #setRefreshing(isRefreshing) {
    this.#isRefreshing = isRefreshing;
    this.#progress.replaceChildren(
      ...(isRefreshing ? [createElement("span", { className: "spinner" }), " Checking your feeds…"] : []),
    );
    this.#renderStatus();
  }

  /** Update the status line, and what follows the list. */
  #renderStatus() {
    const digest = this.#digest;
    replaceContent(this.#status, createStatusNodes(digest, this.#feeds));
    this.#minutesSelect.parentElement.hidden = !this.#feeds.length;
    if (!this.#list.isEmpty) replaceContent(this.#footer, this.#createListEnd());
    else if (this.#isRefreshing && digest.status === "pending")
      replaceContent(this.#footer, createEmptyState("Reading your feeds for the first time…"));
    else replaceContent(this.#footer, createEmptyDigest(digest, this.#unreadCount));
  }

  /** Return the button that extends the reading time for this visit, or a closing note if it cannot. */
  #createListEnd() {
    const omittedCount = this.#digest.more;
    const nextMinutes = MINUTE_OPTIONS.find((minutes) => minutes > this.#minutes);
    const note = omittedCount
      ? `${formatCount(omittedCount, "more story", "more stories")} did not fit.`
      : "That is all for now.";
    const showMore = async () => {
      const storyCount = this.#digest.stories.length;
      this.#minutesSelect.value = nextMinutes;
      replaceHash(formatHash(["digest"], { minutes: nextMinutes }));
      await this.#showDigest();
      this.#list.element.children[storyCount]?.querySelector("a").focus();
    };
    const canExtend = omittedCount && nextMinutes;
    return [
      createElement("p", { className: "note" }, note),
      canExtend && createElement("button", { onclick: createHandler(showMore) }, "Show more"),
    ];
  }
}
