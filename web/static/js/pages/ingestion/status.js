import { get } from '../../lib/api.js';
import { indexer, supervisorPath } from '../../lib/paths.js';

/** Every supervisor's status. One that ends meanwhile is left out. @param {AbortSignal} signal @returns {Promise<any[]>} */
export async function streamStatuses(signal) {
  /** @type {string[]} */
  const ids = await get(`${indexer}/supervisor`, signal);
  const statuses = await Promise.all(ids.map((id) => get(`${supervisorPath(id)}/status`, signal).catch((error) => {
    if (error.status !== 404) throw error;
  })));
  return statuses.filter(Boolean).map((status) => status.payload);
}
