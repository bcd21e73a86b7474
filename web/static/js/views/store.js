// Dashboards on the server.

import { get, path, post, remove } from '../lib/api.js';

/** @typedef {{title: string, show: 'trend' | 'top' | 'total', view: Partial<import('./view.js').View>}} Tile A top tile lists its view's split. */
/** @typedef {{name: string, revision: number, refreshSeconds: number, updatedMillis?: number, tiles: Tile[]}} Dashboard */

/** @param {AbortSignal} [signal] @returns {Promise<Dashboard[]>} */
export const listDashboards = (signal) => get('api/v1/dashboards', signal);

/** @param {string} name @param {AbortSignal} [signal] @returns {Promise<Dashboard>} */
export const readDashboard = (name, signal) => get(path`api/v1/dashboards/${name}`, signal);

/** @param {Dashboard} dashboard @returns {Promise<Dashboard>} */
export const saveDashboard = (dashboard) => post(path`api/v1/dashboards/${dashboard.name}`, dashboard);

/** @param {string} name */
export const deleteDashboard = (name) => remove(path`api/v1/dashboards/${name}`);

/** Makes the dashboard if there is none. @param {string} name @param {Tile} tile */
export async function addTile(name, tile) {
  const dashboard = (await listDashboards()).find((one) => one.name === name) ?? { name, revision: 0, refreshSeconds: 30, tiles: [] };
  return saveDashboard({ ...dashboard, tiles: [...dashboard.tiles, tile] });
}
