/** @file The ratings of a profile: the latest few, and all of them in pages. */

import { formatDate } from "../digest/dates.js";
import { createAction, createHandler, LatestRequest } from "../shell/actions.js";
import { createElement, createIcon, createIconButton, createNote, replaceListItems } from "../shell/dom.js";
import { announce, showError } from "../shell/notices.js";
import { formatHash, replaceHash, setTitle } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { createSection } from "./sections.js";

const LATEST_RATING_COUNT = 5;
const PAGE_SIZE = 20;

/**
 * Create the section of the latest ratings.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @param {AbortSignal} signal Cancels its requests.
 * @returns {import("./index.js").Section} The section.
 */
export function createLatestRatings(client, signal) {
  const list = createElement("ul", { className: "rows ratings" });
  const link = createElement("a", { id: "all-ratings", className: "note", href: "#profile/ratings" });
  const request = new LatestRequest(signal);
  const render = async ({ rating_count: ratingCount }) => {
    link.textContent = `All ${formatCount(ratingCount, "rating")}`;
    link.hidden = ratingCount <= LATEST_RATING_COUNT;
    const ratings = await client.fetchRatings(LATEST_RATING_COUNT, 0, request.start()).catch(showError);
    if (ratings) renderRatings(list, ratings, client);
  };
  return { element: createSection("Latest ratings", list, link), render };
}

/**
 * Build the list of all ratings.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route, whose parameter `page` counts from 1.
 * @param {import("./client.js").ProfileClient} client The profile's client.
 */
export async function mountRatingPages(root, route, client) {
  const list = createElement("ul", { className: "rows ratings" });
  const rangeNote = createNote("");
  const request = new LatestRequest(route.signal);
  let { rating_count: ratingCount } = await client.fetchProfile(route.signal);
  let pageNumber = Number.parseInt(route.parameters.get("page")) || 1;

  const showPage = async (requestedNumber) => {
    const pageCount = Math.max(Math.ceil(ratingCount / PAGE_SIZE), 1);
    const number = Math.min(Math.max(requestedNumber, 1), pageCount);
    const offset = (number - 1) * PAGE_SIZE;
    const ratings = await client.fetchRatings(PAGE_SIZE, offset, request.start());
    pageNumber = number;
    renderRatings(list, ratings, client);
    rangeNote.textContent = `${offset + 1}–${offset + ratings.length} of ${ratingCount.toLocaleString("en")}`;
    // Unlike `disabled`, this lets a button keep the focus.
    newerButton.ariaDisabled = number === 1;
    olderButton.ariaDisabled = number === pageCount;
    pager.hidden = pageCount === 1;
    replaceHash(formatHash(["profile", "ratings"], { page: number > 1 ? number : null }));
  };
  const createPageButton = (iconName, label, step) =>
    createIconButton(
      iconName,
      label,
      createHandler(() => showPage(pageNumber + step).then(() => announce(rangeNote.textContent))),
    );
  const newerButton = createPageButton("back", "Newer ratings", -1);
  const olderButton = createPageButton("forward", "Older ratings", 1);
  const pager = createElement(
    "nav",
    { className: "row pager", ariaLabel: "Pages" },
    newerButton,
    rangeNote,
    olderButton,
  );

  await showPage(pageNumber);
  const handleChange = createHandler(({ detail }) => {
    ratingCount = detail.rating_count;
    return showPage(pageNumber);
  });
  client.addEventListener("change", handleChange, { signal: route.signal });
  setTitle("Ratings");
  const backLink = createElement(
    "a",
    { className: "button quiet back", href: "#profile" },
    createIcon("back"),
    "Profile",
  );
  const header = createElement(
    "div",
    { className: "row space-between ratings-header" },
    createElement("h1", {}, "Ratings"),
    pager,
  );
  root.append(createElement("div", { className: "narrow" }, backLink, header, list));
}

/** Show `ratings` in `list`. Each links to its story, if that is stored, and can be removed through `client`. */
function renderRatings(list, ratings, client) {
  const rows = ratings.map(({ id, value, time, excerpt, story, title }) => {
    const text = title || excerpt;
    const href = story && formatHash(["digest", "story", story]);
    const label = createElement(
      story ? "a" : "span",
      { id: `rating-${id}`, dir: "auto", ...(story && { href }) },
      text,
    );
    const note = createNote(`Rated ${value > 0 ? "up" : "down"} · ${formatDate(time * 1000)}`);
    note.prepend(createIcon(value > 0 ? "thumbUp" : "thumbDown"));
    const removeRating = () => client.editWithUndo({ remove_ratings: [id] }, `Removed the rating of “${text}”`);
    const removeButton = createIconButton("close", `Remove the rating of ${text}`, createAction(removeRating), {
      title: "Remove",
    });
    return createElement("li", {}, createElement("span", {}, label, note), removeButton);
  });
  replaceListItems(list, rows, "None yet.");
}
