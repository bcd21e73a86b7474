-- A day of device reports with 500 sparse attributes, about five to an event, loaded with no schema.
-- schema: discovered

-- generate
SELECT arrival(i, 1) + INTERVAL (i * 6 // getvariable('rows')) HOUR AS "timestamp",
  'device-' || device AS device, word(model, 10) AS model, word(zipf(device, 1, 40), 20) AS plant,
  -- repeat 400: CASE WHEN model = {k} % 100 THEN round(20 + 10 * uniform(i, {k} + 30), 1) END AS reading_{k},
  -- repeat 100: CASE WHEN model = {k} THEN pick(i, 2, ['ok', 'idle', 'hot', 'fault']) END AS state_{k},
  among(i, 3, 101) AS battery
FROM (SELECT *, zipf(device, 4, 100) - 1 AS model FROM (SELECT i, among(i, 5, 200000) AS device FROM numbers));

-- parameter k
SELECT unnest(range(5, 60));

-- query one_reading
SELECT COUNT(reading_{k}), AVG(reading_{k}), MAX(reading_{k}) FROM t WHERE {all};
-- query reading_by_hour
SELECT DATE_TRUNC('hour', __time), AVG(reading_{k}) FROM t WHERE {all} AND reading_{k} IS NOT NULL GROUP BY 1 ORDER BY 1;
-- query reading_by_plant
SELECT plant, SUM(reading_{k}), COUNT(*) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query faults
SELECT device, COUNT(*) AS n FROM t WHERE {all} AND state_{k} = 'fault' GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- query any_of_several
SELECT model, COUNT(*) FROM t WHERE {all} AND (reading_{k} > 29 OR reading_101 > 29 OR reading_202 > 29 OR state_3 = 'hot') GROUP BY 1 ORDER BY 1;
-- query first_present
SELECT AVG(COALESCE(reading_{k}, reading_102, reading_303)) FROM t WHERE {all} AND battery < 50;
