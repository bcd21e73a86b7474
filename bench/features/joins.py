"""Joins auctions, impressions and clicks within 20 minutes, from the Kafka that OGHAM_TEST_KAFKA names, in 2 GiB.

It times a backlog, and then feeds the pipeline 100,000 events a second. A second pipeline reads the same topics while
its server is killed again and again. Both must give the rows of the batch run, and those that DuckDB gives.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Any

import duckdb
from druid_api import Client
from feature import Workbench

AUCTIONS = 6_000_000
BACKLOG = 0.85  # the share of the events that is there at the start
RATE = 100_000
KILLS = 4
TOPICS = ["auctions", "impressions", "clicks"]
COLUMNS = "id VARCHAR, parent VARCHAR, cents BIGINT"
SELECT = """SELECT a.__time, a.id AS auction, a.parent AS site, a.cents AS bid, i.id AS impression, i.cents AS paid, c.id AS click, c.cents AS earned
    FROM auctions a JOIN impressions i ON i.parent = a.id LEFT JOIN clicks c ON c.parent = i.id"""
DIGEST = """SELECT site, COUNT(*), COUNT(click), SUM(bid * paid), COALESCE(SUM(earned * paid), 0), SUM({millis} % 100003),
    SUM(LENGTH(auction) + LENGTH(impression)) FROM {rows} GROUP BY 1"""


def await_status(client: Client, reached: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    deadline = time.monotonic() + 600
    while not reached(status := client.call("GET", "/api/v1/pipelines").json()[0]):
        if status["error"] or time.monotonic() > deadline:
            raise AssertionError(f"the pipeline is stuck: {status}")
        time.sleep(0.05)
    return dict(status)


def measure(bench: Workbench) -> dict[str, float]:
    broker = os.environ.get("OGHAM_TEST_KAFKA")
    if not broker:
        return {}
    prefix = f"ogham_bench_{os.getpid()}_"
    generator = [str(bench.tools / "joins"), "-kafka", broker, "-prefix", prefix, "-folder", str(bench.folder), "-auctions", str(bench.scaled(AUCTIONS))]

    def generate(*arguments: str) -> int:
        return int(subprocess.check_output([*generator, *arguments]))

    def define(client: Client) -> None:
        for topic in TOPICS:
            client.sql(f"CREATE STREAM {topic} ({COLUMNS}) USING kafka(servers => '{broker}', topic => '{prefix}{topic}', time => 'ts')")
        client.sql(f"CREATE PIPELINE p INTO joined WITHIN INTERVAL '20' MINUTE AS {SELECT}")

    def digest(client: Client, table: str) -> list[tuple[Any, ...]]:
        return sorted(tuple(row) for row in client.sql(DIGEST.format(millis="TIMESTAMP_TO_MILLIS(__time)", rows=table)))

    figures, answers = {}, {}
    try:
        backlog = generate("-to", str(BACKLOG), "create", "send")
        with bench.serve("--memory", "2GiB") as server:
            client, start = Client(server.url), time.perf_counter()
            define(client)
            status = await_status(client, lambda s: s["stages"][0]["events"] == backlog)
            figures["backlog (events a second)"] = backlog / (time.perf_counter() - start)
            figures["backlog (events a processor second)"] = backlog / server.processor_seconds()
            figures["state (bytes for each waiting event)"] = status["stateBytes"] / status["stages"][1]["lagRecords"]

            start, before = time.perf_counter(), server.processor_seconds()
            events = backlog + generate("-from", str(BACKLOG), "-rate", str(RATE), "send")
            sent = time.perf_counter()
            await_status(client, lambda s: s["stages"][0]["events"] == events)
            figures[f"at {RATE:,} a second, cores used"] = (server.processor_seconds() - before) / (time.perf_counter() - start)
            figures[f"at {RATE:,} a second, last event to its checkpoint (s)"] = time.perf_counter() - sent
            generate("end")
            await_status(client, lambda s: s["stages"][1]["events"] == events)
            figures["most memory resident (MB)"] = server.memory_megabytes("VmHWM")
            answers["the stream"] = digest(client, "joined")

            sources = ", ".join(
                f"""{topic} AS (SELECT MILLIS_TO_TIMESTAMP(ts) AS __time, id, parent, cents
                    FROM TABLE(localfiles(files => '{bench.folder / topic}.csv', format => 'csv')) EXTEND (ts BIGINT, {COLUMNS}))""" for topic in TOPICS)
            start = time.perf_counter()
            client.sql(f"RUN PIPELINE p INTO batch OVERWRITE ALL WITH {sources}")
            figures["batch run (events a second)"] = events / (time.perf_counter() - start)
            answers["the batch run"] = digest(client, "batch")

        for life in range(KILLS + 1):
            with bench.serve("--memory", "2GiB", name="killed") as server:
                client = Client(server.url)
                if life == 0:
                    define(client)
                if life < KILLS:
                    await_status(client, lambda s, least=events * life / KILLS: s["stages"][0]["events"] >= least)  # type: ignore[misc]
                    time.sleep(0.4 * (life + 1))
                    os.kill(server.pid, signal.SIGKILL)
                else:
                    await_status(client, lambda s: s["stages"][1]["events"] == events)
                    answers["the stream that was killed"] = digest(client, "joined")
    finally:
        generate("delete")

    duck = duckdb.connect()
    for topic in TOPICS:
        duck.execute(f"CREATE VIEW {topic} AS FROM read_csv('{bench.folder / topic}.csv', header = false, names = ['__time', 'id', 'parent', 'cents'])")
    within = SELECT.replace("= a.id", "= a.id AND abs(i.__time - a.__time) <= 1200000") + " AND abs(c.__time - a.__time) <= 1200000"
    wanted = sorted(duck.execute(DIGEST.format(millis="__time", rows=f"({within})")).fetchall())
    for name, answer in answers.items():
        if answer != wanted:
            raise AssertionError(f"{name} differs from DuckDB: {answer[:2]} against {wanted[:2]}")
    return figures | {"rows that equal DuckDB's after kills": sum(row[1] for row in wanted)}
