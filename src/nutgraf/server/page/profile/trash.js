/** @file Deleting a profile, and restoring or erasing a deleted one. */

import { formatDate } from "../digest/dates.js";
import { createAction } from "../shell/actions.js";
import { callApi } from "../shell/api.js";
import { createElement, createNote } from "../shell/dom.js";
import { showUndo } from "../shell/notices.js";
import { loadProfileNames } from "../shell/profiles.js";
import { navigate, remountView } from "../shell/router.js";
import { createSection } from "./sections.js";

/**
 * Create the button that moves a profile to the trash.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @returns {HTMLElement} A `button` element.
 */
export function createDeleteButton(client) {
  const deleteProfile = async () => {
    const { name } = client;
    const { id } = await callApi("POST", "deleted-profiles", { name });
    showUndo(`Deleted the profile ${name}.`, () => restoreProfile(id));
    await showSelectedProfile();
  };
  return createElement("button", { onclick: createAction(deleteProfile) }, "Delete this profile");
}

/**
 * Create the list of deleted profiles.
 *
 * @param {AbortSignal} signal Cancels the request.
 * @returns {Promise<HTMLElement>} A section, which is hidden if the trash is empty.
 */
export async function createTrashSection(signal) {
  const records = await callApi("GET", "deleted-profiles", null, signal);
  const section = createSection(
    "Recently deleted",
    createElement("p", { className: "note" }, "A deleted profile keeps its ratings and stories for 7 days."),
    createElement("ul", { className: "rows" }, records.map(createTrashRow)),
  );
  return Object.assign(section, { className: "trash", hidden: !records.length });
}

/** Return the list item of a deleted profile. */
function createTrashRow({ id, name, time }) {
  const eraseProfile = async () => {
    if (!confirm(`Erase ${name} with its ratings and stories? This cannot be undone.`)) return;
    await callApi("DELETE", `deleted-profiles/${id}`);
    await showSelectedProfile();
  };
  return createElement(
    "li",
    {},
    createElement("span", {}, createElement("bdi", {}, name), createNote(`Deleted ${formatDate(time * 1000)}`)),
    createElement(
      "button",
      { ariaLabel: `Restore ${name}`, onclick: createAction(() => restoreProfile(id)) },
      "Restore",
    ),
    createElement(
      "button",
      { className: "quiet", ariaLabel: `Erase ${name}`, onclick: createAction(eraseProfile) },
      "Erase",
    ),
  );
}

/** Restore the deleted profile `id`, and select it. */
async function restoreProfile(id) {
  const { name } = await callApi("POST", `deleted-profiles/${id}/restore`);
  await loadProfileNames(name);
  await showSelectedProfile();
}

/** Mount the current view again. The Profile view starts at its top, where the profile's name is. */
function showSelectedProfile() {
  return location.hash.startsWith("#profile") ? navigate("#profile", { replace: true }) : remountView();
}
