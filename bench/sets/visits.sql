-- Three days of page views: 64-bit keys, long URLs, doubles that are not decimals, and millions of groups.
-- schema: declared

-- generate
SELECT arrival(i, 3) AS "timestamp",
  (hash(i, 1) >> 1)::BIGINT AS view_id, (hash(visitor, 2) >> 1)::BIGINT AS visitor_id, (hash(visitor, 3) >> 32)::BIGINT AS address,
  zipf(visitor, 4, 3000) AS region_id, site AS site_id,
  'https://' || word(site, 10) || '.example/' || word(page % 50, 20) || '/' || word(page, 30) || '-' || word(page, 34) || '?id=' || page
    || CASE WHEN uniform(i, 5) < 0.2 THEN '&utm_source=' || word(zipf(i, 6, 200), 40) || '&click=' || hex_id(i, 7, 10) ELSE '' END AS url,
  CASE WHEN uniform(i, 8) < 0.6 THEN 'https://www.' || word(zipf(i, 9, 20000), 50) || '.example/' || word(zipf(i, 10, 300), 60) END AS referrer,
  CASE WHEN uniform(i, 11) < 0.15 THEN word(zipf(i, 12, 30000), 70) || ' ' || word(zipf(i, 13, 1000), 80) ELSE '' END AS phrase,
  pick(visitor, 14, [1920, 1366, 390, 1536, 412, 1440, 2560]) AS screen_width,
  lognormal(i, 15, 5, 1) AS load_ms, uniform(i, 16) AS score
FROM (SELECT *, site * 100000 + zipf(i, 17, 20000) AS page FROM (
  SELECT i, floor(pow(uniform(i // 3, 18), 2) * getvariable('rows') / 3)::BIGINT AS visitor, zipf(i // 3, 19, 500) AS site FROM numbers));

-- parameter visitor
SELECT DISTINCT visitor_id FROM t ORDER BY hash(visitor_id) LIMIT 30;
-- parameter site
SELECT site_id FROM t GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 10 OFFSET 3;
-- parameter word
SELECT phrase[:5] FROM t WHERE phrase <> '' ORDER BY hash(phrase) LIMIT 30;

-- query load_times
SELECT AVG(load_ms), MIN(load_ms), MAX(load_ms), STDDEV_SAMP(load_ms) FROM t WHERE {all} AND score > 0.5;
-- query load_by_width
SELECT screen_width, AVG(load_ms * score), COUNT(*) FROM t WHERE {all} GROUP BY 1 ORDER BY 1;
-- query visitors
SELECT COUNT(DISTINCT visitor_id) FROM t WHERE {all};
-- query visitors_by_region
SELECT region_id, COUNT(DISTINCT visitor_id) AS v FROM t WHERE {all} GROUP BY 1 ORDER BY v DESC, 1 LIMIT 10;
-- query approximate_visitors tolerance=0.05
SELECT APPROX_COUNT_DISTINCT_DS_HLL(visitor_id) FROM t WHERE {all};
-- query busiest_visitors
SELECT visitor_id, COUNT(*) AS n FROM t WHERE {all} GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- query visitor_and_phrase
SELECT visitor_id, phrase, COUNT(*) AS n FROM t WHERE {all} GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10;
-- query every_view
SELECT view_id, address, COUNT(*) AS n, AVG(screen_width) FROM t WHERE {all} GROUP BY 1, 2 ORDER BY n DESC, 1 LIMIT 10;
-- query top_urls
SELECT url, COUNT(*) AS n FROM t WHERE {all} GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- query urls_of_one_site
SELECT url, COUNT(*) AS n FROM t WHERE {day} AND site_id = {site} GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- query url_lengths
SELECT site_id, AVG(LENGTH(url)) AS l FROM t WHERE {all} GROUP BY 1 ORDER BY l DESC, 1 LIMIT 10;
-- query referring_hosts
SELECT REGEXP_EXTRACT(referrer, '^https://www[.]([^/]+)/', 1) AS host, COUNT(*) AS n FROM t WHERE {all} AND referrer IS NOT NULL GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- query url_search
SELECT COUNT(*), MIN(url) FROM t WHERE {all} AND url LIKE '%{word}%';
-- query first_phrases
SELECT phrase FROM t WHERE {all} AND phrase <> '' ORDER BY phrase LIMIT 10;
-- query slowest_views
SELECT view_id, url, load_ms FROM t WHERE {all} ORDER BY load_ms DESC LIMIT 10;
-- query middling_visitors
SELECT MAX(middle) FROM (SELECT visitor_id, QUANTILE_DISC(score, 0.5) AS middle FROM t WHERE {all} GROUP BY 1) s;
-- query pages_seen_again
SELECT COUNT(*) FROM t WHERE {all} AND url IN (SELECT url FROM t WHERE {day} AND screen_width = 390);
-- query one_visitor
SELECT view_id, url FROM t WHERE visitor_id = {visitor} ORDER BY 1;
