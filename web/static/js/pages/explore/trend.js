// The measures' totals, and the chart of the one in focus.

import { h, refill } from '../../lib/dom.js';
import { go, href } from '../../lib/location.js';
import { me } from '../../lib/session.js';
import { button, iconButton } from '../../ui/controls.js';
import { icon } from '../../ui/icons.js';
import { menu, picker } from '../../ui/popover.js';
import { region } from '../../ui/states.js';
import { fittingGrains } from '../../views/answers.js';
import { totalFigure, trendFigure } from '../../views/figures.js';
import { measureLabel, possibleMeasures } from '../../views/measures.js';
import { trendQuery } from '../../views/queries.js';
import { pickColumn } from './filter.js';
import { saveView } from './save.js';

/** @typedef {import('./page.js').Session} Session */

/** @param {HTMLElement} anchor @param {Session} session */
function addMeasure(anchor, { view: { measures }, columns, change }) {
  const shown = measures.map(measureLabel);
  picker(anchor, 'Find a measure', possibleMeasures(columns).filter((measure) => !shown.includes(measureLabel(measure)))
    .map((measure) => ({ text: measureLabel(measure), act: () => change({ measures: [...measures, measure], focus: measures.length }) })));
}

/** @param {HTMLElement} anchor @param {Session} session */
async function pickGrain(anchor, { view, answers, change }) {
  const choices = [{ period: '', label: 'Automatic' }, ...fittingGrains(await answers.range(view)).map((grain) => ({ ...grain, label: `By ${grain.label}` }))];
  menu(anchor, choices.map(({ period, label }) => ({ text: label, act: () => change({ grain: period }) })));
}

/** @param {Session} session */
async function openSql({ view, answers }) {
  const [range, grain] = await Promise.all([answers.range(view), answers.grain(view)]);
  go(href('query', '', { sql: trendQuery(view, range, grain.period).text }));
}

/** @param {Session} session */
export function trendPanel(session) {
  const totals = region(session.signal, (signal) => session.answers.totals(session.view, signal), (all) => h('div', 'measures',
    all.map((total, i) => h('div', 'measure',
      h('button', { type: 'button', 'aria-pressed': i === session.view.focus, onclick: () => session.change({ focus: i }) }, h('span', 'name', total.name), totalFigure(total)),
      all.length > 1 && iconButton('close', `Remove ${total.name}`, () => session.change({ measures: session.view.measures.toSpliced(i, 1), focus: 0 })))),
    button('Measure', (anchor) => addMeasure(anchor, session), { icon: 'plus', look: 'quiet' })));

  const grain = h('span', null, 'By time'), controls = h('div', 'row spread');
  const chart = region(session.signal, (signal) => session.answers.trend(session.view, signal), (trend) => {
    if (trend) grain.textContent = `By ${trend.grain.label}`;
    return trendFigure(trend, (time) => session.change({ time }));
  });

  function drawControls() {
    const { split } = session.view;
    refill(controls,
      h('div', 'row',
        button([grain, icon('down')], (anchor) => pickGrain(anchor, session), { look: 'quiet' }),
        button([split ? `Split by ${split}` : 'Split', icon('down')],
          (anchor) => pickColumn(anchor, session, 'Split by…', (column) => session.change({ split: column })), { look: 'quiet' }),
        split && iconButton('close', 'Remove the split', () => session.change({ split: '' }))),
      h('div', 'row',
        button('SQL', () => openSql(session), { icon: 'query', look: 'quiet', title: 'Open this chart’s SQL' }),
        me.can.write && button('Save to dashboard', () => saveView(session.view, 'trend'), { icon: 'dashboards', look: 'quiet' })));
  }

  drawControls();
  return {
    element: h('section', { class: 'card trend', 'aria-label': 'Measures over time' }, totals.element, controls, chart.element),
    catchUp: () => Promise.all([chart.catchUp(), totals.catchUp()]),
    update() {
      drawControls();
      void chart.refresh();
      void totals.refresh();
    },
  };
}
