/** @file The links to the sections of the Digest view, with their counts. */

import { LatestRequest } from "../shell/actions.js";
import { callApi } from "../shell/api.js";
import { createElement } from "../shell/dom.js";
import { formatHash } from "../shell/router.js";
import { formatStoriesPath } from "./client.js";
import { TIME_ZONE } from "./dates.js";
import { isFailing } from "./feeds.js";

/** A column of links on a wide screen, and a row of tabs on a narrow one. */
export class SectionNavigation {
  /** @type {HTMLElement} */
  element;
  #badges = new Map();
  #signal;
  #countRequest;

  /**
   * @param {Map<string, {label: string}>} sections The sections, by their segment of the route.
   * @param {string} currentName The segment of the mounted section.
   * @param {AbortSignal} signal Cancels the requests.
   */
  constructor(sections, currentName, signal) {
    this.#signal = signal;
    this.#countRequest = new LatestRequest(signal);
    const links = [...sections].map(([name, { label }]) => {
      this.#badges.set(name, createElement("span", { className: `badge ${name}` }));
      const properties = {
        href: formatHash(["digest", name].filter(Boolean)),
        ariaCurrent: name === currentName ? "page" : null,
      };
      return createElement("a", properties, label, " ", this.#badges.get(name));
    });
    this.element = createElement("nav", { className: "digest-sections", ariaLabel: "Digest sections" }, links);
  }

  /**
   * Fetch and show the counts of unread and saved stories.
   *
   * @returns {Promise<object>} The response of `stories/days`.
   */
  async loadCounts() {
    const signal = this.#countRequest.start();
    const counts = await callApi("GET", formatStoriesPath(["days"], { timezone: TIME_ZONE }), null, this.#signal);
    if (!signal.aborted) {
      for (const name of ["unread", "saved"])
        this.#badges.get(name).textContent = counts[name] ? counts[name].toLocaleString("en") : "";
    }
    return counts;
  }

  /**
   * Fetch the feeds, and show how many are failing.
   *
   * @returns {Promise<object[]>} The feeds.
   */
  async loadFeeds() {
    const feeds = await callApi("GET", "feeds", null, this.#signal);
    const failingCount = feeds.filter(isFailing).length;
    this.#badges.get("feeds").textContent = failingCount ? `${failingCount} failing` : "";
    return feeds;
  }
}
