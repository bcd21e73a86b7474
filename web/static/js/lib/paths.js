// Where Druid's management endpoints are.

import { path } from './api.js';

export const indexer = 'druid/indexer/v1', coordinator = 'druid/coordinator/v1';

/** @param {string} id */
export const taskPath = (id) => indexer + path`/task/${id}`;

/** @param {string} id */
export const supervisorPath = (id) => indexer + path`/supervisor/${id}`;

/** @param {string} table */
export const tablePath = (table) => path`api/v1/tables/${table}`;
