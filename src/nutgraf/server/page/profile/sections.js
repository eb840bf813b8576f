/** @file The frame that the sections of the Profile view share. */

import { createElement, focusElement } from "../shell/dom.js";

/**
 * Create a section with a heading.
 *
 * @param {string} heading The heading.
 * @param {...any} children The content.
 * @returns {HTMLElement} A `section` element.
 */
export function createSection(heading, ...children) {
  return createElement(
    "section",
    { ariaLabel: heading },
    createElement("h2", { className: "label" }, heading),
    children,
  );
}

/**
 * Show or hide a section. If a hidden one has the focus, the nearest earlier section's heading gets it.
 *
 * @param {HTMLElement} section The section.
 * @param {boolean} isVisible Whether to show it.
 */
export function toggleSection(section, isVisible) {
  if (!isVisible && section.contains(document.activeElement)) {
    const headings = [...document.querySelectorAll("main :is(h1, h2)")].filter((heading) => heading.checkVisibility());
    focusElement(headings[headings.indexOf(section.firstElementChild) - 1], { preventScroll: true });
  }
  section.hidden = !isVisible;
}
