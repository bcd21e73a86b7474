// The open tabs and past queries. Their text outlives the browser; results last until the console is reloaded.

import { recall, remember } from '../../lib/storage.js';

/** @typedef {{text: string, outcome?: import('./run.js').Outcome, running?: AbortController, finished?: Promise<unknown>, chart?: string}} Tab */
/** @typedef {{text: string, at: number, millis: number, failed: boolean}} PastQuery */

const maxPastQueries = 200;

/** @type {Tab[]} */
const tabs = recall('tabs', ['']).map((text) => ({ text }));

function save() {
  remember('tabs', tabs.map((tab) => tab.text));
  remember('tab', tabs.indexOf(workspace.current));
}

export const workspace = {
  tabs,
  current: tabs[recall('tab', 0)] ?? tabs[0],
  /** @param {Tab} tab */
  choose(tab) {
    workspace.current = tab;
    save();
  },
  /** @param {string} text */
  edit(text) {
    workspace.current.text = text;
    save();
  },
  /** Goes to a tab with this text, and overwrites none. @param {string} text */
  open(text) {
    const tab = tabs.find((one) => one.text === text) ?? tabs.find((one) => !one.text.trim()) ?? tabs[tabs.push({ text }) - 1];
    tab.text = text;
    workspace.choose(tab);
  },
  /** @param {Tab} tab */
  close(tab) {
    const place = tabs.indexOf(tab);
    tab.running?.abort();
    tabs.splice(place, 1);
    if (!tabs.length) tabs.push({ text: '' });
    workspace.choose(tab === workspace.current ? tabs[Math.max(0, place - 1)] : workspace.current);
  },
};

/** Newest first. @returns {PastQuery[]} */
export const pastQueries = () => recall('history', []);

/** @param {PastQuery} past */
export const notePast = (past) => remember('history', [past, ...pastQueries().filter((other) => other.text !== past.text)].slice(0, maxPastQueries));
