/** @file The requests of the Digest view, for the selected profile, and the shared download of the feeds. */

import { callApi } from "../shell/api.js";
import { getProfileName } from "../shell/profiles.js";
import { getDayStart } from "./dates.js";

const REFRESH_INTERVAL_MS = 15 * 60 * 1000;
const POLL_INTERVAL_MS = 1000;
const MINUTES_STORAGE_KEY = "digestMinutes";
const DEFAULT_MINUTES = 5;

/** The choices of reading time. */
export const MINUTE_OPTIONS = [2, 5, 10, 20, 60];

/** The latest download: its `profileName`, its `promise`, and its `endTime`, which is null while it runs. */
let latestRefresh = null;

/**
 * Build the path of a route under `stories`, for the selected profile.
 *
 * @param {string[]} segments The segments after `stories`.
 * @param {Record<string, any>} [parameters] The query. Values that are null, undefined or "" are omitted.
 * @returns {string} The path, for `callApi`.
 */
export function formatStoriesPath(segments, parameters = {}) {
  const entries = Object.entries({ profile: getProfileName(), ...parameters }).filter(
    ([, value]) => (value ?? "") !== "",
  );
  return `${["stories", ...segments].map(encodeURIComponent).join("/")}?${new URLSearchParams(entries)}`;
}

/**
 * Get the reading time that the user last chose.
 *
 * @returns {number} One of `MINUTE_OPTIONS`.
 */
export function loadMinutes() {
  return (
    MINUTE_OPTIONS.find((minutes) => String(minutes) === localStorage.getItem(MINUTES_STORAGE_KEY)) ?? DEFAULT_MINUTES
  );
}

/**
 * Store the reading time for later visits.
 *
 * @param {number} minutes One of `MINUTE_OPTIONS`.
 */
export function saveMinutes(minutes) {
  localStorage.setItem(MINUTES_STORAGE_KEY, minutes);
}

/**
 * Request today's digest. By default it comes from the cached feeds, and records nothing.
 *
 * @param {object} options Fields of the request body.
 * @param {AbortSignal} [signal] Cancels the request.
 * @returns {Promise<object>} The digest.
 */
export function fetchDigest(options, signal) {
  // Stories first shown since midnight are repeated, so that reloading the page does not lose them.
  const defaults = { profile: getProfileName(), minutes: loadMinutes(), repeat_since: getDayStart() / 1000 };
  return callApi("POST", "digest", { ...defaults, refresh: false, mark_shown: false, ...options }, signal);
}

/**
 * Test whether a view should call `refreshFeeds`.
 *
 * @returns {boolean} True unless a download for the selected profile ended recently.
 */
export function isRefreshDue() {
  if (!latestRefresh?.endTime || latestRefresh.profileName !== getProfileName()) return true;
  return Date.now() - latestRefresh.endTime > REFRESH_INTERVAL_MS;
}

/** Make the next `refreshFeeds` start a new download, because the subscriptions have changed. */
export function invalidateRefresh() {
  latestRefresh = null;
}

/**
 * Download the feeds, or join the running download. It continues after a navigation.
 *
 * @param {(feeds: object[]) => any} handleProgress Awaited with all feeds whenever some have arrived early.
 * @param {AbortSignal} signal Stops the progress reports, and makes the result an `AbortError`.
 * @returns {Promise<object[]>} The problems: a `source` and a `cause` for each failed download.
 */
export async function refreshFeeds(handleProgress, signal) {
  if (latestRefresh?.endTime !== null || latestRefresh.profileName !== getProfileName()) startRefresh();
  const { promise } = latestRefresh;
  let previousState = null;
  while (true) {
    const digest = await Promise.race([promise, new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS))]);
    signal.throwIfAborted();
    if (digest) return digest.problems;
    const feeds = await callApi("GET", "feeds", null, signal);
    const state = JSON.stringify(feeds);
    if (state !== previousState) await handleProgress(feeds);
    previousState = state;
  }
}

/** Start a download, and record it in `latestRefresh`. After a failure, another one is due at once. */
function startRefresh() {
  const refresh = { profileName: getProfileName(), promise: fetchDigest({ refresh: true }), endTime: null };
  refresh.promise.then(
    () => (refresh.endTime = Date.now()),
    () => (refresh.endTime = 0),
  );
  latestRefresh = refresh;
}
