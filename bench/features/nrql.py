"""Times NRQL beside the SQL that a person would write for the same answer, on `logs`, and progressive queries beside plain ones."""

import statistics
import time
from collections.abc import Callable
from functools import partial

from engines import NO_CACHES, DruidApi
from feature import Workbench

ROUNDS = 7
ERRORS = "severity = 'ERROR'"
BUCKET = "TIME_FLOOR(__time, 'PT30M')"
BINS = "LEAST(FLOOR(duration_ms / 25), 39)"

# In the SQL, {t} is the rows of the range, and {earlier} those of the day before.
PAIRS = {
    "events": (f"SELECT service, message WHERE {ERRORS}", f"SELECT __time, service, message FROM {{t}} WHERE {ERRORS} ORDER BY 1 DESC LIMIT 100"),
    "where": ("SELECT count(*) WHERE message LIKE '%timed out%' AND region != 'eu-west-1' AND http.status IN (500, 503)",
              "SELECT COUNT(*) FROM {t} WHERE message ILIKE '%timed out%' AND region <> 'eu-west-1' AND JSON_VALUE(http, '$.status' RETURNING BIGINT) IN (500, 503)"),
    "negation": ("SELECT count(*) WHERE severity NOT IN ('INFO', 'DEBUG')", "SELECT COUNT(*) FROM {t} WHERE severity NOT IN ('INFO', 'DEBUG')"),
    "facet": ("SELECT average(duration_ms), max(duration_ms), sum(queue_depth) FACET host",
              "SELECT host, AVG(duration_ms), MAX(duration_ms), SUM(queue_depth) FROM {t} GROUP BY 1 ORDER BY 2 DESC LIMIT 10"),
    "cases": ("SELECT count(*) FACET CASES (WHERE duration_ms < 10 AS 'fast', WHERE duration_ms >= 10 AS 'slow')",
              "SELECT CASE WHEN duration_ms < 10 THEN 'fast' WHEN duration_ms >= 10 THEN 'slow' END, COUNT(*) FROM {t} GROUP BY 1"),
    "series": (f"SELECT rate(count(*), 1 minute), percentage(count(*), WHERE {ERRORS}) TIMESERIES",
               f"SELECT {BUCKET}, COUNT(*) / 30e0, 100e0 * COUNT(*) FILTER (WHERE {ERRORS}) / COUNT(*) FROM {{t}} GROUP BY 1"),
    "facet series": ("SELECT average(duration_ms) FACET service TIMESERIES",
                     (f"SELECT service, {BUCKET}, AVG(duration_ms) FROM {{t}} WHERE service IN "
                     "(SELECT service FROM {t} GROUP BY 1 ORDER BY AVG(duration_ms) DESC LIMIT 10) GROUP BY 1, 2")),
    "many facets series": ("SELECT count(*) FACET customer TIMESERIES",
                           (f"SELECT customer, {BUCKET}, COUNT(*) FROM {{t}} WHERE customer IN "
                           "(SELECT customer FROM {t} WHERE customer IS NOT NULL GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 10) GROUP BY 1, 2")),
    "slide": ("SELECT count(*) TIMESERIES 2 hours SLIDE BY 30 minutes",
              f"SELECT {BUCKET}, SUM(COUNT(*)) OVER (ORDER BY {BUCKET} ROWS BETWEEN CURRENT ROW AND 3 FOLLOWING) FROM {{t}} GROUP BY 1"),
    "compare": ("SELECT average(duration_ms) COMPARE WITH 1 day ago", "SELECT (SELECT AVG(duration_ms) FROM {t}), (SELECT AVG(duration_ms) FROM {earlier})"),
    "nested": ("SELECT max(n) FROM (SELECT count(*) AS n FROM t FACET host)", "SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM {t} GROUP BY host)"),
    "unique": ("SELECT uniqueCount(customer), latest(release) FACET region", "SELECT region, COUNT(DISTINCT customer), LATEST(release) FROM {t} GROUP BY 1"),
    "percentile": ("SELECT percentile(duration_ms, 50, 99)", "SELECT APPROX_QUANTILE_DS(duration_ms, 0.5, 1024), APPROX_QUANTILE_DS(duration_ms, 0.99, 1024) FROM {t}"),
    "histogram": ("SELECT histogram(duration_ms, 1000)", f"SELECT {BINS}, COUNT(*) FROM {{t}} GROUP BY 1"),
    "apdex": ("SELECT apdex(duration_ms, t: 20)", "SELECT (COUNT_IF(duration_ms <= 20) + COUNT_IF(duration_ms <= 80)) / 2e0 / COUNT(duration_ms) FROM {t}"),
    "funnel": (f"SELECT funnel(customer, WHERE severity = 'WARN', WHERE {ERRORS})",
               f"SELECT COUNT_IF(a), COUNT_IF(a AND b) FROM (SELECT BOOL_OR(severity = 'WARN') AS a, BOOL_OR({ERRORS}) AS b FROM {{t}} GROUP BY customer)"),
}

SLOW = {
    "few groups": "SELECT service, COUNT(*) FROM t WHERE REGEXP_LIKE(message, '[a-f]\\w*\\s.*[0-4]{2}') GROUP BY 1",
    "top rows": "SELECT message FROM t ORDER BY REVERSE(message) LIMIT 10",
}


def medians(*runs: Callable[[], object]) -> list[float]:
    """Milliseconds for each, taken in turns after one round to warm up."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(1 + ROUNDS):
        for run, own in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in times]


def measure(bench: Workbench) -> dict[str, float]:
    data = bench.data("logs")
    figures: dict[str, float] = {}
    with bench.serve() as server:
        ogham = DruidApi(server.url)
        ogham.prepare(data)
        ogham.load(data, {"segments": "hour"})
        [[now]] = ogham.query("SELECT TIME_CEIL(MAX(__time), 'PT1H') FROM t")
        context = NO_CACHES | {"sqlCurrentTimestamp": now}
        ranges = {name: f"(SELECT * FROM t WHERE __time >= NOW() - INTERVAL '{days + 1}' DAY AND __time < NOW() - INTERVAL '{days}' DAY)"
                  for days, name in enumerate(["t", "earlier"])}
        ratios = []
        for name, (nrql, sql) in PAIRS.items():
            nrql = ogham.on_table(f"{nrql}{'' if 'FROM' in nrql else ' FROM t'} SINCE 1 day ago")
            ours, theirs = medians(partial(ogham.client.sql, nrql, context | {"dialect": "nrql"}),
                                   partial(ogham.client.sql, ogham.on_table(sql.format(**ranges)), context))
            figures |= {f"{name}, NRQL (ms)": ours, f"{name}, SQL (ms)": theirs}
            ratios.append(ours / theirs)
        figures["NRQL's time over SQL's, geometric mean"] = statistics.geometric_mean(ratios)

        for name, sql in SLOW.items():
            def progressively(sql: str = sql) -> None:
                body = {"query": ogham.on_table(sql), "context": NO_CACHES | {"progressInterval": 50}}
                if b"event: result" not in (reply := ogham.client.call("POST", "/api/v1/progressive", body).body):
                    raise AssertionError(reply[-500:])

            figures[f"{name}, progressive (ms)"], figures[f"{name}, plain (ms)"] = medians(progressively, partial(ogham.query, sql))
    return figures
