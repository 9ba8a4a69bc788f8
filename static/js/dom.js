// DOM helpers. Strings always become text nodes, so user input is never parsed as markup.

import { areShallowEqual } from "./store.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const renderedDependencies = new WeakMap();

export const getElement = (id) => document.getElementById(id);

/** `createElement("a.button", { href, onclick }, "Save")`. Null and false attributes and children are omitted. */
export function createElement(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return initializeElement(document.createElement(tag), classes, attributes, children);
}

export function createSvgElement(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return initializeElement(document.createElementNS(SVG_NAMESPACE, tag), classes, attributes, children);
}

export const createIcon = (name) =>
  createSvgElement("svg.icon", { "aria-hidden": "true" }, createSvgElement("use", { href: `#icon-${name}` }));

/** A table row with a header cell. */
export const createTableRow = (title, ...cells) =>
  createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, title),
    cells.map((content) => createElement("td", {}, content)),
  );

/** If a child had the focus, the new child with the same `data-key` gets it. */
export function replaceChildren(element, ...children) {
  const focusedKey = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  if (focusedKey) element.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus({ preventScroll: true });
}

/** Screen readers announce every write to a live region, so write only changes. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setStyles(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

/** Call `render(element)` unless `dependencies` equal those of the previous call for `element`. */
export function renderOnChange(element, dependencies, render) {
  const previous = renderedDependencies.get(element);
  renderedDependencies.set(element, dependencies);
  if (!previous || !areShallowEqual(previous, dependencies)) render(element);
}

/** Rebuild the children only if `dependencies` changed, because replacing an element drops a click in progress. */
export function renderChildren(element, dependencies, createChildren) {
  renderOnChange(element, dependencies, () => replaceChildren(element, createChildren()));
}

/** Like `renderChildren`, but compares `items` by value. */
export function renderList(element, items, createItem) {
  renderChildren(element, [JSON.stringify(items)], () => items.map(createItem));
}

/** `items` are `{ id, name }`. */
export function setOptions(select, items, value = select.value) {
  select.replaceChildren(...items.map(({ id, name }) => new Option(name, id, false, id === value)));
}

function initializeElement(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The Content-Security-Policy forbids the style attribute, but not the CSSOM.
    else if (name === "style") setStyles(element, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  replaceChildren(element, children);
  return element;
}
