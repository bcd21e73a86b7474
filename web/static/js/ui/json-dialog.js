import { h } from '../lib/dom.js';
import { toJson } from '../lib/json.js';
import { ask } from './dialog.js';
import { editor } from './editor.js';

/**
 * Edits a spec. Submit gets the text as typed, and the server says what is wrong with it.
 * @param {{title: string, about: string, action: string, value: unknown, submit: (text: string) => unknown}} form
 */
export function editJson({ title, about, action, value, submit }) {
  const spec = editor({ title: 'Spec', text: toJson(value, 2) });
  return ask({ title, action, wide: true, body: [h('p', 'muted', about), spec.element], submit: () => submit(spec.text()) });
}
