// Load: choose a source, check how its rows are read, and watch them arrive.

import { fill, h } from '../../lib/dom.js';
import { href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { pageHeader } from '../../ui/controls.js';
import { icon } from '../../ui/icons.js';
import { review } from './review.js';
import { fileSource, kinds } from './sources.js';

/** @param {import('../../lib/location.js').Visit} visit */
export default function load({ root, name, signal }) {
  const allowed = kinds.filter((kind) => kind.id === 'file' || (me.can.admin && me.can.external));
  const chosen = allowed.find((kind) => kind.id === name) ?? allowed[0];
  /** @param {import('./plan.js').Source} source */
  const proceed = (source) => review(root, source, signal, () => fill(root, chooser));
  const form = chosen.form(proceed), chooser = [
    pageHeader('Load data', 'Ogham works out the format, the types and the time column. You see the rows before anything is stored.'),
    allowed.length > 1 && h('nav', { class: 'choices', 'aria-label': 'Sources' }, allowed.map((kind) =>
      h('a', { class: 'choice', href: href('load', kind.id), 'aria-current': kind === chosen }, icon(kind.icon), h('b', null, kind.title), h('small', null, kind.about)))),
    form,
  ];
  fill(root, chooser);

  // Files may be dropped anywhere, so that a near miss does not make the browser leave the page.
  for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      root.classList.toggle('dragging', type === 'dragover');
      if (type === 'drop' && event.dataTransfer.files.length && form.isConnected) proceed(fileSource([...event.dataTransfer.files]));
    }, { signal });
  }
}
