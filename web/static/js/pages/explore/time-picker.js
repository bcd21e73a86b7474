import { h } from '../../lib/dom.js';
import { fromInput, toInput } from '../../lib/time.js';
import { field, input } from '../../ui/controls.js';
import { menuItems, popover } from '../../ui/popover.js';
import { presets } from '../../views/view.js';

/** @param {HTMLElement} anchor @param {import('./page.js').Session} session */
export async function pickTime(anchor, session) {
  const range = await session.answers.range(session.view);
  popover(anchor, (close) => {
    const [from, to] = [range.from, range.to].map((time) => input({
      type: 'datetime-local', step: 1, required: true, value: toInput(time),
      oninput: () => to.setCustomValidity(fromInput(from.value) < fromInput(to.value) ? '' : 'The end must come after the start.'),
    }));

    /** @param {Event} event */
    function onsubmit(event) {
      event.preventDefault();
      close();
      session.change({ time: { from: fromInput(from.value), to: fromInput(to.value) } });
    }

    return h('div', 'time-picker',
      ['now', 'data'].map((ends) => h('div', null, menuItems(Object.entries(presets).filter(([, preset]) => preset.ends === ends)
        .map(([time, { label }]) => ({ text: label, act: () => session.change({ time }) })), close))),
      h('form', { onsubmit }, field('From (UTC)', from), field('Until', to), h('button', 'button primary', 'Apply')));
  });
}
