/**
 * @file The router: mounts the view that the URL fragment names, as in `#digest/story/12?day=2027-01-09`.
 *
 * A view's `index.js` exports `mount(root, route)`, which builds its DOM in the empty element `root`. Every
 * navigation mounts anew. When `mount` resolves, the router focuses the view's `h1` or, after Back, Forward and
 * Reload, restores the scroll position and the focus (by element id). A view that scrolls by itself resolves to
 * `{ hasOwnScroll: true }`.
 */

import { createElement, createEmptyState, focusElement, getElement } from "./dom.js";
import { ConnectionError, describeError, isAbortError } from "./errors.js";
import { clearError } from "./notices.js";

/**
 * @typedef {object} Route
 * @property {string} viewName The first segment of the fragment.
 * @property {string[]} segments The other segments, decoded.
 * @property {URLSearchParams} parameters The part after `?`.
 * @property {AbortSignal} signal Aborted on the next navigation. Pass it to read requests and global listeners.
 */

/** @type {Record<string, string>} */
let viewTitles = {};
let prepareView = async () => {};
let routeController = new AbortController();
/** The id of the mounted history entry, or null while a view is mounting. */
let mountedEntryId = null;
/** Browsers remember a failed import, so only a reload can retry it. */
let hasFailedImport = false;

/**
 * Mount the current view, and follow the URL from now on.
 *
 * @param {Record<string, string>} titles The title of each view, by its name. The first is the default view.
 * @param {() => Promise<void>} prepare Awaited before each mount.
 */
export function startRouter(titles, prepare) {
  viewTitles = titles;
  prepareView = prepare;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", remountView);
  addEventListener("pagehide", savePosition);
  getElement("skip-link").onclick = (event) => {
    event.preventDefault(); // The fragment holds the route.
    getElement("main").focus();
  };
  mountView({ movesFocus: false });
}

/**
 * Build the fragment of a route, for `href`, `navigate` and `replaceHash`.
 *
 * @param {(string | number)[]} segments The view's name, followed by its own segments.
 * @param {Record<string, any>} [parameters] Values that are null, undefined or "" are omitted.
 * @returns {string} The fragment, with its `#`.
 */
export function formatHash(segments, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));
  return `#${segments.map(encodeURIComponent).join("/")}${query.size ? `?${query}` : ""}`;
}

/**
 * Go to a route. A plain link does the same.
 *
 * @param {string} hash The result of `formatHash`.
 * @param {{replace?: boolean}} [options] With `replace`, the route takes over the current history entry.
 * @returns {Promise<void>} Resolves when the view is mounted, and never rejects.
 */
export function navigate(hash, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  return remountView();
}

/**
 * Record state that the view already shows, such as a search text, in the URL. Nothing is mounted.
 *
 * @param {string} hash The result of `formatHash`.
 */
export function replaceHash(hash) {
  history.replaceState(history.state, "", hash);
}

/**
 * Mount the route in the URL again, keeping the scroll position and the focus.
 *
 * @returns {Promise<void>} Resolves when the view is mounted, and never rejects.
 */
export function remountView() {
  return mountView({ movesFocus: true });
}

/**
 * Set the title of the tab and the history entry.
 *
 * @param {string} title The title, without the product's name.
 */
export function setTitle(title) {
  document.title = `${title} · nutgraf`;
}

/** Replace the mounted view with that of the URL. `movesFocus` is false for the page's first view. */
async function mountView({ movesFocus }) {
  savePosition();
  mountedEntryId = null;
  routeController.abort();
  routeController = new AbortController();
  const route = { ...parseHash(location.hash), signal: routeController.signal };
  if (!history.state?.entryId) history.replaceState({ entryId: `${Date.now()}-${Math.random()}` }, "");

  const root = createElement("div", { id: `${route.viewName}-view` });
  getElement("main").replaceChildren(root);
  clearError();
  setTitle(viewTitles[route.viewName]);
  for (const link of getElement("view-links").children) {
    link.ariaCurrent = link.hash === `#${route.viewName}` ? "page" : null;
  }
  let mountResult;
  try {
    const [view] = await Promise.all([importView(route.viewName), loadStyles(route.viewName), prepareView()]);
    route.signal.throwIfAborted();
    mountResult = await view.mount(root, route);
  } catch (error) {
    if (!isAbortError(error)) root.replaceChildren(...createFailureNodes(route.viewName, error));
  }
  if (route.signal.aborted) return;
  mountedEntryId = history.state?.entryId;
  restorePosition(root, movesFocus, mountResult?.hasOwnScroll);
}

/** Return the `viewName`, `segments` and `parameters` of `hash`. An unknown view is the default one. */
function parseHash(hash) {
  const [, path, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  // Unlike decodeURIComponent, URLSearchParams accepts a malformed escape.
  const decodeSegment = (segment) => new URLSearchParams(`s=${segment.replace(/[&+]/g, encodeURIComponent)}`).get("s");
  const [viewName, ...segments] = path.split("/").filter(Boolean).map(decodeSegment);
  const parameters = new URLSearchParams(query);
  if (Object.hasOwn(viewTitles, viewName)) return { viewName, segments, parameters };
  return { viewName: Object.keys(viewTitles)[0], segments: [], parameters };
}

/** Return the module of the view `viewName`. */
function importView(viewName) {
  return import(`../${viewName}/index.js`).catch((error) => {
    if (!(error instanceof TypeError)) throw error; // That is the type of a failed download.
    hasFailedImport = true;
    throw new ConnectionError();
  });
}

/** Add the style sheet of the view `viewName` unless it is present, and resolve when it has loaded or failed. */
async function loadStyles(viewName) {
  if (getElement(`${viewName}-styles`)?.sheet) return;
  getElement(`${viewName}-styles`)?.remove();
  const link = createElement("link", { id: `${viewName}-styles`, rel: "stylesheet", href: `${viewName}/style.css` });
  document.head.append(link);
  await new Promise((resolve) => (link.onload = link.onerror = resolve));
}

/** Return the content that replaces the view `viewName` after its `mount` threw `error`. */
function createFailureNodes(viewName, error) {
  const retryButton = createElement(
    "button",
    { onclick: () => (hasFailedImport ? location.reload() : remountView()) },
    "Try again",
  );
  const message = createElement("p", { role: "alert" }, describeError(error));
  return [createElement("h1", {}, viewTitles[viewName]), createEmptyState(message, retryButton)];
}

/** Store the scroll position and the focus of the mounted history entry, for this tab. */
function savePosition() {
  if (!mountedEntryId) return;
  sessionStorage.setItem(
    `position:${mountedEntryId}`,
    JSON.stringify({ top: scrollY, focusedId: document.activeElement?.id }),
  );
}

/** Apply the stored position of the history entry. If `movesFocus`, focus something unless the view in `root` did. */
function restorePosition(root, movesFocus, hasOwnScroll) {
  const { top = 0, focusedId } = JSON.parse(sessionStorage.getItem(`position:${mountedEntryId}`)) ?? {};
  if (!hasOwnScroll && (top || !root.contains(document.activeElement))) scrollTo(0, top);
  if (!movesFocus || root.contains(document.activeElement)) return;
  const previousElement = focusedId ? getElement(focusedId) : null;
  const canRestore = previousElement && !previousElement.closest("#view-links");
  focusElement(canRestore ? previousElement : (root.querySelector("h1") ?? getElement("main")), {
    preventScroll: true,
  });
}
