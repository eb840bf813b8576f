/** @file The lists of a profile: what the user entered, and what the ratings have taught. */

import { createAction, createHandler } from "../shell/actions.js";
import { createElement, createIconButton, createNote, replaceListItems } from "../shell/dom.js";
import { UserError } from "../shell/errors.js";
import { announce } from "../shell/notices.js";
import { formatCount } from "../shell/text.js";
import { createSection, toggleSection } from "./sections.js";

const WEIGHT_STEP = 0.1;
const DEFAULT_MAX_WEIGHT = 3;
const ORIGIN_LABELS = new Map([
  ["bio", "from your bio"],
  ["earlier bio", "from an earlier bio"],
  ["liked documents", "from documents that you liked"],
]);
const weightFormat = new Intl.NumberFormat("en", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 3,
  notation: "compact",
});
const signedWeightFormat = new Intl.NumberFormat("en", { minimumFractionDigits: 2, signDisplay: "exceptZero" });

/**
 * Create the sections of the interests, the mutes, and the preferred sections and categories.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @returns {import("./index.js").Section[]} The sections.
 */
export function createEntrySections(client) {
  const interestForm = createEntryForm(client, "interests", "New interests", "Add", "jazz, solar power");
  const muteForm = createEntryForm(client, "mute", "Subjects to mute", "Mute", "golf, celebrity gossip");
  const muteList = createElement("ul", { className: "chips" });
  const reviewLink = createElement("a", { className: "note", href: "#digest/muted" }, "Review the muted stories");
  const renderMutes = ({ mute }) => {
    replaceListItems(
      muteList,
      mute.map(({ name }) => createEntryChip(client, "mute", name, "Unmute", "Unmuted")),
      "Nothing is muted.",
    );
    reviewLink.hidden = !mute.length;
  };
  return [
    createWeightedSection(client, "interests", "Interests", interestForm),
    { element: createSection("Muted", muteList, muteForm, reviewLink), render: renderMutes },
    createWeightedSection(client, "sections", "Preferred sections"),
    createWeightedSection(client, "categories", "Preferred categories"),
  ];
}

/**
 * Create the sections of the learned words and labels, and of the words that are never learned.
 *
 * @param {import("./client.js").ProfileClient} client The profile's client.
 * @returns {import("./index.js").Section[]} The sections.
 */
export function createLearnedSections(client) {
  const learnedList = createElement("ul", { className: "chips" });
  const renderLearned = ({ learnt, learnt_labels: labels }) => {
    const chips = [
      ...learnt.map(({ word, weight, ratings }) =>
        createLearnedChip(client, word, weight, `From ${formatCount(ratings.length, "rating")}`),
      ),
      ...labels.map(({ kind, name, weight }) =>
        createLearnedChip(client, name, weight, `The ${kind} of rated stories`, `${kind} `),
      ),
    ];
    replaceListItems(learnedList, chips, "Nothing yet. Give stories in the digest a thumb up or down.");
  };
  const ignoredList = createElement("ul", { className: "chips" });
  const ignoredSection = createSection("Never learnt", ignoredList);
  const renderIgnored = ({ ignored }) => {
    toggleSection(ignoredSection, ignored.length > 0);
    replaceListItems(
      ignoredList,
      ignored.map(({ name }) => createEntryChip(client, "ignored", name, "Allow", "Allowed")),
    );
  };
  return [
    { element: createSection("Learnt from your ratings", learnedList), render: renderLearned },
    { element: ignoredSection, render: renderIgnored },
  ];
}

/** Return the section of the weighted list `entryType`. Without a `form` that adds to it, an empty one is hidden. */
function createWeightedSection(client, entryType, heading, form) {
  const list = createElement("ul", { className: "rows" });
  const element = createSection(heading, list, form);
  let rows = new Map();
  const render = ({ [entryType]: entries }) => {
    toggleSection(element, Boolean(form || entries.length));
    const previousNames = [...rows.keys()];
    rows = new Map(entries.map(({ name }) => [name, rows.get(name) ?? createWeightedRow(client, entryType, name)]));
    const maxWeight = Math.max(DEFAULT_MAX_WEIGHT, ...entries.map(({ weight }) => weight));
    for (const entry of entries) rows.get(entry.name).render(entry, maxWeight);
    // Inserting a slider again would end a drag.
    if (entries.length && String(previousNames) === String([...rows.keys()])) return;
    replaceListItems(
      list,
      [...rows.values()].map((row) => row.element),
      "None yet. Add a subject that you follow.",
    );
  };
  return { element, render };
}

