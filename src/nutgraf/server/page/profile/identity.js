/** @file The name and the bio of a profile, each of which is edited in place. */

import { createAction } from "../shell/actions.js";
import { createElement, createIcon } from "../shell/dom.js";
import { announce } from "../shell/notices.js";
import { getProfileName, loadProfileNames } from "../shell/profiles.js";
import { remountView } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { createSection } from "./sections.js";

const MAX_NAME_LENGTH = 100;
const BIO_PLACEHOLDER = "Nurse in Leeds. Marathon nut, coffee addict. No celebrity gossip.";

/**
 * Create the input for a profile's name.
 *
 * @param {string} [value] The initial name.
 * @returns {HTMLInputElement} The input.
 */
export function createNameField(value = "") {
  return createElement("input", {
    value,
    required: true,
    maxLength: MAX_NAME_LENGTH,
    autocomplete: "off",
    dir: "auto",
  });
}

/**
 * Create the input for a bio.
 *
 * @returns {HTMLTextAreaElement} The input.
 */
export function createBioField() {
  return createElement("textarea", { rows: 4, dir: "auto", placeholder: BIO_PLACEHOLDER });
}

/**
 * Create the view's heading, with the form that renames the profile.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @param {AbortSignal} signal Aborted when the user leaves.
 * @returns {import("./index.js").Section} The section.
 */
export function createNameHeading(client, signal) {
  const heading = createElement("h1", { dir: "auto" });
  const renameProfile = async (name) => {
    const previousName = client.name;
    await client.edit({ name });
    // During the request, the user may have selected another profile, or opened a view under the previous name.
    const isSelected = [previousName, null].includes(getProfileName());
    await loadProfileNames(isSelected ? client.name : undefined);
    if (isSelected && signal.aborted) await remountView();
    announce(`Renamed to ${client.name}.`);
  };
  const { button, form } = createEditor(createNameField(), "Name", "Rename", () => heading.textContent, renameProfile);
  return {
    element: createElement(
      "div",
      { className: "profile-heading" },
      createElement("div", { className: "row" }, heading, button),
      form,
    ),
    render: ({ name }) => (heading.textContent = name),
  };
}

/**
 * Create the section that shows and edits the bio.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @returns {import("./index.js").Section} The section.
 */
export function createBioSection(client) {
  let savedBio = "";
  const paragraph = createElement("p", { dir: "auto" });
  const saveBio = async (bio) => {
    const { undo } = await client.edit({ bio });
    const counts = `${formatCount(undo.added_entries.length, "subject")} added, ${undo.entries.length} removed`;
    client.offerUndo(undo, `Bio saved: ${counts}.`);
  };
  const { button, form } = createEditor(createBioField(), "Bio", "Edit bio", () => savedBio, saveBio);
  const render = ({ bio }) => {
    savedBio = bio ?? "";
    paragraph.textContent = bio ?? "None yet. Describe what you like and dislike, and the lists below follow.";
    paragraph.className = bio ? "bio" : "placeholder";
  };
  return {
    element: createSection("About you", createElement("div", { className: "bio-row" }, paragraph, button), form),
    render,
  };
}

/**
 * Return a `button` with `buttonLabel`, and the hidden `form` that it opens, which holds `field` with `fieldLabel`.
 * The field starts with `getValue()`, and a changed value is passed to `saveValue`.
 */
function createEditor(field, fieldLabel, buttonLabel, getValue, saveValue) {
  const toggleForm = (isOpen) => {
    const hadFocus = form.contains(document.activeElement);
    form.hidden = !isOpen;
    button.hidden = isOpen;
    if (isOpen) field.value = getValue();
    if (isOpen || hadFocus) (isOpen ? field : button).focus();
  };
  const submitForm = async () => {
    if (field.value !== getValue()) await saveValue(field.value);
    toggleForm(false);
  };
  const button = createElement(
    "button",
    { className: "quiet", onclick: () => toggleForm(true) },
    createIcon("edit"),
    buttonLabel,
  );
  const form = createElement(
    "form",
    { className: "editor", hidden: true, onsubmit: createAction(submitForm) },
    createElement("label", {}, fieldLabel, field),
    createElement(
      "div",
      { className: "row" },
      createElement("button", { className: "primary" }, "Save"),
      createElement("button", { type: "button", onclick: () => toggleForm(false) }, "Cancel"),
    ),
  );
  form.onkeydown = (event) => {
    if (event.key === "Escape" && !event.isComposing) toggleForm(false);
  };
  return { button, form };
}
