// Dialogs that hold the keyboard until they are answered.

import { fill, h, newId } from '../lib/dom.js';
import { button, iconButton } from './controls.js';
import { failed } from './states.js';

/** @typedef {import('../lib/dom.js').Children} Children */

/** @param {string} title @param {Children} body @param {{wide?: boolean, required?: boolean}} [options] A required one cannot be dismissed. */
export function dialog(title, body, { wide, required } = {}) {
  const id = newId();
  /** @type {HTMLDialogElement} */
  const element = h('dialog', { class: wide ? 'wide' : null, 'aria-labelledby': id, closedby: required ? 'none' : null, onclose: () => element.remove() },
    h('h2', { id }, title), body, !required && iconButton('close', 'Close', () => element.close()));
  document.body.append(element);
  element.showModal();
  addEventListener('hashchange', () => required || element.close(), { once: true });
  return element;
}

/**
 * Asks for something, and stays open with the error if submit fails. It resolves to whether submit succeeded.
 * @param {{title: string, body: Children, action: string, submit: () => unknown, danger?: boolean, wide?: boolean, required?: boolean}} form
 * @returns {Promise<boolean>}
 */
export function ask({ title, body, action, submit, danger, wide, required }) {
  const problem = h('div'), cancel = button('Cancel', () => element.close());
  const confirm = h('button', `button ${danger ? 'danger' : 'primary'}`, action);
  cancel.autofocus = Boolean(danger); // so that a stray Enter destroys nothing

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    confirm.ariaBusy = 'true';
    try {
      await submit();
      element.close('done');
    } catch (error) {
      fill(problem, failed(error));
    }
    confirm.ariaBusy = null;
  }

  const element = dialog(title, h('form', { class: 'stack', onsubmit }, body, problem, h('footer', 'row', !required && cancel, confirm)), { wide, required });
  return new Promise((resolve) => element.addEventListener('close', () => resolve(element.returnValue === 'done')));
}

/** @param {string} title @param {string} consequence @param {string} action @param {() => unknown} submit */
export const confirm = (title, consequence, action, submit) => ask({ title, body: h('p', null, consequence), action, submit, danger: true });
