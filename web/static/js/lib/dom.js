// Builds elements. Children are nodes or text, and nothing here parses markup, so stored text stays text.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Child | Child[] | (Child | Child[])[]} Children */
/** @typedef {Record<string, any>} Attributes Also `onclick` and the like, and `style` as an object. */

/** @param {Children[]} children */
const nodes = (children) => children.flat(3).flatMap((child) => {
  if (child instanceof Node) return [child];
  return child === null || child === undefined || child === false || child === '' ? [] : [document.createTextNode(String(child))];
});

/** @template {HTMLElement | SVGElement} E @param {E} element @param {Attributes | string | null} attributes @param {Children[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes ?? {})) {
    if (value === undefined || value === null) continue;
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    else if (name === 'value') Object.assign(element, { value });
    else if (typeof value === 'boolean' && !name.startsWith('aria-')) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * Makes an HTML element. A string in place of the attributes is the class.
 * @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes | string | null} [attributes] @param {...Children} children
 */
export const h = (tag, attributes = null, ...children) => build(document.createElement(tag), attributes, children);

/** @template {keyof SVGElementTagNameMap} T @param {T} tag @param {Attributes} attributes @param {...Children} children */
export const svg = (tag, attributes, ...children) => build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** Replaces an element's children. @template {Element} E @param {E} element @param {...Children} children */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
  return element;
}

/** @param {Element} element */
export const focusables = (element) => [...element.querySelectorAll('a[href], button:enabled, input, select, textarea, [tabindex="0"]')]
  .filter((found) => found instanceof HTMLElement);

/** Like fill, but keyboard focus stays at the same place. @param {Element} element @param {...Children} children */
export function refill(element, ...children) {
  const place = focusables(element).findIndex((found) => found === document.activeElement);
  fill(element, ...children);
  if (place >= 0) focusables(element)[place]?.focus({ preventScroll: true });
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;
