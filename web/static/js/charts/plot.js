// A line or column chart with a legend, a tooltip that follows the pointer or the arrow keys, and dragging to zoom.

import { fill, h, svg } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { dateTime } from '../lib/time.js';
import { colorOf, drawable, drawMarks } from './marks.js';

/** @typedef {{name: string, values: any[], dashed?: boolean, color?: number}} Series It has a value, or null, for each x. */
/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {number[]} xs ascending, and not empty
 * @property {number[]} [ends] where each column ends; without them, lines are drawn
 * @property {Series[]} series
 * @property {boolean} [legend] whether to name even a lone series
 * @property {boolean} [time] whether xs are times
 * @property {boolean} [unfinished] whether the last point stands for only a part of its step
 * @property {(value: number) => string} [format]
 * @property {(first: number, last: number) => void} [onZoom] gets places in xs
 */

/** @param {Series} series @param {number} index */
const swatch = (series, index) => h('span', { class: series.dashed ? 'swatch dashed' : 'swatch', style: { color: colorOf(series, index) } });

/** @param {Plot} plot @param {number} i */
function describe({ xs, ends, series, time, unfinished, format = number }, i) {
  const place = time ? dateTime : number;
  return [
    h('strong', null, place(xs[i]), ends && ` – ${place(ends[i])}`, time && ' UTC', unfinished && i === xs.length - 1 && ', so far'),
    series.map((one, s) => h('div', null, swatch(one, s), h('span', 'clip', one.name), h('b', null, format(one.values[i])))),
  ];
}

/** @param {Plot} spec */
export function plot(spec) {
  const { xs, ends, series, onZoom } = spec, centres = xs.map((x, i) => (ends ? (x + ends[i]) / 2 : x));
  const tooltip = h('div', { class: 'tooltip', role: 'status', hidden: true }), overlay = svg('g', {});
  /** @type {ReturnType<typeof drawMarks>} */
  let marks;
  let at = -1, anchor = -1;

  /** @param {PointerEvent} event */
  function nearest(event) {
    const pointer = event.clientX - canvas.getBoundingClientRect().left, distance = (/** @type {number} */ i) => Math.abs(marks.x(centres[i]) - pointer);
    return centres.reduce((best, _, i) => (distance(i) < distance(best) ? i : best), 0);
  }

  /** @param {number} i a place in xs, or -1 for none */
  function point(i) {
    at = i;
    tooltip.hidden = i < 0;
    if (i < 0) return fill(overlay);
    const { top, floor } = marks, x = marks.x(centres[i]), start = anchor < 0 ? x : marks.x(centres[anchor]);
    fill(overlay,
      svg('rect', { class: 'brush', x: Math.min(x, start), width: Math.abs(x - start), y: top, height: floor - top }),
      svg('path', { class: 'cursor', d: `M${x} ${top}V${floor}` }),
      !ends && series.map((one, s) => !Number.isNaN(drawable(one.values[i]))
        && svg('circle', { class: 'dot', cx: x, cy: marks.y(drawable(one.values[i])), r: 4, fill: colorOf(one, s) })));
    fill(tooltip, describe(spec, i));
    tooltip.style.left = `${x > canvas.clientWidth / 2 ? Math.max(0, x - tooltip.offsetWidth - 12) : x + 12}px`;
  }

  function zoom() {
    const start = anchor;
    anchor = -1;
    if (start >= 0 && at >= 0 && start !== at) onZoom?.(Math.min(start, at), Math.max(start, at));
  }

  /** @type {HTMLElement} */
  const canvas = h('div', {
    class: onZoom ? 'canvas zoomable' : 'canvas', tabindex: 0, role: 'group',
    inert: true, // until it is drawn, which waits for its size
    'aria-label': `${spec.title}. Arrow keys read the values.${onZoom ? ' Shift and arrows select, and Enter zooms.' : ''}`,
    onpointermove: (/** @type {PointerEvent} */ event) => point(nearest(event)),
    onpointerleave: () => point(-1),
    onblur: () => point(-1),
    onpointerup: zoom,
    onpointercancel: () => (anchor = -1),
    onpointerdown(/** @type {PointerEvent} */ event) {
      if (!onZoom || event.button) return;
      canvas.setPointerCapture(event.pointerId);
      point(anchor = nearest(event));
    },
    onkeydown(/** @type {KeyboardEvent} */ event) {
      if (event.key === 'Enter') zoom();
      const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
      if (!step) return;
      event.preventDefault();
      anchor = event.shiftKey && onZoom ? (anchor < 0 ? Math.max(0, at) : anchor) : -1;
      point(Math.max(0, Math.min(xs.length - 1, at + step)));
    },
  });

  new ResizeObserver(() => {
    if (!canvas.clientWidth) return;
    marks = drawMarks(spec, canvas.clientWidth, canvas.clientHeight);
    marks.drawing.append(overlay);
    fill(canvas, marks.drawing, tooltip).inert = false;
  }).observe(canvas);

  return h('figure', 'plot', canvas, (spec.legend || series.length > 1) && h('figcaption', 'legend',
    series.map((one, s) => h('span', { title: one.name }, swatch(one, s), h('span', 'clip', one.name)))));
}
