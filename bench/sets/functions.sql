-- One query for each family of functions, on values that seldom repeat, so that a function runs for nearly every row.
-- schema: discovered

-- generate
SELECT arrival(i, 7) AS "timestamp",
  (hash(i, 1) >> 24)::BIGINT AS n, lognormal(i, 2, 2, 1) AS x, among(i, 3, 1000) AS small,
  word(zipf(i, 4, 50), 10) AS kind, word(among(i, 5, 100000000), 20) || ' ' || word(zipf(i, 6, 5000), 30) || '-' || among(i, 7, 1000) AS line,
  '10.' || among(i, 8, 256) || '.' || among(i, 9, 256) || '.' || among(i, 10, 256) AS ip,
  [among(i, 11, 100), among(i, 12, 100), among(i, 13, 100)][:1 + among(i, 14, 3)] AS sizes,
  [word(zipf(i, 15, 200), 40), word(zipf(i, 16, 200), 40)] AS tags,
  {'depth': among(i, 17, 50), 'name': word(zipf(i, 18, 1000), 50)} AS detail
FROM numbers;

-- query arithmetic
SELECT SUM((n + small) * 3 - MOD(n, 7) + x / 2) FROM t WHERE {all};
-- query mathematics
SELECT SUM(SQRT(x) + LN(x) + ROUND(x, 2) + ABS(SIN(x)) + POWER(x, 1.5)) FROM t WHERE {all};
-- query bits
SELECT SUM(BITWISE_AND(BITWISE_XOR(n, small), 65535)) FROM t WHERE {all};
-- query conditions
SELECT SUM(CASE WHEN x > small THEN GREATEST(x, n) ELSE COALESCE(NULLIF(small, 5), x) END) FROM t WHERE {all};
-- query casts
SELECT MAX(CAST(n AS VARCHAR)), SUM(CAST(n AS DOUBLE)) FROM t WHERE {all};
-- query text
SELECT MAX(UPPER(line)), SUM(LENGTH(REPLACE(line, 'a', 'xy'))), MIN(SUBSTRING(line, 3, 5)) FROM t WHERE {all};
-- query text_of_two_columns
SELECT MAX(CONCAT(kind, ':', line)) FROM t WHERE {all};
-- query patterns
SELECT COUNT(*) FILTER (WHERE line LIKE 'b%a_-1%'), MAX(REGEXP_EXTRACT(line, '([a-z]+)-[0-9]+', 1)) FROM t WHERE {all};
-- query time_parts
SELECT SUM(EXTRACT(MINUTE FROM __time) + EXTRACT(DOY FROM __time)), MAX(DATE_TRUNC('month', __time + INTERVAL '36' HOUR)) FROM t WHERE {all};
-- query time_text
SELECT MAX(TIME_FORMAT(__time, 'yyyy-MM-dd HH:mm:ss')) FROM t WHERE {all};
-- query arrays
SELECT SUM(ARRAY_LENGTH(ARRAY_APPEND(sizes, small))), COUNT(*) FILTER (WHERE ARRAY_CONTAINS(sizes, 7)) FROM t WHERE {all};
-- query arrays_of_text
SELECT MAX(ARRAY_TO_STRING(tags, ',')), SUM(ARRAY_LENGTH(STRING_TO_ARRAY(line, ' '))) FROM t WHERE {all};
-- query unnest
SELECT tag, COUNT(*) AS c FROM t, UNNEST(tags) AS u(tag) WHERE {all} GROUP BY 1 ORDER BY c DESC, 1 LIMIT 10;
-- query json
SELECT JSON_VALUE(detail, '$.name'), SUM(JSON_VALUE(detail, '$.depth' RETURNING BIGINT)) AS d FROM t WHERE {all} GROUP BY 1 ORDER BY d DESC, 1 LIMIT 10;
-- query json_text
SELECT MAX(TO_JSON_STRING(detail)) FROM t WHERE {all};
-- query addresses
SELECT MAX(IPV4_PARSE(ip)) FROM t WHERE {all};
-- query statistics
SELECT kind, VAR_POP(x), BIT_XOR(n), LATEST_BY(small, MILLIS_TO_TIMESTAMP(n)) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query exact_percentiles
SELECT kind, QUANTILE_DISC(x, 0.9) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query sketches tolerance=0.05
SELECT APPROX_COUNT_DISTINCT_DS_HLL(n), APPROX_QUANTILE_DS(x, 0.5) FROM t WHERE {all};
-- query windows
SELECT SUM(gap), MAX(recent) FROM (SELECT n - LAG(n) OVER w AS gap, AVG(x) OVER (PARTITION BY small ORDER BY n, x ROWS 5 PRECEDING) AS recent FROM t WHERE {all} WINDOW w AS (PARTITION BY small ORDER BY n, x)) s;
