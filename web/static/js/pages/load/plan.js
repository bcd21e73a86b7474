// What the user has chosen, and the spec that says the same to the server.

/** @typedef {{title: string, files?: File[], inputSource?: object, stream?: object}} Source It has one of the three. */
/**
 * @typedef {object} Plan
 * @property {Source} source
 * @property {string} table
 * @property {string} timeColumn '' to find it in a file, or to use a message's own time
 * @property {string} timeFormat
 * @property {Record<string, string>} reading options of the format "auto"
 * @property {boolean} skipBadRows
 * @property {string} rollup a granularity, or '' to keep every row
 * @property {Map<string, 'keep' | 'longSum' | 'doubleSum' | 'drop'>} roles what rollup does with each column
 */

/** @param {Source} source @returns {Plan} */
export const newPlan = (source) => ({
  source, timeColumn: '', timeFormat: '', reading: {}, skipBadRows: false, rollup: '', roles: new Map(),
  table: (source.stream ? source.title : source.title.replace(/(\.[a-z]\w{0,6})+$/i, '')).replace(/[^\p{L}\d]+/gu, '_').replace(/^_|_$/g, '') || 'data',
});

/** @param {Plan} plan */
export function dataSchema({ source, table, timeColumn, timeFormat, rollup, roles }) {
  const column = timeColumn || (source.stream ? 'kafka.timestamp' : '');
  const columnsTo = (/** @type {string[]} */ ...wanted) => [...roles].filter(([, role]) => rollup && wanted.includes(role));
  return {
    dataSource: table.trim(),
    ...(column || timeFormat) && { timestampSpec: { column, format: timeFormat || 'auto' } },
    dimensionsSpec: { useSchemaDiscovery: true, ...rollup && { dimensionExclusions: columnsTo('drop').map(([name]) => name) } },
    ...rollup && {
      metricsSpec: [
        { type: 'count', name: roles.has('count') ? 'merged_rows' : 'count' },
        ...columnsTo('longSum', 'doubleSum').map(([name, type]) => ({ type, name, fieldName: name })),
      ],
    },
    granularitySpec: { rollup: Boolean(rollup), queryGranularity: rollup || 'none' },
  };
}

/** Options that list columns are typed with commas between the names. @param {Plan} plan */
export const readingOptions = ({ reading }) => Object.fromEntries(Object.entries(reading).filter(([, value]) => value)
  .map(([option, value]) => [option, /columns$/i.test(option) ? value.split(',').map((name) => name.trim()) : value]));

/** A supervisor for a stream, and otherwise a task. @param {Plan} plan */
export function specOf(plan) {
  const { stream, inputSource } = plan.source;
  if (stream) {
    const inputFormat = plan.timeColumn ? { type: 'json' } : { type: 'kafka', valueFormat: { type: 'json' } };
    return { type: 'kafka', spec: { dataSchema: dataSchema(plan), ioConfig: { ...stream, inputFormat, useEarliestOffset: true } } };
  }
  const inputFormat = { type: 'auto', ...readingOptions(plan) };
  return {
    type: 'index_parallel',
    spec: { dataSchema: dataSchema(plan), ioConfig: { inputSource, inputFormat, appendToExisting: true }, tuningConfig: plan.skipBadRows ? {} : { maxParseExceptions: 0 } },
  };
}
