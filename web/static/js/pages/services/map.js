// Draws entities and the calls among them.

import { layOut, nodeHeight, nodeWidth } from '../../charts/layers.js';
import { h, svg } from '../../lib/dom.js';
import { icon } from '../../ui/icons.js';

/** @typedef {{type: string, name: string}} Entity */

/** @type {Map<string, import('../../ui/icons.js').IconName>} */
const icons = new Map([['database', 'bucket'], ['peer', 'globe']]);

/** @param {Entity} entity */
export const idOf = ({ type, name }) => JSON.stringify([type, name]);

/** @param {ReturnType<typeof layOut>['routes'][number]} route @param {boolean} chosen */
function arrow({ points, backwards }, chosen) {
  const curves = points.slice(1).map(({ x, y }, i) => {
    const from = points[i], middle = (from.x + nodeWidth + x) / 2;
    return `H${from.x + nodeWidth}C${middle} ${from.y} ${middle} ${y} ${x - (i === points.length - 2 && !backwards ? 6 : 0)} ${y}`;
  });
  const start = { x: points[0].x + nodeWidth, y: points[0].y }, tip = backwards ? start : points[points.length - 1];
  return svg('g', { class: chosen ? 'call chosen' : 'call' },
    svg('path', { d: `M${start.x} ${start.y}${curves.join('')}` }), svg('path', { class: 'tip', d: `M${tip.x} ${tip.y}l${backwards ? 8 : -8} -4v8z` }));
}

/** @param {Entity[]} entities @param {[Entity, Entity][]} calls @param {string} chosen an entity's id, or '' @param {(id: string) => void} onChoose */
export function serviceMap(entities, calls, chosen, onChoose) {
  const byId = new Map(entities.map((entity) => [idOf(entity), entity]));
  const edges = calls.map(([from, to]) => /** @type {[string, string]} */ ([idOf(from), idOf(to)])).filter(([from, to]) => from !== to && byId.has(from) && byId.has(to));
  const { width, height, places, routes } = layOut([...byId.keys()], edges);
  return h('div', 'table-scroll map', h('div', { style: { width: `${width}px`, height: `${height}px` } },
    svg('svg', { width, height, 'aria-hidden': true }, routes.map((route, i) => arrow(route, edges[i].includes(chosen)))),
    [...places].map(([id, { x, y }]) => {
      const { type, name } = /** @type {Entity} */ (byId.get(id));
      return h('button', {
        type: 'button', class: 'choice', title: name, 'aria-pressed': id === chosen, onclick: () => onChoose(id === chosen ? '' : id),
        style: { left: `${x}px`, top: `${y - nodeHeight / 2}px`, width: `${nodeWidth}px`, height: `${nodeHeight}px` },
      }, icon(icons.get(type) ?? 'cluster'), h('b', 'clip', name), h('small', 'clip', type));
    })));
}
