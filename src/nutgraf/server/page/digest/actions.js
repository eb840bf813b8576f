/** @file The buttons of a story: its two thumbs, Save and Read. */

import { createHandler } from "../shell/actions.js";
import { callApi } from "../shell/api.js";
import { createElement, createIconButton } from "../shell/dom.js";
import { UserError } from "../shell/errors.js";
import { getProfileName } from "../shell/profiles.js";
import { formatStoriesPath } from "./client.js";

/** The buttons. One is pressed if its `field` of the story's state has its `value`. */
const TOGGLES = [
  { icon: "thumbUp", label: "More like this", field: "rating", value: 1 },
  { icon: "thumbDown", label: "Less like this", field: "rating", value: -1 },
  { icon: "bookmark", label: "Save", field: "saved", value: true },
  { icon: "check", label: "Mark as read", field: "read", value: true },
];

/**
 * Create the toggle buttons of a story. One changes at once, and changes back if its request fails.
 *
 * The buttons are updated in place, so that they keep the focus.
 *
 * @param {object} story The story. Its `rating`, `saved` and `read` follow the server's.
 * @param {string} idPrefix Makes the buttons' ids unique.
 * @param {(field: string) => any} [handleChange] Called after the server has changed that field.
 * @returns {HTMLElement} A group of buttons.
 */
export function createStoryActions(story, idPrefix, handleChange = () => {}) {
  const storyPath = formatStoriesPath([story.id]);
  const ratingPath = formatStoriesPath([story.id, "rating"]);
  /** The `field` and the `value` of each change that the server has not answered, oldest first. */
  const pendingChanges = [];
  let previousRequest = Promise.resolve();

  const getValue = (field) => {
    const change = pendingChanges.findLast((change) => change.field === field);
    return change ? change.value : field === "rating" ? story.rating?.value : story[field];
  };
  const renderButtons = () =>
    TOGGLES.forEach(({ field, value }, index) => (buttons[index].ariaPressed = getValue(field) === value));
  const sendChange = ({ field, value }) => {
    if (field !== "rating") return callApi("PATCH", storyPath, { [field]: value });
    return value ? callApi("PUT", ratingPath, { value }) : callApi("DELETE", ratingPath);
  };
  const toggleField = async ({ field, value }) => {
    if (field === "rating" && !getProfileName())
      throw new UserError("Ratings are kept in a profile. Create or select one under Profile.");
    const change = { field, value: getValue(field) !== value && value };
    pendingChanges.push(change);
    renderButtons();
    try {
      // One request at a time: with two thumbs in flight, the server could apply the earlier one last.
      const { rating, saved, read } = await (previousRequest = previousRequest
        .catch(() => {})
        .then(() => sendChange(change)));
      Object.assign(story, { rating, saved, read });
    } finally {
      pendingChanges.shift();
      renderButtons();
    }
    await handleChange(field);
  };

  const buttons = TOGGLES.map((toggle) => {
    const handleClick = createHandler((event) => event.detail > 1 || toggleField(toggle)); // A double click toggles once.
    return createIconButton(toggle.icon, toggle.label, handleClick, { id: `${idPrefix}-${toggle.icon}` });
  });
  renderButtons();
  return createElement("div", { className: "story-actions", role: "group", ariaLabel: story.title }, buttons);
}
