// The words of each query language, for highlighting and completion.

/** @typedef {'druid' | 'nrql' | 'mysql'} Dialect */

/** @type {[Dialect, string][]} */
export const dialects = [['druid', 'SQL'], ['nrql', 'NRQL'], ['mysql', 'MySQL']];

/** @param {unknown} name @returns {Dialect} */
export const toDialect = (name) => dialects.find(([id]) => id === name)?.[0] ?? 'druid';

/** @param {string} text */
const list = (text) => text.split(/\s+/);

export const sqlKeywords = list(`SELECT FROM WHERE GROUP BY ORDER HAVING LIMIT OFFSET AS AND OR NOT IN IS NULL TRUE FALSE LIKE ILIKE BETWEEN CASE WHEN
  THEN ELSE END DISTINCT ALL ANY EXISTS JOIN INNER LEFT RIGHT FULL OUTER CROSS NATURAL ON USING UNION INTERSECT EXCEPT WITH ASC DESC NULLS
  FILTER OVER PARTITION WINDOW QUALIFY ROWS RANGE UNNEST LATERAL VALUES CAST INTERVAL TIMESTAMP DATE CURRENT_TIMESTAMP EXPLAIN ANALYZE SET
  ROLLUP CUBE GROUPING SETS PIVOT UNPIVOT INSERT REPLACE INTO OVERWRITE PARTITIONED CLUSTERED TABLE TO YEAR MONTH DAY HOUR MINUTE SECOND`);

/** How SQL's statements begin. */
export const statements = `SELECT, WITH, EXPLAIN, INSERT INTO, REPLACE INTO, UPDATE, DELETE FROM, DESCRIBE, SHOW TABLES, SHOW CREATE TABLE, SHOW RULES,
  SHOW PIPELINES, SHOW STREAMS, CREATE TABLE, CREATE EXTERNAL TABLE, CREATE RULE, CREATE TELEMETRY RULES, CREATE STREAM, CREATE PIPELINE, ALTER TABLE,
  ALTER PIPELINE, DROP TABLE, DROP EXTERNAL TABLE, DROP RULE, DROP TELEMETRY RULES, DROP STREAM, DROP PIPELINE, TRUNCATE TABLE, PURGE TABLE,
  RESTORE TABLE, DRY RUN CREATE RULE, RUN PIPELINE`.split(/,\s+/);

/** The first words of the statements that are no query. */
export const commandStarts = list('UPDATE DELETE DESCRIBE SHOW CREATE ALTER DROP TRUNCATE PURGE RESTORE DRY RUN');

/** Keywords only in those statements, since they are common names elsewhere. */
export const commandKeywords = [...commandStarts, ...list(`IF TABLES EXTERNAL PRIMARY KEY VERSION RENAME RETENTION REPLICAS DEFAULT RULE RULES TELEMETRY EVENTS ATTRIBUTES MASK HASH
  ENTITY RELATIONSHIP PARENT STREAM STREAMS PIPELINE PIPELINES WITHIN LATENESS SUSPEND RESUME KEEP REJECTS`)];

export const nrqlKeywords = list(`SELECT FROM WHERE FACET CASES TIMESERIES AUTO MAX SLIDE BY SINCE UNTIL AGO COMPARE WITH TIMEZONE LIMIT OFFSET ORDER ASC DESC
  AS AND OR NOT IN IS NULL TRUE FALSE LIKE RLIKE EXPLAIN ANALYZE NOW TODAY YESTERDAY THIS LAST SECOND SECONDS MINUTE MINUTES HOUR HOURS DAY DAYS WEEK WEEKS MONTH MONTHS`);

export const nrqlFunctions = list(`count sum average min max stddev stdvar latest earliest uniqueCount uniques percentile median histogram cdfPercentage apdex
  filter percentage rate aggregationEndTime funnel keyset abs ceil floor round mod pow sqrt exp ln log log2 log10 clamp_min clamp_max buckets
  concat lower upper length substring position indexOf capture aparse yearOf quarterOf monthOf weekOf weekdayOf dateOf dayOfMonthOf daysInMonthOf
  hourOf minuteOf toDatetime toTimestamp if numeric string boolean eventType`);
