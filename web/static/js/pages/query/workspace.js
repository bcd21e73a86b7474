// The open tabs and past queries. Their text outlives the browser; results last until the console is reloaded.

import { toDialect } from '../../lib/dialects.js';
import { personal } from '../../lib/session.js';
import { recall, remember } from '../../lib/storage.js';

/** @typedef {import('../../lib/dialects.js').Dialect} Dialect */
/**
 * @typedef {object} Tab
 * @property {string} text
 * @property {Dialect} dialect
 * @property {import('./run.js').Outcome} [outcome]
 * @property {AbortController} [running]
 * @property {import('./run.js').Interim} [interim] while it is running
 * @property {string} [chart]
 */
/** @typedef {{text: string, dialect?: Dialect, at: number, millis: number, failed: boolean}} PastQuery */

const maxPastQueries = 200;

/** A statement that gives a password or a key is not written to the browser's storage. @param {string} text */
const holdsSecret = (text) => /(password|secret\w*|sessionToken|properties)\\?"?\s*(=>|:)/i.test(text);

/** @type {Tab[]} */
const tabs = recall(personal('tabs'), ['']).map((text, i) => ({ text, dialect: toDialect(recall(personal('dialects'), [])[i]) }));

function save() {
  remember(personal('tabs'), tabs.map((tab) => (holdsSecret(tab.text) ? '' : tab.text)));
  remember(personal('dialects'), tabs.map((tab) => tab.dialect));
  remember(personal('tab'), tabs.indexOf(workspace.current));
}

export const workspace = {
  tabs,
  current: tabs[recall(personal('tab'), 0)] ?? tabs[0],
  /** @param {Tab} tab */
  choose(tab) {
    workspace.current = tab;
    save();
  },
  /** @param {{text?: string, dialect?: Dialect}} changes */
  edit(changes) {
    Object.assign(workspace.current, changes);
    save();
  },
  /** Goes to a tab with this text, and overwrites none. @param {string} text @param {Dialect} [dialect] */
  open(text, dialect = 'druid') {
    const tab = tabs.find((one) => one.text === text) ?? tabs.find((one) => !one.text.trim()) ?? tabs[tabs.push({ text, dialect }) - 1];
    workspace.choose(Object.assign(tab, { text, dialect }));
  },
  /** @param {Tab} tab */
  close(tab) {
    const place = tabs.indexOf(tab);
    tab.running?.abort();
    tabs.splice(place, 1);
    if (!tabs.length) tabs.push({ text: '', dialect: tab.dialect });
    workspace.choose(tab === workspace.current ? tabs[Math.max(0, place - 1)] : workspace.current);
  },
};

/** Newest first. @returns {PastQuery[]} */
export const pastQueries = () => recall(personal('history'), []);

/** @param {PastQuery} past */
export const notePast = (past) => holdsSecret(past.text)
  || remember(personal('history'), [past, ...pastQueries().filter((other) => other.text !== past.text)].slice(0, maxPastQueries));
