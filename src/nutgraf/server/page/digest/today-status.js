/** @file What the Today section says about a digest: its size, its problems, and why it is empty. */

import { createElement, createEmptyState, createNote } from "../shell/dom.js";
import { formatCount } from "../shell/text.js";
import { isFailing } from "./feeds.js";
import { describeProblem } from "./problems.js";

/**
 * Create the line under the heading.
 *
 * @param {object} digest The displayed digest.
 * @param {object[]} feeds The subscriptions.
 * @returns {(string | HTMLElement)[]} Its nodes.
 */
export function createStatusNodes(digest, feeds) {
  const mutedCount = digest.muted_stories.length;
  const failingCount = feeds.filter(isFailing).length;
  const parts = [
    `${formatCount(digest.stories.length, "story", "stories")}, about ${Math.max(Math.round(digest.minutes), 1)}\u00a0min`,
    !digest.profile && createElement("a", { href: "#profile" }, "add your interests"),
    mutedCount && createElement("a", { href: "#digest/muted" }, `${mutedCount} muted`),
    failingCount && createElement("a", { href: "#digest/feeds" }, `${formatCount(failingCount, "feed")} failing`),
  ];
  return digest.stories.length
    ? parts
        .filter(Boolean)
        .flatMap((part) => ["\u00a0· ", part])
        .slice(1)
    : [];
}

/**
 * Explain why a digest has no stories.
 *
 * @param {object} digest The digest.
 * @param {number} unreadCount The number of unread stories from earlier digests.
 * @returns {HTMLElement} The reason, and a link to what the user can do.
 */
export function createEmptyDigest(digest, unreadCount) {
  const mutedCount = digest.muted_stories.length;
  const mutedMessage = mutedCount === 1 ? "The only new story is muted." : `All ${mutedCount} new stories are muted.`;
  const earlierLink = unreadCount
    ? [`Go to ${formatCount(unreadCount, "unread story", "unread stories")}`, "#digest/unread"]
    : ["Browse earlier days", "#digest/earlier"];
  const [message, label, href] = {
    no_sources: ["Subscribe to a site or a feed, and its stories will appear here.", "Add a feed", "#digest/feeds"],
    pending: ["Your feeds have not been read yet.", "See your feeds", "#digest/feeds"],
    unreadable: ["None of your feeds could be read.", "See why", "#digest/feeds"],
    empty: ["Your feeds have no entries at the moment.", "See your feeds", "#digest/feeds"],
    all_muted: [mutedMessage, "Review muted stories", "#digest/muted"],
    all_seen: ["Nothing new today.", ...earlierLink],
  }[digest.status];
  return createEmptyState(createElement("p", {}, message), createElement("a", { className: "button", href }, label));
}

/**
 * List the downloads that failed, such as articles behind a paywall. A feed's own problem is in the Feeds section.
 *
 * @param {{source: string, cause: string}[]} problems The problems of a refresh.
 * @param {object[]} feeds The subscriptions.
 * @returns {HTMLElement | null} A collapsed list, or null if it would be empty.
 */
export function createProblemList(problems, feeds) {
  const feedNames = new Set(feeds.flatMap(({ id, address }) => [address, `${address} [${id}]`]));
  const rows = problems
    .filter(({ source }) => !feedNames.has(source))
    .map(({ source, cause }) =>
      createElement("li", {}, createElement("span", {}, source, createNote(describeProblem(cause)))),
    );
  if (!rows.length) return null;
  const summary = createElement("summary", {}, `${formatCount(rows.length, "page")} could not be loaded`);
  return createElement("details", { className: "note" }, summary, createElement("ul", { className: "rows" }, rows));
}
