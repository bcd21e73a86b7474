// Alerts, service levels, silences and receivers on the server.

import { Collection } from '../../ui/collection.js';

/** @typedef {Record<string, string | null>} Facets */
/** @typedef {{facets: Facets, state: string, value: number | null, threshold?: number, since?: string, silencedBy?: string[]}} FacetStatus */
/** @typedef {{state: string, evaluatedAt?: string, error?: string, facets: FacetStatus[]}} Status */
/**
 * What an alert and a service level have in common. Whatever the server gives is sent back when one is saved.
 * @typedef {{name: string, description?: string, dialect?: import('../../lib/dialects.js').Dialect, everySeconds: number, forSeconds: number, noData: string,
 *   labels?: Record<string, string>, receivers?: string[], paused?: boolean, owner: string, status: Status}} Watch
 */
/** @typedef {Watch & {query: string, condition: {op: string, threshold: number}, value?: string}} Alert */
/** @typedef {Watch & {table: string, valid?: string, good: string, target: number, periodDays: number}} Level */
/** @typedef {{label: string, op?: string, value?: string}} Matcher */
/** @typedef {{name: string, matchers: Matcher[], startsAt: string, endsAt: string, comment?: string, owner: string, state: string}} Silence */
/** @typedef {{name: string, type: string, host?: string, waiting: number, dropped: number, deliveredAt?: string, error?: string}} Receiver */

/** @type {Collection<Alert>} */
export const alerts = new Collection('alerts', 'alert');
/** @type {Collection<Level>} */
export const levels = new Collection('service-levels', 'service level');
/** @type {Collection<Silence>} */
export const silences = new Collection('silences', 'silence');
/** @type {Collection<Receiver>} */
export const receivers = new Collection('receivers', 'receiver');
