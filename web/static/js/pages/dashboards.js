import { fill, h } from '../lib/dom.js';
import { ago, count } from '../lib/format.js';
import { href } from '../lib/location.js';
import { me } from '../lib/session.js';
import { linkButton, pageHeader } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { empty, region } from '../ui/states.js';
import { monitoring } from '../views/monitoring.js';
import { listDashboards } from '../views/store.js';

/** @param {string} address @param {string} title @param {string} about */
const choice = (address, title, about) => h('a', { class: 'choice', href: address }, icon('dashboards'), h('b', 'clip', title), h('small', null, about));

/** @param {import('../lib/location.js').Visit} visit */
export default function dashboards({ root, signal }) {
  fill(root, pageHeader('Dashboards', 'Views saved from Explore, which keep themselves current.'), region(signal, listDashboards, (all) => [
    h('div', 'choices',
      all.map((one) => choice(href('dashboards', one.name), one.name, `${count(one.tiles.length, 'tile')}, changed ${ago(one.updatedMillis ?? 0)}`)),
      me.can.admin && choice(href('dashboards', monitoring.name), 'Ogham itself', 'Built in: queries, ingestion and lag')),
    !all.length && (me.can.write
      ? empty('dashboards', 'Make your first dashboard', 'In Explore, choose “Save to dashboard” above the chart.', linkButton('Go to Explore', href('explore'), { look: 'primary' }))
      : empty('dashboards', 'No dashboards yet', 'Someone who may write can save one from Explore.')),
  ]).element);
}
