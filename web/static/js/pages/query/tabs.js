import { h, refill } from '../../lib/dom.js';
import { iconButton } from '../../ui/controls.js';
import { confirm } from '../../ui/dialog.js';
import { pastQueries, workspace } from './workspace.js';

/** @typedef {import('./workspace.js').Tab} Tab */

/** A first comment, or else the table that is read. @param {Tab} tab */
const titleOf = ({ text }) => (/^\s*--\s*(.+)/.exec(text) ?? /(?:\b(?:from|table|describe|update)\s+|"dataSource"\s*:\s*)["`]?([\p{L}\d_.-]+)/iu.exec(text))?.[1] ?? 'New query';

/** @param {() => void} onSwitch */
export function tabStrip(onSwitch) {
  const element = h('div', 'tabs query-tabs');

  /** @param {Tab} tab */
  async function close(tab) {
    const unsaved = tab.text.trim() && !pastQueries().some((past) => past.text === tab.text);
    if (unsaved) await confirm('Close this tab?', 'Its query has not been run, so it is not in the history.', 'Close tab', () => workspace.close(tab));
    else workspace.close(tab);
    onSwitch();
  }

  const update = () => refill(element,
    workspace.tabs.map((tab) => h('span', { 'aria-current': tab === workspace.current },
      h('button', {
        type: 'button', class: 'clip',
        onclick() {
          workspace.choose(tab);
          onSwitch();
        },
      }, titleOf(tab)),
      iconButton('close', `Close ${titleOf(tab)}`, () => close(tab)))),
    iconButton('plus', 'New tab', () => {
      workspace.open('', workspace.current.dialect);
      onSwitch();
    }));
  return { element, update };
}
