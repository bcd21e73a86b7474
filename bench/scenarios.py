"""What is measured besides warm queries on a freshly loaded table. Each function returns its figures by name."""

import json
import random
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from engines import NO_CACHES, DruidApi
from server import Server, serving

from bench import DataSet, draw, read_into_cache

Figures = dict[str, float]


@dataclass
class Trial:
    """One data set after bench.py has run it, leaving its table in the folder."""

    tools: Path
    folder: Path
    data: DataSet
    run: dict[str, Any]  # what bench.py wrote
    druid: str | None = None  # the URL of one that holds the table too

    def serve(self, name: str = "data", *flags: str, **variables: str) -> Any:
        return serving(self.tools / "ogham", self.folder / name, *flags, variables=variables)

    def engine(self, server: Server) -> DruidApi:
        engine = DruidApi(server.url)
        engine.prepare(self.data)
        return engine

    def statements(self, template: str, count: int) -> list[str]:
        rng, (first, last) = random.Random(count), map(datetime.fromisoformat, self.run["times"])
        return [template.format(**draw(rng, self.run["pools"], first, last)) for _ in range(count)]

    def templates(self) -> dict[str, str]:
        return {name: template for name, _, template in self.data.queries}

    def best_peer(self, row: str) -> float:
        return float(min(cell["value"] for name, cell in self.run["table"][row].items() if name != "ogham" and cell["value"]))

    def slowdown(self, engine: DruidApi) -> float:
        """The geometric mean of warm times on another table, over those on the set's own."""
        ratios = []
        for name, template in self.templates().items():
            times = [millis(engine.query, sql) for sql in self.statements(template, 7)]
            ratios.append(statistics.median(times[2:]) / self.run["table"][name]["ogham"]["value"])
        return statistics.geometric_mean(ratios)

    def clients(self, url: str, statements: list[str], *flags: str) -> Figures:
        engine, bodies = DruidApi(url), self.folder / "queries.jsonl"
        engine.prepare(self.data)
        bodies.write_text("".join(json.dumps({"query": engine.on_table(sql), "context": NO_CACHES}) + "\n" for sql in statements))
        return dict(json.loads(subprocess.check_output([self.tools / "clients", "-url", url, "-queries", bodies, *flags])))


def millis(work: Callable[..., Any], *args: Any) -> float:
    start = time.perf_counter()
    work(*args)
    return 1000 * (time.perf_counter() - start)


def after_restart(trial: Trial) -> Figures:
    """The first run of each query, each in a new process, against the faster peer's warm time."""
    ratios = []
    read_into_cache(trial.folder / "data")
    for name, template in trial.templates().items():
        with trial.serve() as server:
            ratios.append(trial.best_peer(name) / millis(trial.engine(server).query, trial.statements(template, 1)[0]))
    return {"ratio": statistics.geometric_mean(ratios)}


def plain_go(trial: Trial) -> Figures:
    with trial.serve(OGHAM_NO_ASM="1") as server:
        return {"slowdown": trial.slowdown(trial.engine(server))}


def loading(trial: Trial) -> Figures:
    """Loading with a discovered schema, and the memory that it takes apart from mapped files."""
    read_into_cache(trial.data.folder)
    with trial.serve("discovered") as server:
        peak, done = 0.0, threading.Event()

        def watch() -> None:
            nonlocal peak
            while not done.wait(0.02):
                peak = max(peak, server.memory_megabytes("RssAnon"))

        threading.Thread(target=watch, daemon=True).start()
        seconds = millis(trial.engine(server).load, trial.data, {"schema": "discovered"}) / 1000
        done.set()
    shutil.rmtree(trial.folder / "discovered")
    return {"ratio": trial.best_peer("load") / seconds, "peakMegabytes": peak}


def small_segments(trial: Trial) -> Figures:
    with trial.serve("small") as server:
        engine = trial.engine(server)
        engine.load(trial.data, {"segments": "five_minute"})
        figures = {"segments": engine.client.sql("SELECT COUNT(*) FROM sys.segments WHERE datasource LIKE 'bench%'")[0][0], "slowdown": trial.slowdown(engine)}
    shutil.rmtree(trial.folder / "small")
    return figures


def unsealed(trial: Trial) -> Figures:
    with trial.serve("unsealed", "--publish-size", "8GiB", "--publish-age", "2h") as server:
        engine, start = trial.engine(server), time.perf_counter()
        for file in sorted(trial.data.folder.glob("*.json")):
            with file.open("rb") as lines:
                while batch := lines.read(8 << 20) + lines.readline():
                    engine.client.call("POST", f"/api/v1/tables/{engine.table}/events", batch).json()
        pushed = trial.data.rows / (time.perf_counter() - start)
        sealed = engine.client.sql("SELECT SUM(num_rows) FROM sys.segments WHERE is_published = 1 AND datasource LIKE 'bench%'")[0][0] or 0
        figures = {"pushedPerSecond": pushed, "sealedShare": sealed / trial.data.rows, "slowdown": trial.slowdown(engine)}
    shutil.rmtree(trial.folder / "unsealed")
    return figures


def ten_times(trial: Trial) -> Figures:
    """Ten times the rows, generated, loaded and deleted a tenth at a time, within 4 GB."""
    with trial.serve("large", "--memory", "4GiB") as server:
        engine = trial.engine(server)
        for piece in range(10):
            data = DataSet(trial.data.file, 10 * trial.data.rows, trial.data.seed, trial.folder, piece=(piece, 10))
            engine.load(data, {"append": "yes"})
            shutil.rmtree(data.folder)
        figures = {"slowdownPerRow": trial.slowdown(engine) / 10}
    shutil.rmtree(trial.folder / "large")
    return figures


def look_ups(trial: Trial) -> Figures:
    column, pool = ("user_id", "user") if "user" in trial.run["pools"] else ("trace_id", "trace")
    with trial.serve() as server:
        keys = trial.engine(server).query(f"SELECT {column} FROM t WHERE MOD(TIMESTAMP_TO_MILLIS(__time), 997) = 0")
        statements = [f"SELECT * FROM t WHERE {column} = '{key}'" for key in {row[0] for row in keys} | set(trial.run["pools"][pool])]
        many = trial.clients(server.url, statements, "-clients", "8", "-for", "5s")
        warm = trial.clients(server.url, statements, "-clients", "8", "-for", "3s")  # now with the indexes built and the dictionaries decoded
        return {"queriesPerSecond": many["queriesPerSecond"], "warmQueriesPerSecond": warm["queriesPerSecond"],
                "medianMillis": trial.clients(server.url, statements, "-clients", "1", "-for", "2s")["medianMillis"]}


def dashboard(trial: Trial) -> Figures:
    """An even mix of three queries over one day each. It adds rows to the table, so it runs last."""
    mix = [trial.templates()[name].replace("{all}", "{day}") for name in ("totals_filtered", "minutely_one_publisher", "top_publishers_filtered")]
    statements = [sql for round_ in zip(*(trial.statements(template, 500) for template in mix), strict=True) for sql in round_]
    with trial.serve() as server:
        events = ["-events", str(max(trial.data.folder.glob("*.json"))), "-table", trial.engine(server).table]
        figures = trial.clients(server.url, statements, "-clients", "64", "-for", "10s", *events)
    if trial.druid:  # which is spared the events, and has had a run to compile its code
        runs = [trial.clients(trial.druid, statements, "-clients", "64", "-for", "20s") for _ in range(2)]
        figures["druidQueriesPerSecond"] = runs[-1]["queriesPerSecond"]
    return figures
