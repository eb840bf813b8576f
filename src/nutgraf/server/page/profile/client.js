/** @file The client of the profile API. Every change that removes something offers to undo it. */

import { callApi } from "../shell/api.js";
import { showUndo } from "../shell/notices.js";

/** The client of each profile, by its current name. */
const clientsByName = new Map();

/**
 * Reads and changes one profile. It follows a rename, so that an earlier undo offer stays valid.
 *
 * After each edit, it dispatches a `change` event whose `detail` is the profile.
 */
export class ProfileClient extends EventTarget {
  #name;
  #previousEdit = Promise.resolve();

  /**
   * Get the shared client of a profile.
   *
   * @param {string} name The profile's name.
   * @returns {ProfileClient} The client.
   */
  static forName(name) {
    if (!clientsByName.has(name)) clientsByName.set(name, new ProfileClient(name));
    return clientsByName.get(name);
  }

  /** @param {string} name The profile's name. */
  constructor(name) {
    super();
    this.#name = name;
  }

  /** The profile's current name. */
  get name() {
    return this.#name;
  }

  /**
   * Fetch the profile.
   *
   * @param {AbortSignal} signal Cancels the request.
   * @returns {Promise<object>} The profile.
   */
  fetchProfile(signal) {
    return callApi("GET", this.#formatPath(), null, signal);
  }

  /**
   * Fetch a page of ratings, newest first.
   *
   * @param {number} count The maximum number of ratings.
   * @param {number} offset The number of newer ratings to skip.
   * @param {AbortSignal} signal Cancels the request.
   * @returns {Promise<object[]>} The ratings.
   */
  fetchRatings(count, offset, signal) {
    return callApi("GET", this.#formatPath("/ratings", { latest: count, offset }), null, signal);
  }

  /**
   * Change the profile. Edits are sent one at a time, so that they apply in the order of the calls.
   *
   * @param {object} changes The body of a PATCH request.
   * @returns {Promise<object>} The profile, with the `undo` record of this edit.
   */
  edit(changes) {
    const sendEdit = async () => {
      const profile = await callApi("PATCH", this.#formatPath(), changes);
      if (profile.name !== this.#name) {
        clientsByName.delete(this.#name);
        clientsByName.set((this.#name = profile.name), this);
      }
      this.dispatchEvent(new CustomEvent("change", { detail: profile }));
      return profile;
    };
    return (this.#previousEdit = this.#previousEdit.then(sendEdit, sendEdit));
  }

  /**
   * Change the profile as `edit` does, and offer to undo that.
   *
   * @param {object} changes The body of a PATCH request.
   * @param {string} message What was done, such as "Removed chess."
   * @returns {Promise<void>} Rejects if the request fails.
   */
  async editWithUndo(changes, message) {
    this.offerUndo((await this.edit(changes)).undo, message);
  }

  /**
   * Offer to undo an edit.
   *
   * @param {object} undo The `undo` record that `edit` returned.
   * @param {string} message What was done.
   */
  offerUndo(undo, message) {
    showUndo(message, () => this.edit({ undo }));
  }

  /** Return the profile's API path. The name is in the query, because a path cannot hold one such as "..". */
  #formatPath(suffix = "", parameters = {}) {
    return `profiles/-${suffix}?${new URLSearchParams({ profile: this.#name, ...parameters })}`;
  }
}
