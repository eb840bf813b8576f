/** @file The Muted section: the new stories that each mute hides, and why. */

import { ProfileClient } from "../profile/client.js";
import { createAction, createHandler, LatestRequest } from "../shell/actions.js";
import { createElement, createEmptyState, createNote, replaceContent } from "../shell/dom.js";
import { getProfileName } from "../shell/profiles.js";
import { setTitle } from "../shell/router.js";
import { formatCount } from "../shell/text.js";
import { createByline, createStoryLink } from "./card.js";
import { fetchDigest } from "./client.js";
import { setReadingOrder } from "./story.js";

/**
 * Build the section.
 *
 * @param {HTMLElement} container The empty container.
 * @param {import("../shell/router.js").Route} route The route.
 * @param {import("./navigation.js").SectionNavigation} navigation The view's navigation.
 */
export async function mountMuted(container, route, navigation) {
  const client = getProfileName() && ProfileClient.forName(getProfileName());
  const groupList = createElement("div");
  const request = new LatestRequest(route.signal);
  const showStories = async () => {
    const { muted: counts, muted_stories: stories } = await fetchDigest({ list_muted: true }, request.start());
    const groups = Object.keys(counts).map((name) => [
      name,
      stories.filter(({ reasons }) => reasons.some((reason) => reason.name === name)),
    ]);
    const emptyState = createEmptyState(
      createElement("p", {}, "No new story is muted."),
      createElement("a", { className: "button", href: "#profile" }, "Choose what to mute"),
    );
    replaceContent(
      groupList,
      groups.length ? groups.map((group, index) => createMuteGroup(client, ...group, index)) : emptyState,
    );
    setReadingOrder(groups.flatMap(([, groupStories]) => groupStories));
  };
  setTitle("Muted stories");
  const note = createElement("p", { className: "note" }, "New stories that your mutes keep out of the digest.");
  container.append(
    createElement("div", { className: "section-header" }, createElement("h1", {}, "Muted stories"), note),
    groupList,
  );
  await Promise.all([showStories(), navigation.loadCounts(), navigation.loadFeeds()]);
  client?.addEventListener("change", createHandler(showStories), { signal: route.signal });
}

/** Return the section of the `stories` that the mute `name` hides. `groupIndex` makes the ids of its links unique. */
function createMuteGroup(client, name, stories, groupIndex) {
  const unmute = () => client.editWithUndo({ remove: { mute: [name] } }, `Unmuted ${name}.`);
  const rows = stories.map((story) => {
    const title = createElement("h3", { dir: "auto" }, createStoryLink(story, `muted-${groupIndex}-${story.id}`));
    const evidence = formatEvidence(story.reasons.find((reason) => reason.name === name));
    return createElement(
      "li",
      {},
      createElement("div", {}, createByline([story.feed], story.published), title, createNote(evidence)),
    );
  });
  const header = createElement(
    "div",
    { className: "row space-between" },
    createElement(
      "h2",
      { className: "label" },
      createElement("bdi", {}, name),
      ` · ${formatCount(stories.length, "story", "stories")}`,
    ),
    createElement(
      "button",
      { className: "quiet", ariaLabel: `Unmute ${name}`, onclick: createAction(unmute) },
      "Unmute",
    ),
  );
  return createElement(
    "section",
    { className: "mute-group" },
    header,
    createElement("ul", { className: "rows" }, rows),
  );
}

/** Return why a story matches a mute: its `label`, or else its `topic` and its `words`. */
function formatEvidence({ label, topic, words }) {
  if (label) return `Filed under “${label}”`;
  return [topic && `About ${topic}`, words.length && `Mentions ${words.join(", ")}`].filter(Boolean).join(" · ");
}
