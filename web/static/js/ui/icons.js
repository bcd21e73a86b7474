import { svg } from '../lib/dom.js';

// Strokes on a 16 by 16 grid.
const paths = {
  home: 'M2.5 7 8 2.5 13.5 7v6.5h-4V10h-3v3.5h-4z',
  query: 'm3 4.5 3.5 3.5L3 11.5M8.5 12H13',
  explore: 'M2 2.5v11h12M4.5 10l3-4 2.5 2.5L13.5 4',
  dashboards: 'M2.5 2.5h4.5v6H2.5zM9 2.5h4.5v3H9zM9 7.5h4.5v6H9zM2.5 10.5H7v3H2.5z',
  load: 'M8 10.5v-8M5 5.5l3-3 3 3M2.5 10v3.5h11V10',
  tables: 'M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13',
  ingestion: 'M1.5 8h3L6.5 3l3 10 2-5h3',
  lookups: 'M2.5 5h10M10 2.5 12.5 5 10 7.5M13.5 11h-10M6 8.5 3.5 11 6 13.5',
  cluster: 'M2.5 2.5h11V7h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01',
  tail: 'M2.5 3.5h11M2.5 6.5h8M2.5 9.5h10M2.5 12.5h5',
  alerts: 'M3 11.5h10c-1-1-1.3-2-1.3-4.5a3.7 4.2 0 0 0-7.4 0C4.3 9.5 4 10.5 3 11.5zM6.8 13.7h2.4',
  levels: 'M3.1 12.5a6 6 0 1 1 9.8 0M8 9l2.8-3',
  services: 'M3.5 9.7a1.7 1.7 0 1 0 0-3.4 1.7 1.7 0 0 0 0 3.4zM12.5 5.4a1.7 1.7 0 1 0 0-3.4 1.7 1.7 0 0 0 0 3.4zM12.5 14a1.7 1.7 0 1 0 0-3.4 1.7 1.7 0 0 0 0 3.4zM5.1 7.2l5.8-2.7M5.1 8.8l5.8 2.7',
  usage: 'M3.5 13.5v-4M8 13.5v-11M12.5 13.5v-7',
  access: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  user: 'M8 8a2.7 2.7 0 1 0 0-5.4A2.7 2.7 0 0 0 8 8zM3 13.5c.5-4.3 9.5-4.3 10 0',
  theme: 'M13.5 9.5a5.7 5.7 0 0 1-7-7 5.7 5.7 0 1 0 7 7z',
  play: 'M4.5 3v10l8.5-5z',
  pause: 'M5.5 3v10M10.5 3v10',
  stop: 'M4 4h8v8H4z',
  plus: 'M8 3v10M3 8h10',
  close: 'm4 4 8 8M12 4l-8 8',
  check: 'm3 8.5 3.5 3.5L13 4.5',
  down: 'm4.5 6.5 3.5 3.5 3.5-3.5',
  more: 'M3.2 8h.6M7.7 8h.6M12.2 8h.6',
  search: 'M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.5 10.5l3 3',
  clock: 'M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM8 4.5V8l2.5 1.5',
  filter: 'M2.5 4h11M4.5 8h7M6.5 12h3',
  download: 'M8 2.5v8M5 7.5l3 3 3-3M2.5 10v3.5h11V10',
  alert: 'M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5h.01',
  file: 'M3.5 2h6l3 3v9h-9zM9 2v3.5h3.5',
  globe: 'M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM2 8h12M8 2c-3 3-3 9 0 12M8 2c3 3 3 9 0 12',
  bucket: 'M2.5 4c0-2 11-2 11 0s-11 2-11 0l1.5 8.5c.5 1.7 7.5 1.7 8 0L13.5 4',
  refresh: 'M13 6.5A5.2 5.2 0 1 0 13 10M13.5 2.5v4h-4',
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) => svg('svg', { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': true }, svg('path', { d: paths[name] }));
