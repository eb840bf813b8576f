/** @file The list of today's stories, which a thumb reorders. */

import { LatestRequest } from "../shell/actions.js";
import { createElement, replaceContent } from "../shell/dom.js";
import { createStoryCard, formatReason } from "./card.js";
import { fetchDigest } from "./client.js";
import { setReadingOrder } from "./story.js";

const REORDER_DURATION_MS = 400;
const MAX_MINUTES = 600;
const MIN_SUMMARY_GROWTH = 1.5; // A smaller change may only come from the division of the reading time.

/** The displayed stories. One is identified by any of its `items`, because a refresh can change its `id`. */
export class TodayList {
  element = createElement("ol", { className: "stories" });
  /** @type {{story: object, card: HTMLElement}[]} */
  #rows = [];
  #rankingRequest;
  #handleStateChange;

  /**
   * @param {AbortSignal} signal Cancels the requests.
   * @param {() => any} handleStateChange Called after a story is saved or marked as read, or the reverse.
   */
  constructor(signal, handleStateChange) {
    this.#rankingRequest = new LatestRequest(signal);
    this.#handleStateChange = handleStateChange;
  }

  /** Whether no story is displayed. */
  get isEmpty() {
    return !this.#rows.length;
  }

  /**
   * Replace the displayed stories.
   *
   * @param {object[]} stories The stories of a digest.
   */
  render(stories) {
    this.#rankingRequest.cancel();
    const createRow = (story) => {
      const handleChange = (field) =>
        field === "rating" ? this.#rankFollowingStories(story) : this.#handleStateChange();
      return { story, card: createStoryCard(story, handleChange) };
    };
    this.#showRows(stories.map(createRow));
  }

  /**
   * Count the stories that are not displayed.
   *
   * @param {object[]} stories The stories of a digest.
   * @returns {number} The count.
   */
  countNewStories(stories) {
    const itemIds = new Set(this.#getItemIds());
    return stories.filter(({ items }) => !items.some((id) => itemIds.has(id))).length;
  }

  /**
   * Test whether a displayed summary has grown, as it does when a teaser's article arrives.
   *
   * @param {object[]} stories The stories of a digest.
   * @returns {boolean} True if one of them has a much longer summary than the displayed one.
   */
  hasFullerSummaries(stories) {
    const lengthsById = new Map(this.#rows.flatMap(({ story }) => story.items.map((id) => [id, story.text.length])));
    return stories.some(({ id, text }) => text.length > MIN_SUMMARY_GROWTH * lengthsById.get(id));
  }

  /** Reorder the stories below `ratedStory`. It stays under the pointer, and no story is added or removed. */
  async #rankFollowingStories(ratedStory) {
    // These options do not depend on the clock, so the result is the same after midnight.
    const options = { only: this.#getItemIds(), repeat_since: 0, minutes: MAX_MINUTES };
    const { stories } = await fetchDigest(options, this.#rankingRequest.start());
    const ranksById = new Map(stories.flatMap(({ items }, rank) => items.map((id) => [id, rank])));
    const getRank = ({ story }) => Math.min(stories.length, ...story.items.map((id) => ranksById.get(id) ?? Infinity));
    const followingIndex = this.#rows.findIndex(({ story }) => story === ratedStory) + 1;
    const followingRows = this.#rows.slice(followingIndex).sort((left, right) => getRank(left) - getRank(right));

    const previousTops = followingRows.map(({ card }) => card.offsetTop);
    for (const row of followingRows) {
      if (stories[getRank(row)]) row.card.querySelector(".reason").textContent = formatReason(stories[getRank(row)]);
    }
    this.#showRows([...this.#rows.slice(0, followingIndex), ...followingRows]);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    followingRows.forEach(({ card }, index) => {
      const keyframes = { translate: [`0 ${previousTops[index] - card.offsetTop}px`, "0 0"] };
      card.animate(keyframes, { duration: REORDER_DURATION_MS, easing: "ease-in-out" });
    });
  }

  /** Display `rows`, in their order. */
  #showRows(rows) {
    this.#rows = rows;
    replaceContent(
      this.element,
      rows.map(({ card }) => card),
    );
    setReadingOrder(rows.map(({ story }) => story));
  }

  /** Return the ids of the feed entries of all displayed stories. */
  #getItemIds() {
    return this.#rows.flatMap(({ story }) => story.items);
  }
}
