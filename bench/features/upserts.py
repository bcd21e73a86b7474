"""Keyed tables: upserts into 50 million keys within 2 GiB, and queries on `ads` once a tenth of its rows are replaced."""

import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import duckdb
from druid_api import Client
from engines import ClickHouse, DruidApi, DuckDB
from feature import Workbench

from bench import WARM_UP_ROUNDS, draw, time_query

PUSH_ROWS = 5000
SENDERS = 2
ROUNDS = 3
ORDER = """SELECT {id} AS id, 1767225600000 + {age} AS "timestamp", 'customer ' || hash(i, 1) % 100000 AS customer,
  ['new', 'paid', 'sent', 'returned'][(1 + hash(i, 2) % 4)::INT] AS status, (hash(i, 3) % 100000) / 100 AS amount FROM range({rows}) r(i)"""


def load(client: Client, table: str, file: Path) -> None:
    client.run_task({"type": "index_parallel", "spec": {
        "dataSchema": {"dataSource": table, "timestampSpec": {"column": "timestamp", "format": "millis"},
                       "dimensionsSpec": {"useSchemaDiscovery": True}, "granularitySpec": {"rollup": False}},
        "ioConfig": {"inputSource": {"type": "local", "files": [str(file)]}, "inputFormat": {"type": "parquet"}, "appendToExisting": True}}})


def measure_upserts(bench: Workbench) -> dict[str, float]:
    """Pushes go to random keys and move their rows to today, while a reader counts the table every second."""
    keys, upserts = bench.scaled(50_000_000), bench.scaled(5_000_000)
    month = 30 * 86_400_000
    duckdb.execute(f"COPY ({ORDER.format(id='i', age=f'i * {month} // {keys}', rows=keys)}) TO '{bench.folder}/orders.parquet'")
    duckdb.execute(f"COPY ({ORDER.format(id=f'hash(i) % {keys}', age=f'{month} + i', rows=upserts)}) TO '{bench.folder}/upserts.json'")
    lines = (bench.folder / "upserts.json").read_bytes().splitlines(keepends=True)
    bodies = [b"".join(lines[i:i + PUSH_ROWS]) for i in range(0, len(lines), PUSH_ROWS)]
    del lines
    with bench.serve("--memory", "2GiB", name="orders") as server:
        client = Client(server.url)
        client.sql("CREATE TABLE orders (id BIGINT PRIMARY KEY)")
        start = time.perf_counter()
        load(client, "orders", bench.folder / "orders.parquet")
        load_seconds, done = time.perf_counter() - start, threading.Event()

        def send(first: int) -> None:
            sender = Client(server.url)
            for body in bodies[first::SENDERS]:
                while (reply := sender.call("POST", "/api/v1/tables/orders/events", body)).status == 429:
                    time.sleep(0.1)
                assert reply.json()["rejected"] == 0

        def watch() -> tuple[float, float]:
            times: list[float] = []
            reader, megabytes = Client(server.url), 0.0
            while not times or not done.wait(1):
                asked = time.perf_counter()
                assert reader.sql("SELECT COUNT(*) FROM orders") == [[keys]]
                times.append(time.perf_counter() - asked)
                megabytes = max(megabytes, server.memory_megabytes("RssAnon"))
            return 1000 * statistics.median(times), megabytes

        with ThreadPoolExecutor(SENDERS + 1) as pool:
            start, used = time.perf_counter(), server.processor_seconds()
            watching = pool.submit(watch)
            try:
                list(pool.map(send, range(SENDERS)))
                client.sql("CREATE TABLE published CLONE orders")  # which publishes all that is live
            finally:
                done.set()
            seconds, used = time.perf_counter() - start, server.processor_seconds() - used
            count_ms, megabytes = watching.result()
        assert client.sql("SELECT COUNT(*) FROM published") == [[keys]]
    return {"keys loaded a second": keys / load_seconds, "upserts a second": upserts / seconds, "upserts a processor second": upserts / used,
            "count meanwhile (ms)": count_ms, "memory meanwhile (MB)": megabytes}


def measure_queries(bench: Workbench) -> dict[str, float]:
    """No row changes its time, so that ClickHouse can keep its table in order of time. Neither engine merges meanwhile."""
    data, reference = bench.data("ads"), DuckDB(bench.folder)
    reference.load(data)
    clickhouse = ClickHouse(bench.folder, reference)
    clickhouse.prepare(data)
    clickhouse.db.query(f"""CREATE OR REPLACE TABLE t (__time DateTime64(3) CODEC(Delta, LZ4), {clickhouse.fields}, id Int64)
        ENGINE = ReplacingMergeTree ORDER BY (__time, id)""")
    clickhouse.db.query("SET final = 1")
    pools = {name: [row[0] for row in reference.exact(sql)] for name, sql in data.parameters.items()}
    first, last = reference.exact("SELECT min(__time), max(__time) FROM t")[0]
    with bench.serve(name="ads") as server:
        ogham = DruidApi(server.url)
        ogham.table = "ads"
        ogham.client.sql("CREATE TABLE ads (id BIGINT PRIMARY KEY)")

        def write(name: str, condition: str) -> None:
            file = bench.folder / f"{name}.parquet"
            reference.db.execute(f"""COPY (SELECT epoch_ms(__time) AS "timestamp", * EXCLUDE (__time), rowid AS id FROM t WHERE {condition}) TO '{file}'""")
            load(ogham.client, "ads", file)
            clickhouse.db.query(f"INSERT INTO t SELECT fromUnixTimestamp64Milli(timestamp), * EXCEPT timestamp FROM file('{file}')")

        write("all", "true")
        clickhouse.db.query("OPTIMIZE TABLE t FINAL")
        clickhouse.db.query("SYSTEM STOP MERGES t")
        ogham.client.sql("CREATE TABLE clean CLONE ads")
        clean = DruidApi(server.url)
        clean.table = "clean"
        tenth = "hash(rowid) % 10 = 0"
        reference.db.execute(f"UPDATE t SET latency_ms = latency_ms + 1 WHERE {tenth}")
        write("tenth", tenth)
        engines: dict[str, Any] = {"duckdb": reference, "clean": clean, "ogham": ogham, "clickhouse": clickhouse}
        rng, slowdowns, leads = random.Random(1), [], []
        for name, tolerance, template in data.queries:
            cells = time_query(engines, [template.format(**draw(rng, pools, first, last)) for _ in range(WARM_UP_ROUNDS + ROUNDS)], float(tolerance or 0))
            assert not cells["ogham"]["fault"], f"{name}: {cells['ogham']['fault']}"
            slowdowns.append(cells["ogham"]["value"] / cells["clean"]["value"])
            leads.append(cells["clickhouse"]["value"] / cells["ogham"]["value"])
            print(f"{name:28}" + "".join(f"{engine} {cells[engine]['value']:8.2f} ms  " for engine in ("clean", "ogham", "clickhouse")), flush=True)
    clickhouse.close()
    return {"replaced over clean time": statistics.geometric_mean(slowdowns), "replaced over clean time, worst": max(slowdowns),
            "ClickHouse FINAL over ours": statistics.geometric_mean(leads), "ClickHouse FINAL over ours, worst": min(leads)}


def measure(bench: Workbench) -> dict[str, float]:
    return measure_upserts(bench) | measure_queries(bench)
