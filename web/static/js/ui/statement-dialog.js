import { ApiError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { select } from '../lib/query.js';
import { ask } from './dialog.js';
import { editor } from './editor.js';

/**
 * Edits a statement that defines something, and runs it. It resolves to whether it ran.
 * @param {{title: string, about: import('../lib/dom.js').Children, action: string, text: string,
 *   tools?: (statement: ReturnType<typeof editor>) => import('../lib/dom.js').Children}} form
 */
export function editStatement({ title, about, action, text, tools }) {
  const statement = editor({ title: 'Statement', text });
  statement.element.classList.add('short');
  return ask({
    title, action, wide: true, body: [h('p', 'muted', about), statement.element, h('div', 'stack', tools?.(statement))],
    submit: () => select({ text: statement.text() }).catch((error) => {
      if (error instanceof ApiError && error.position) statement.markError(error.position, 0);
      throw error;
    }),
  });
}
