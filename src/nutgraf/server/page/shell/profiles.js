/** @file The profile selector in the header. Selecting a profile mounts the view again. */

import { callApi } from "./api.js";
import { getElement } from "./dom.js";
import { remountView } from "./router.js";

const PROFILE_STORAGE_KEY = "reader"; // The first release stored the selection under this key.

const profileSelect = getElement("profile-select");

/**
 * Get the selected profile's name.
 *
 * @returns {string | null} The name, or null if no profile is selected.
 */
export function getProfileName() {
  return profileSelect.value || null;
}

/**
 * Fill the selector with the saved profiles, and select one. The router calls this before each mount.
 *
 * @param {string} [preferredName] The profile to select, or "" for none; by default, the stored selection. If it
 *   no longer exists and there are several others, none is selected, because they may be other people's.
 * @returns {Promise<string[]>} The names of all profiles. Rejects if the request fails.
 */
export async function loadProfileNames(preferredName) {
  if (preferredName !== undefined) storeSelection(preferredName);
  const names = await callApi("GET", "profiles");
  // This is read after the request, during which it may have changed.
  const storedName = sessionStorage.getItem(PROFILE_STORAGE_KEY) ?? localStorage.getItem(PROFILE_STORAGE_KEY);
  const isMissing = storedName && !names.includes(storedName);
  const name = storedName === null || (isMissing && names.length === 1) ? names[0] : storedName;
  profileSelect.replaceChildren(...names.map((name) => new Option(name, name)), new Option("(no profile)", ""));
  profileSelect.value = names.includes(name) ? name : "";
  getElement("profile-select-label").hidden = !names.length;
  if (name !== undefined) sessionStorage.setItem(PROFILE_STORAGE_KEY, name);
  return names;
}

/** Store the selection `name` for this tab, and as the initial one of new tabs. Other open tabs keep theirs. */
function storeSelection(name) {
  for (const storage of [sessionStorage, localStorage]) storage.setItem(PROFILE_STORAGE_KEY, name);
}

profileSelect.onchange = () => {
  storeSelection(profileSelect.value);
  remountView();
};
