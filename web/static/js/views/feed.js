// Keeps a page's answers current. Once a second it has the page ask again for all that it shows. What was asked for becomes
// the standing queries of one connection, and whatever the server does not keep up is polled.

import { follow } from '../lib/live.js';
import { select } from '../lib/query.js';

/** @typedef {import('../lib/query.js').Result} Result */
/** @typedef {{answer: Promise<Result>, round: number, fetchedAt: number, fetching?: AbortController, standing?: boolean, refusal?: Error}} Entry */
/** @typedef {{refusals: Error[], lost?: Error}} Health */

const roundMillis = 1000;

export class Feed {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /** @type {Entry[]} */
  #followed = [];
  /** @type {Error | undefined} */
  #lost;
  #round = 0;
  #handingOver = false;
  #connection = new AbortController();
  #signal;

  /** @param {AbortSignal} signal @param {number} pollMillis @param {() => unknown} redraw @param {(health: Health) => void} report */
  constructor(signal, pollMillis, redraw, report) {
    this.#signal = signal;
    const round = async () => {
      if (signal.aborted) return;
      if (!document.hidden) {
        this.#round++;
        await redraw();
        if (signal.aborted) return;
        this.#tend(pollMillis);
        report({ lost: this.#lost, refusals: this.#followed.flatMap((entry) => entry.refusal ?? []) });
      }
      setTimeout(round, roundMillis);
    };
    setTimeout(round, roundMillis);
  }

  /** The first answer is an ordinary query's, so that it waits for no other. @param {{text: string}} query */
  result({ text }) {
    let entry = this.#entries.get(text);
    if (!entry) {
      entry = { answer: Promise.resolve({ columns: [], rows: [] }), round: 0, fetchedAt: 0 };
      entry.answer = this.#fetch(text, entry);
      this.#entries.set(text, entry);
    }
    entry.round = this.#round;
    return entry.answer;
  }

  /** @param {string} text @param {Entry} entry */
  #fetch(text, entry) {
    entry.fetching = new AbortController();
    const answer = select({ text }, AbortSignal.any([this.#signal, entry.fetching.signal]));
    const settle = () => Object.assign(entry, { fetching: undefined, fetchedAt: Date.now() }, !entry.standing && { answer });
    answer.then(settle, settle);
    return answer;
  }

  /** @param {number} pollMillis */
  #tend(pollMillis) {
    for (const [text, entry] of this.#entries) {
      if (entry.round < this.#round - 1) {
        entry.fetching?.abort();
        this.#entries.delete(text);
      } else if (!entry.standing && !entry.fetching && Date.now() - entry.fetchedAt >= pollMillis) void this.#fetch(text, entry);
    }
    const wanted = [...this.#entries].filter(([, entry]) => entry.round === this.#round);
    if (this.#handingOver) return; // or connections would pile up behind a slow snapshot
    if (wanted.length !== this.#followed.length || wanted.some(([, entry]) => !this.#followed.includes(entry))) this.#connect(wanted);
  }

  /**
   * The old connection stays until the new one is heard from, so that the server hands over the answers that both ask for,
   * and does not work them out again.
   * @param {[text: string, entry: Entry][]} wanted
   */
  #connect(wanted) {
    const old = this.#connection, entries = wanted.map(([, entry]) => entry), asked = wanted.filter(([, entry]) => !entry.refusal);
    const interrupt = (/** @type {Entry} */ entry) => entry.standing && Object.assign(entry, { standing: false, fetchedAt: Date.now() });
    const left = this.#followed.filter((entry) => !entries.includes(entry));
    /** @param {Error} [error] */
    const heard = (error) => {
      this.#lost = error;
      if (old.signal.aborted) return;
      old.abort();
      this.#handingOver = false;
      left.forEach(interrupt);
    };

    this.#followed = entries;
    this.#connection = new AbortController();
    this.#handingOver = true;
    if (!asked.length) heard();
    follow(asked.map(([text]) => ({ text })), AbortSignal.any([this.#signal, this.#connection.signal]), {
      answer(place, result) {
        heard();
        Object.assign(asked[place][1], { standing: true, answer: Promise.resolve(result) });
      },
      ended(place, refusal) {
        heard();
        Object.assign(asked[place][1], { standing: false, refusal });
      },
      lost(error) {
        heard(error);
        entries.forEach(interrupt);
      },
    });
  }
}
