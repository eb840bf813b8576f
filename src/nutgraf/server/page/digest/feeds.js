/** @file The Feeds section: the subscriptions, each with its health. */

import { parseUrl } from "../documents/sources.js";
import { createAction, createFilePicker, createHandler, LatestRequest } from "../shell/actions.js";
import { callApi, createUploadForm } from "../shell/api.js";
import { createElement, createEmptyState, createIconButton, createNote, replaceListItems } from "../shell/dom.js";
import { UserError } from "../shell/errors.js";
import { announce, showError, showUndo } from "../shell/notices.js";
import { setTitle } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { invalidateRefresh, refreshFeeds } from "./client.js";
import { formatAge, formatDate } from "./dates.js";
import { describeProblem } from "./problems.js";

/** Dispatches `restore` after an undo, which may come from an earlier mount. */
const feedEvents = new EventTarget();

/**
 * Test whether a feed needs the user's attention.
 *
 * @param {{status: string}} feed A subscription.
 * @returns {boolean} True if its last download failed.
 */
export function isFailing({ status }) {
  return status === "failing" || status === "gone";
}

/**
 * Build the section.
 *
 * @param {HTMLElement} container The empty container.
 * @param {import("../shell/router.js").Route} route The route.
 * @param {import("./navigation.js").SectionNavigation} navigation The view's navigation.
 */
export async function mountFeeds(container, route, navigation) {
  const list = createElement("ul", { className: "rows feeds" });
  const countNote = createElement("p", { className: "note" });
  const progress = createElement("span", { className: "note progress", role: "status" });
  const emptyState = createEmptyState(
    "No subscriptions yet. Add a site that you read, or import the OPML file of another feed reader.",
  );
  const todayLink = createElement("a", { className: "button", href: "#digest" }, "Read today’s stories");
  const [listRequest, checkRequest] = [new LatestRequest(route.signal), new LatestRequest(route.signal)];
  let listedIds = new Set();

  const showFeeds = async () => {
    const signal = listRequest.start();
    const feeds = await navigation.loadFeeds();
    if (signal.aborted) return feeds;
    listedIds = new Set(feeds.map(({ id }) => id));
    // URLs that differ only in a secret are equal after redaction, so their rows show the id.
    const feedsByAddress = Map.groupBy(feeds, ({ address }) => address);
    replaceListItems(
      list,
      feeds.map((feed) => createFeedRow(feed, feedsByAddress.get(feed.address).length > 1, showFeeds)),
    );
    countNote.textContent = feeds.length ? `${formatCount(feeds.length, "subscription")}, shared by all profiles` : "";
    emptyState.hidden = feeds.length > 0;
    checkButton.hidden = !feeds.length;
    todayLink.hidden = !feeds.some(({ status }) => status === "ok");
    return feeds;
  };
  const checkFeeds = async () => {
    const signal = checkRequest.start();
    progress.replaceChildren(createElement("span", { className: "spinner" }), " Checking your feeds…");
    try {
      await refreshFeeds(showFeeds, signal);
      await showFeeds();
    } finally {
      if (!signal.aborted) progress.replaceChildren();
    }
  };
  const addFeeds = async (path, body, duplicateMessage) => {
    const previousIds = listedIds;
    const addedCount = (await callApi("POST", path, body)).filter(({ id }) => !previousIds.has(id)).length;
    invalidateRefresh();
    await showFeeds();
    checkFeeds().catch(showError); // Another feed can be added meanwhile.
    if (!addedCount) throw new UserError(duplicateMessage);
    announce(`Added ${formatCount(addedCount, "feed")}.`);
  };
  const checkButton = createIconButton("refresh", "Check now", createHandler(checkFeeds));

  const [feeds] = await Promise.all([showFeeds(), navigation.loadCounts()]);
  if (feeds.some(({ status }) => status === "pending")) checkFeeds().catch(showError);
  feedEvents.addEventListener("restore", createHandler(showFeeds), { signal: route.signal });
  setTitle("Feeds");
  const statusLine = createElement("div", { className: "status-line" }, countNote, progress);
  const header = createElement(
    "div",
    { className: "section-header" },
    createElement("h1", {}, "Feeds"),
    statusLine,
    createElement("div", { className: "row" }, checkButton),
  );
  container.append(
    header,
    ...createSubscriptionControls(addFeeds),
    list,
    emptyState,
    createElement("div", { className: "list-footer" }, todayLink),
  );
}

/** Return the form for an address and the controls for an OPML file, which call `addFeeds`. */
function createSubscriptionControls(addFeeds) {
  const field = createElement("input", {
    required: true,
    inputMode: "url",
    autocapitalize: "off",
    spellcheck: false,
    ariaLabel: "Address of a feed or a site",
    placeholder: "Feed or site address",
  });
  const subscribe = async () => {
    const text = field.value;
    const url = parseUrl(text.trim().replace(/^feed:(\/\/)?/i, ""));
    if (!url) throw new UserError("That is not a web address. Enter one such as https://example.org/feed.");
    await addFeeds("feeds", { urls: [url] }, "You already subscribe to that feed.");
    if (field.value === text) field.value = "";
  };
  const form = createElement(
    "form",
    { className: "row filters", onsubmit: createAction(subscribe) },
    field,
    createElement("button", { className: "primary" }, "Add"),
  );
  const importButton = createElement("button", { className: "link" }, "Import an OPML file");
  const importFeeds = (file) => addFeeds("feeds/opml", createUploadForm(file), "The file has no new web feeds.");
  return [form, importButton, createFilePicker(importButton, importFeeds)];
}

/** Return the list item of `feed`. If `includeId`, its label ends with its id. `showFeeds` updates the list. */
function createFeedRow(feed, includeId, showFeeds) {
  const label = (feed.title || feed.address) + (includeId ? ` [${feed.id}]` : "");
  const restoreFeed = async () => {
    await callApi("POST", `feeds/${feed.id}/restore`);
    feedEvents.dispatchEvent(new Event("restore"));
  };
  const removeFeed = async () => {
    await callApi("DELETE", `feeds/${feed.id}`).catch((error) => {
      if (error.status !== 404) throw error; // Another tab has removed it.
    });
    showUndo(`Unsubscribed from ${label}.`, restoreFeed);
    await showFeeds();
  };
  const description = createElement(
    "div",
    {},
    createElement("h2", { dir: "auto" }, label),
    feed.title && createNote(feed.address),
    feed.problem && createNote(describeProblem(feed.problem), "error"),
    createNote(formatHealth(feed), `health ${feed.status}`),
  );
  return createElement(
    "li",
    {},
    description,
    createIconButton("close", `Unsubscribe from ${label}`, createAction(removeFeed), { id: `feed-${feed.id}` }),
  );
}

/** Return the status of `feed` in words, with its times and its size. */
function formatHealth(feed) {
  if (feed.status === "pending") return "Not read yet";
  const lastSuccess = feed.last_success ? `last worked ${formatAge(feed.last_success)}` : "has not worked yet";
  if (feed.status === "gone") return `Closed by its site · ${lastSuccess}`;
  const lastCheck = feed.last_checked && `checked ${formatAge(feed.last_checked)}`;
  const parts = isFailing(feed)
    ? ["Failing", lastCheck, lastSuccess]
    : [
        "Working",
        lastCheck,
        formatCount(feed.entry_count, "entry", "entries"),
        feed.latest_entry && `latest from ${formatDate(feed.latest_entry)}`,
      ];
  return parts.filter(Boolean).join(" · ");
}
