"""Deleting one user from `ads`, and its queries with a tenth of the rows deleted at random."""

import random
import statistics
import time
from datetime import datetime

from engines import DruidApi
from feature import Workbench

from bench import draw

ROUNDS = 5


def measure(bench: Workbench) -> dict[str, float]:
    data = bench.data("ads")
    with bench.serve() as server:
        clean, holed = DruidApi(server.url), DruidApi(server.url)
        clean.prepare(data)
        clean.load(data)
        holed.table = "holed"
        sql = clean.client.sql
        sql(f"CREATE TABLE holed CLONE {clean.table}")

        def timed(statement: str) -> float:
            start = time.perf_counter()
            sql(statement)
            return 1000 * (time.perf_counter() - start)

        def common(column: str, count: int, offset: int) -> list[str]:
            return [row[0] for row in clean.query(f"SELECT {column} FROM t GROUP BY 1 ORDER BY COUNT(*) DESC, 1 LIMIT {count} OFFSET {offset}")]

        users = common("user_id", 40, 100)
        deletes = [timed(f"DELETE FROM holed WHERE user_id = '{user}'") for user in users[:10]]
        updates = [timed(f"UPDATE holed SET gender = NULL WHERE user_id = '{user}'") for user in users[10:13]]
        tenth = timed("DELETE FROM holed WHERE MOD(TIMESTAMP_TO_MILLIS(__time) / 10 + latency_ms, 10) = 0")

        pools = {"country": common("country", 8, 1), "publisher": common("publisher", 30, 20), "advertiser": common("advertiser", 20, 5),
                 "user": users[13:], "syllables": [site[1:4] for site in common("site", 30, 0)]}
        first, last = (datetime.fromisoformat(end).replace(tzinfo=None) for end in clean.query("SELECT MIN(__time), MAX(__time) FROM t")[0])
        rng, ratios = random.Random(1), {}
        for name, _, template in data.queries:
            times: dict[DruidApi, list[float]] = {clean: [], holed: []}
            for _ in range(1 + ROUNDS):
                query = template.format(**draw(rng, pools, first, last))
                for engine in rng.sample(list(times), 2):
                    start = time.perf_counter()
                    engine.query(query)
                    times[engine].append(time.perf_counter() - start)
            ratios[name] = statistics.median(h / c for h, c in zip(times[holed][1:], times[clean][1:], strict=True))
            print(f"{name:28}{1000 * min(times[clean]):8.2f} ms{ratios[name]:6.2f}x", flush=True)
        return {
            "delete one user (ms)": statistics.median(deletes), "first such delete (ms)": deletes[0],
            "update one user (ms)": statistics.median(updates), "delete a tenth (ms)": tenth,
            "share of rows deleted": 1 - holed.query("SELECT COUNT(*) FROM t")[0][0] / data.rows,
            "slowdown, geometric mean": statistics.geometric_mean(ratios.values()), "slowdown, worst": max(ratios.values()),
        }
