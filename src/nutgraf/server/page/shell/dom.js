/**
 * @file The DOM helpers that all views share.
 *
 * Text is inserted only as text nodes: the content security policy forbids parsing strings as HTML.
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const CONTROL_SELECTOR = "a[href], button, input:not([hidden]), select, textarea, summary";

/** The outline of each icon, on a grid of 24 by 24. */
const ICON_PATHS = {
  back: "m14 6-6 6 6 6",
  bookmark: "M7 4h10v16l-5-4-5 4z",
  check: "m5.5 12.5 4.5 4.5 8.5-9.5",
  close: "m7 7 10 10M17 7 7 17",
  copy: "M9 9h10v11H9zM15 9V4H5v11h4",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
  edit: "m5 19 1-4L16 5l3 3L9 18z",
  external: "M11 6H5v13h13v-6M14 4h6v6m0-6-9 9",
  forward: "m10 6 6 6-6 6",
  refresh: "M19 12a7 7 0 1 1-2.5-5.4M17.5 3v4.2h-4.2",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0Zm-1.8 4.7L20 20",
  thumbDown:
    "M16 13V4h4v9zm0 0-4 7.5c-1.8 0-2.7-1.3-2.3-3l.6-3H5.5a1.8 1.8 0 0 1-1.75-2.2l1.5-6.6A2.2 2.2 0 0 1 7.4 4H16",
  thumbUp:
    "M8 11v9H4v-9zm0 0 4-7.5c1.8 0 2.7 1.3 2.3 3l-.6 3h4.8a1.8 1.8 0 0 1 1.75 2.2l-1.5 6.6A2.2 2.2 0 0 1 16.6 20H8",
};

/**
 * Look up an element.
 *
 * @param {string} id The element's id.
 * @returns {HTMLElement | null} The element, or null if there is none.
 */
export function getElement(id) {
  return document.getElementById(id);
}

/**
 * Create an element.
 *
 * @param {string} tagName The HTML tag.
 * @param {object} [properties] The DOM properties to assign. A name with a hyphen sets an attribute.
 * @param {...any} children Nodes, strings or nested arrays of them. Falsy values are skipped.
 * @returns {HTMLElement} The new element.
 */
export function createElement(tagName, properties = {}, ...children) {
  const element = document.createElement(tagName);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/**
 * Create a decorative icon.
 *
 * @param {keyof ICON_PATHS} iconName The icon.
 * @returns {SVGElement} An `svg` element in the colour of the text.
 */
export function createIcon(iconName) {
  const icon = document.createElementNS(SVG_NAMESPACE, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.ariaHidden = "true";
  icon.appendChild(document.createElementNS(SVG_NAMESPACE, "path")).setAttribute("d", ICON_PATHS[iconName]);
  return icon;
}

/**
 * Create a round button that shows only an icon.
 *
 * @param {keyof ICON_PATHS} iconName The icon.
 * @param {string} label The accessible name and the tooltip.
 * @param {(event: Event) => any} onclick The handler, usually from `createAction`.
 * @param {object} [properties] Further properties, such as `id` and `ariaPressed`.
 * @returns {HTMLElement} A `button` element.
 */
export function createIconButton(iconName, label, onclick, properties = {}) {
  const defaults = { type: "button", className: "icon", ariaLabel: label, title: label, onclick };
  return createElement("button", { ...defaults, ...properties }, createIcon(iconName));
}

/**
 * Create a link that opens another site in a new tab.
 *
 * @param {string | null} url The target.
 * @param {...any} children The content.
 * @returns {HTMLElement} An `a` element, or a `span` if `url` is not http(s).
 */
export function createExternalLink(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return createElement("span", {}, children);
  return createElement("a", { href: url, target: "_blank", rel: "noreferrer" }, children);
}

/**
 * Create a line of secondary text.
 *
 * @param {string} text The text.
 * @param {string} [extraClass] An additional CSS class, such as "error".
 * @returns {HTMLElement} A `span` element.
 */
export function createNote(text, extraClass = "") {
  return createElement("span", { className: `note ${extraClass}` }, text);
}

/**
 * Create the box that stands in for missing content.
 *
 * @param {...any} children Why there is nothing, and optionally a link or a button.
 * @returns {HTMLElement} A `div` element.
 */
export function createEmptyState(...children) {
  return createElement("div", { className: "empty" }, children);
}

/**
 * Focus an element, even one that is not a control.
 *
 * @param {HTMLElement} element The element.
 * @param {FocusOptions} [options] As for `focus`.
 */
export function focusElement(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

/**
 * Replace the children of an element without losing the keyboard focus.
 *
 * If a descendant had the focus, it goes to the new element with the same id; failing that, to the control at the
 * same position in the child at the same index, or in the last child; failing that, to `container`.
 *
 * @param {HTMLElement} container The parent, such as a list.
 * @param {...any} children As for `createElement`.
 */
export function replaceContent(container, ...children) {
  const focusedElement = document.activeElement;
  const childIndex = [...container.children].findIndex((child) => child.contains(focusedElement));
  const controlIndex = childIndex < 0 ? -1 : getControls(container.children[childIndex]).indexOf(focusedElement);
  container.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (childIndex < 0) return;
  const child = container.children[childIndex] ?? container.lastElementChild;
  const controls = child ? getControls(child) : [];
  const sameElement = focusedElement.isConnected ? focusedElement : getElement(focusedElement.id);
  focusElement(sameElement ?? controls[controlIndex] ?? controls.at(-1) ?? container, { preventScroll: true });
}

/**
 * Replace the items of a list, as `replaceContent` does.
 *
 * @param {HTMLElement} list The `ul` or `ol` element.
 * @param {HTMLElement[]} items The new `li` elements.
 * @param {string} [placeholder] The text to show if `items` is empty.
 */
export function replaceListItems(list, items, placeholder = "") {
  replaceContent(
    list,
    items.length ? items : placeholder && createElement("li", { className: "placeholder" }, placeholder),
  );
}

/** Return the controls in `element`, including itself. */
function getControls(element) {
  return element.matches(CONTROL_SELECTOR) ? [element] : [...element.querySelectorAll(CONTROL_SELECTOR)];
}
