/** @file The Digest view: `#digest`, its other sections such as `#digest/saved`, and `#digest/story/ID`. */

import { createElement } from "../shell/dom.js";
import { mountArchive } from "./archive.js";
import { mountFeeds } from "./feeds.js";
import { mountMuted } from "./muted.js";
import { SectionNavigation } from "./navigation.js";
import { mountStory } from "./story.js";
import { mountToday } from "./today.js";

/** The label and the mount function of each section, by its segment of the route. */
const SECTIONS = new Map([
  ["", { label: "Today", mountSection: mountToday }],
  ["unread", { label: "Unread", mountSection: mountArchive }],
  ["saved", { label: "Saved", mountSection: mountArchive }],
  ["earlier", { label: "Earlier", mountSection: mountArchive }],
  ["muted", { label: "Muted", mountSection: mountMuted }],
  ["feeds", { label: "Feeds", mountSection: mountFeeds }],
]);

/**
 * Build the view.
 *
 * @param {HTMLElement} root The empty container.
 * @param {import("../shell/router.js").Route} route The route.
 */
export async function mount(root, route) {
  const [segment = "", storyId] = route.segments;
  if (segment === "story" && storyId) return mountStory(root, route);
  const sectionName = SECTIONS.has(segment) ? segment : "";
  const navigation = new SectionNavigation(SECTIONS, sectionName, route.signal);
  const content = createElement("div", { className: "digest-content" });
  root.append(createElement("div", { className: "digest-layout" }, navigation.element, content));
  await SECTIONS.get(sectionName).mountSection(content, route, navigation);
}
