// Cells: the servers that each has, and those that its load calls for.

import { get } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { count, number } from '../../lib/format.js';
import { badge, card, meter } from '../../ui/controls.js';
import { region } from '../../ui/states.js';
import { table } from '../../ui/table.js';

/** @typedef {{role: 'broker' | 'historical' | 'middleManager', tier?: string, running: number, wanted: number, need: number, cause?: string}} Role */
/** @typedef {{name: string, tenants: number, roles: Role[]}} Cell */

const roleTitles = { broker: 'Brokers', historical: 'Historicals', middleManager: 'Middle managers' };

/** @param {AbortSignal} [signal] @returns {Promise<Cell[]>} */
export const listCells = async (signal) => await get('api/v1/cells', signal) ?? [];

/** @param {Role} role */
function advice({ running, wanted }) {
  if (wanted > running) return running ? badge(`Add ${wanted - running}`, 'warn') : badge('None running', 'bad');
  return wanted < running ? badge(`${running - wanted} to spare`, 'plain') : badge('Enough', 'good');
}

/** @param {AbortSignal} signal */
export const cellsTab = (signal) => region(signal, listCells, (cells) => [
  cells.map((cell) => card(h('span', 'row', cell.name, h('small', null, count(cell.tenants, 'tenant'))), table(cell.roles, [
    ['Role', (one) => h('span', 'row', h('b', null, roleTitles[one.role]), one.tier && h('small', null, one.tier))],
    ['State', advice],
    ['Load, in servers', ({ need, running, cause }) => h('span', 'row figure', meter(need / Math.max(1, running), 'Load', need > running ? 'warn' : undefined), number(need), cause && h('small', null, cause))],
    ['Running', (one) => one.running, 'number'],
    ['Wanted', (one) => one.wanted, 'number'],
  ]))),
  cells.length < 2 && h('p', 'muted', 'A cell’s servers serve only the tenants placed in it, so that trouble stays inside. To make another, start a broker, a historical and a middle manager with ',
    h('code', null, '--cell NAME'), '.'),
], 5000).element;
