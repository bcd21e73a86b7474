"""Joins `ads` with a table of 100,000 rows in the PostgreSQL that OGHAM_TEST_POSTGRES names, changing it before each query. Needs psql."""

import os
import statistics
import subprocess
import time
from urllib.parse import unquote, urlsplit

from engines import DruidApi
from feature import Workbench

ROWS = 100_000
ROUNDS = 12


def text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def measure(bench: Workbench) -> dict[str, float]:
    address = os.environ.get("OGHAM_TEST_POSTGRES")
    if not address:
        return {}
    url, remote = urlsplit(address), f"ogham_bench_{os.getpid()}"

    def psql(statements: str) -> None:
        subprocess.run(["psql", "-qX", "-v", "ON_ERROR_STOP=1", address], input=statements, text=True, check=True)

    data, figures = bench.data("ads"), {}
    with bench.serve() as server:
        ogham = DruidApi(server.url)
        ogham.prepare(data)
        ogham.load(data)
        for label, column in {"few keys": "advertiser", "many keys": "user_id"}.items():
            keys = ogham.query(f"SELECT {column}, COUNT(*) FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {ROWS}")
            names = [name for name, _ in keys] + [f"unseen {n}" for n in range(ROWS - len(keys))]
            try:
                psql(f"CREATE TABLE {remote} (name text PRIMARY KEY, tier text); COPY {remote} FROM STDIN;\n"
                     + "".join(f"{name}\ttier {n % 5}\n" for n, name in enumerate(names)) + f"\\.\nVACUUM ANALYZE {remote};")
                ogham.client.sql(f"""CREATE OR REPLACE EXTERNAL TABLE accounts USING postgres(
                    uri => {text(f"postgresql://{url.netloc.rpartition('@')[2]}{url.path}")}, table => '{remote}',
                    user => {text(unquote(url.username or ""))}, password => {text(unquote(url.password or ""))})""")
                query = ogham.on_table(f"SELECT tier, COUNT(*), SUM(revenue) FROM t JOIN accounts ON {column} = name GROUP BY 1")
                millis, before = [], server.processor_seconds()
                for n in range(ROUNDS):
                    name, events = keys[n]
                    psql(f"UPDATE {remote} SET tier = 'changed {n}' WHERE name = {text(name)}")
                    start = time.perf_counter()
                    counts = {row[0]: row[1] for row in ogham.client.sql(query)}  # with the caches on
                    millis.append(1000 * (time.perf_counter() - start))
                    if counts.get(f"changed {n}") != events or sum(counts.values()) != sum(count for _, count in keys):
                        raise AssertionError(f"the query after change {n} gave {counts}")
                figures[f"join on {label} (ms)"] = statistics.median(millis)
                figures[f"join on {label}, Ogham's processor time (ms)"] = 1000 * (server.processor_seconds() - before) / ROUNDS
                figures[f"join on {label}, changes seen by the next query"] = len(millis)
            finally:
                psql(f"DROP TABLE IF EXISTS {remote}")
    return figures
