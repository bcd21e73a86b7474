// The Live button of Explore and dashboards, and the answers that it stands for.

import { count } from '../lib/format.js';
import { button } from '../ui/controls.js';
import { Answers } from './answers.js';
import { Feed } from './feed.js';

/**
 * @param {object} page
 * @param {AbortSignal} page.signal
 * @param {boolean} page.on at first
 * @param {number} page.pollSeconds for queries that cannot be kept up
 * @param {() => unknown} page.catchUp asks again for all that is shown
 * @param {(on: boolean) => unknown} page.onSwitch should refresh
 */
export function liveSwitch({ signal, on, pollSeconds, catchUp, onSwitch }) {
  const element = button('Live', () => onSwitch(on = !on));
  let feeding = new AbortController();

  /** @param {import('./feed.js').Health} health */
  function report({ lost, refusals }) {
    const polled = `every ${count(pollSeconds, 'second')}`;
    element.className = `button live ${lost || refusals.length ? 'warn' : 'good'}`;
    element.ariaPressed = String(on);
    element.textContent = lost ? 'Reconnecting' : refusals.length ? 'Polling' : 'Live';
    if (lost) element.title = `${lost.message} Meanwhile the answers are fetched ${polled}.`;
    else if (refusals.length) element.title = `Not kept up, and so fetched ${polled}: ${count(refusals.length, 'query')}. ${refusals[0].message}`;
    else element.title = on ? 'New rows show as they arrive' : 'Show new rows as they arrive';
  }

  report({ refusals: [] });
  return {
    element,
    isOn: () => on,
    /** Starts afresh. The answers that it gave before are no longer kept current. */
    answers() {
      feeding.abort();
      feeding = new AbortController();
      report({ refusals: [] });
      return new Answers(on ? new Feed(AbortSignal.any([signal, feeding.signal]), pollSeconds * 1000, catchUp, report) : undefined);
    },
  };
}
