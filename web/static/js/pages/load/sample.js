// Tries a plan on the first rows of its source.

import { post } from '../../lib/api.js';
import { indexer } from '../../lib/paths.js';
import { specOf } from './plan.js';

/** @typedef {{result: import('../../lib/query.js').Result, problems: {error: string, raw?: string}[], fields: string[], timeColumn?: string}} Sample */

const headBytes = 1 << 20, sampledRows = 200, waitMillis = 5000;

/** @type {Record<string, string>} */
const sqlTypes = { long: 'BIGINT', string: 'VARCHAR' };

/** The first whole lines of a file, or null if the browser cannot read it as text. @param {File} file @param {string} [encoding] */
async function headOf(file, encoding) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const stream = first === 0x1f && second === 0x8b ? file.stream().pipeThrough(new DecompressionStream('gzip')) : file.stream();
  const marked = { 0xfffe: 'utf-16le', 0xfeff: 'utf-16be' }[first << 8 | second];
  const reader = stream.getReader();
  let text = '';
  try {
    const decoder = new TextDecoder(marked ?? (encoding || 'utf-8'), { fatal: true });
    while (text.length <= headBytes) {
      const { done, value } = await reader.read();
      if (done) break;
      text += decoder.decode(value, { stream: true });
    }
    await reader.cancel();
  } catch {
    return null;
  }
  if (text.includes('\0')) return null;
  return text.length > headBytes ? text.slice(0, text.lastIndexOf('\n', headBytes) + 1 || headBytes) : text;
}

/** Resolves to null if there can be no preview. @param {import('./plan.js').Plan} plan @param {AbortSignal} signal @returns {Promise<Sample | null>} */
export async function sample(plan, signal) {
  const { files } = plan.source;
  if (files) {
    const data = await headOf(files[0], plan.reading.encoding);
    if (data === null) return null;
    plan = { ...plan, reading: { ...plan.reading, encoding: '' }, source: { title: '', inputSource: { type: 'inline', data } } };
  }
  /** @type {{columns: {name: string, type: string}[] | null, data: any[], timeColumn?: string}} */
  const reply = await post(`${indexer}/sampler`, { ...specOf({ ...plan, skipBadRows: true }), samplerConfig: { numRows: sampledRows, timeoutMs: waitMillis } }, signal);
  const columns = (reply.columns ?? []).map(({ name, type }) => ({ name, type: sqlTypes[type] ?? type.toUpperCase() }));
  const rows = reply.data.filter((record) => record.parsed).map(({ parsed }) =>
    columns.map(({ name }) => (name === '__time' ? new Date(parsed[name]).toISOString() : parsed[name] ?? null)));
  return {
    result: { columns, rows }, timeColumn: reply.timeColumn,
    problems: reply.data.filter((record) => record.unparseable),
    fields: [...new Set(reply.data.flatMap((record) => Object.keys(record.input ?? {})))],
  };
}