/** Return the `element` of the entry `name` in the list `entryType`, and the `render` function that updates it. */
function createWeightedRow(client, entryType, name) {
  const originNote = createNote("");
  const weightLabel = createElement("span", { className: "weight" });
  const slider = createElement("input", {
    type: "range",
    min: WEIGHT_STEP,
    step: WEIGHT_STEP,
    ariaLabel: `Weight of ${name}`,
  });
  let savedWeight;
  let pendingSaveCount = 0;
  let isDragging = false;
  const showWeight = (weight) => {
    slider.value = weight;
    slider.ariaValueText = weightLabel.textContent = weightFormat.format(weight);
  };
  slider.oninput = () => {
    isDragging = true;
    showWeight(slider.valueAsNumber);
  };
  slider.onblur = () => (isDragging = false); // A drag that ends where it began fires no change event.
  slider.onchange = createHandler(async () => {
    isDragging = false;
    pendingSaveCount++;
    await client.edit({ [entryType]: { [name]: slider.valueAsNumber } }).finally(() => {
      if (!--pendingSaveCount && !isDragging) showWeight(savedWeight); // This reverts a weight that was not saved.
    });
  });
  const render = ({ weight, origin }, maxWeight) => {
    savedWeight = weight;
    originNote.textContent = ORIGIN_LABELS.get(origin) ?? "";
    slider.max = Math.max(Number(slider.max), maxWeight);
    if (!pendingSaveCount && !isDragging) showWeight(weight);
  };
  const label = createElement("span", {}, createElement("bdi", {}, name), originNote);
  const removeButton = createRemoveButton(client, entryType, name, "Remove", "Removed");
  return { element: createElement("li", {}, label, slider, weightLabel, removeButton), render };
}

/** Return the form that adds to the list `entryType`, with its field's `label` and `placeholder` and its button's `verb`. */
function createEntryForm(client, entryType, label, verb, placeholder) {
  const field = createElement("input", {
    required: true,
    ariaLabel: label,
    placeholder,
    autocomplete: "off",
    dir: "auto",
  });
  const addEntries = async () => {
    const text = field.value;
    const { undo } = await client.edit({ [entryType]: text });
    if (!undo.entries.length && !undo.added_entries.length)
      throw new UserError("That is already listed, or has no words.");
    if (field.value === text) field.value = "";
    // An interest and a mute replace each other, and adding an existing entry sets its weight.
    const replacedNames = undo.entries.map(({ name }) => name).join(", ");
    if (replacedNames) client.offerUndo(undo, `That replaced your earlier setting for ${replacedNames}.`);
    else announce(`Added ${formatCount(undo.added_entries.length, "subject")}.`);
  };
  return createElement(
    "form",
    { className: "row", onsubmit: createAction(addEntries) },
    field,
    createElement("button", {}, verb),
  );
}

/** Return the button that removes `name` from the list `entryType`. `verb` labels it, and `pastVerb` its undo offer. */
function createRemoveButton(client, entryType, name, verb, pastVerb) {
  const removeEntry = () => client.editWithUndo({ remove: { [entryType]: [name] } }, `${pastVerb} ${name}.`);
  return createIconButton("close", `${verb} ${name}`, createAction(removeEntry));
}

/** Return the chip of an entry without a weight. The parameters are those of `createRemoveButton`. */
function createEntryChip(client, entryType, name, verb, pastVerb) {
  return createElement(
    "li",
    {},
    createElement("bdi", {}, name),
    createRemoveButton(client, entryType, name, verb, pastVerb),
  );
}

/** Return the chip of the learned `name` with its signed `weight`, the tooltip `title` and an optional `prefix`. */
function createLearnedChip(client, name, weight, title, prefix = "") {
  const ignoreName = () => client.editWithUndo({ ignored: [name] }, `${name} will not be learnt from ratings.`);
  return createElement(
    "li",
    { className: weight > 0 ? "liked" : "disliked", title },
    createElement("span", {}, prefix, createElement("bdi", {}, name), " "),
    createElement("span", { className: "weight" }, signedWeightFormat.format(weight).replace("-", "−")),
    createIconButton("close", `Never learn ${name}`, createAction(ignoreName)),
  );
}
