"""Times the same queries as native JSON, through Avatica and on a cluster, each over plain SQL on one process.

Above 1 means slower than that, and every answer must equal SQL's. The cluster has two historicals and one of each other
role. It needs psql, and the services that OGHAM_TEST_POSTGRES and OGHAM_TEST_ZOOKEEPER name; without them it is left out.
"""

import os
import random
import re
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

from druid_api import Client
from engines import NO_CACHES, DruidApi, Rows
from feature import Workbench
from native_forms import NATIVE
from server import free_address, own_environment

from bench import WARM_UP_ROUNDS, DataSet, draw, same

ROWS = 2_000_000
ROUNDS = 5
# The sets' own pools are written for DuckDB.
POOLS = {
    "ads": {"country": "country", "publisher": "publisher", "advertiser": "advertiser", "user": "user_id", "syllables": "SUBSTRING(site, 2, 3)"},
    "sales": {"area": "area", "brand": "brand", "order": "order_id"},
    "visits": {"visitor": "visitor_id", "site": "site_id", "word": "SUBSTRING(referrer, 13, 5)"}}

Values = dict[str, Any]


@contextmanager
def clustered(bench: Workbench) -> Iterator[str | None]:
    postgres, zookeeper = os.environ.get("OGHAM_TEST_POSTGRES"), os.environ.get("OGHAM_TEST_ZOOKEEPER")
    if not (postgres and zookeeper and shutil.which("psql")):
        yield None
        return
    name, address = f"ogham_bench_{os.getpid()}", free_address()
    subprocess.run(["psql", postgres, "-qc", f"CREATE SCHEMA {name}"], check=True)
    process = subprocess.Popen([
        bench.tools / "ogham", "cluster", "--data", bench.folder / "cluster", "--port", address.split(":")[1],
        "--catalog", f"{postgres}{'&' if '?' in postgres else '?'}search_path={name}", "--zookeeper", f"{zookeeper}/{name}",
        *(f"--{role}=1" for role in ("brokers", "middlemanagers", "coordinators", "overlords"))], stdout=subprocess.PIPE, env=own_environment())
    try:
        if not (process.stdout and process.stdout.readline()):
            raise AssertionError("the cluster did not start")
        yield f"http://{address}"
    finally:
        process.terminate()
        process.wait()
        subprocess.run(["psql", postgres, "-qc", f"SET client_min_messages = warning; DROP SCHEMA {name} CASCADE"], check=True)


class Avatica:
    """Makes the calls of a JDBC statement that is used again and again."""

    def __init__(self, url: str) -> None:
        self.client, self.connection = Client(url), f"bench-{time.time_ns()}"
        self.call("openConnection", info={key: str(value).lower() for key, value in NO_CACHES.items()})
        self.statement = self.call("createStatement")["statementId"]

    def call(self, request: str, **fields: Any) -> Any:
        return self.client.call("POST", "/druid/v2/sql/avatica", {"request": request, "connectionId": self.connection} | fields).json()

    def query(self, sql: str) -> Rows:
        frame = self.call("prepareAndExecute", statementId=self.statement, sql=sql, maxRowCount=-1)["results"][0]["firstFrame"]
        rows = list(frame["rows"])
        while not frame["done"]:
            frame = self.call("fetch", statementId=self.statement, offset=len(rows), fetchMaxRowCount=100)["frame"]
            rows += frame["rows"]
        return rows


def native(engine: DruidApi, query: Values) -> Any:
    return engine.client.call("POST", "/druid/v2", query | {"dataSource": engine.table, "context": NO_CACHES | {"skipEmptyBuckets": True}}).json()


def rows_of(query: Values, reply: Any) -> Rows:
    """Lays a native reply out as SQL's."""
    if query["queryType"] == "scan":
        return [row for batch in reply for row in batch["events"]]
    dimensions = query.get("dimensions", [query["dimension"]] if "dimension" in query else [])
    names = [d if isinstance(d, str) else d["outputName"] for d in dimensions] + [a["name"] for a in query["aggregations"]]
    rows = []
    for item in reply:
        events = item.get("event", item.get("result"))
        bucket = [] if query["granularity"] == "all" else [item["timestamp"]]
        rows += [bucket + [event[name] for name in names] for event in (events if isinstance(events, list) else [events])]
    return rows


def comparable(rows: Rows) -> Rows:
    """Gives times as milliseconds, as Avatica does."""
    def cell(value: Any) -> Any:
        is_time = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", value)
        return round(1000 * datetime.fromisoformat(value).timestamp()) if is_time else value

    return [[cell(value) for value in row] for row in rows]


def agree(sql: str, got: Rows, want: Rows, tolerance: float) -> bool:
    """Where a query cuts an order of doubles without settling ties, either row of a tie may come last."""
    got, want = comparable(got), comparable(want)
    if "DESC LIMIT" in sql and got and want and any(isinstance(value, float) for value in want[-1]):
        got[-1], want[-1] = ([value for value in rows[-1] if isinstance(value, float)] for rows in (got, want))
    return same(got, want, tolerance)


def timed(work: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*args)
    return time.perf_counter() - start, result


def slowdowns(data: DataSet, plain: DruidApi, others: dict[str, Callable[[str], Rows]]) -> dict[str, dict[str, float]]:
    """Returns, for each interface and query, the median time over that of plain SQL."""
    pools = {name: [row[0] for row in plain.query(f"SELECT {value} FROM t WHERE {value} IS NOT NULL LIMIT 30")] for name, value in POOLS[data.name].items()}
    first, last = (datetime.fromisoformat(end).replace(tzinfo=None) for end in plain.query("SELECT MIN(__time), MAX(__time) FROM t")[0])
    rng = random.Random(1)
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for name, tolerance, template in data.queries:
        times = defaultdict(list)
        for _ in range(WARM_UP_ROUNDS + ROUNDS):
            values = draw(rng, pools, first, last)
            sql = plain.on_table(template.format(**values))
            answers = {way: timed(ask, sql) for way, ask in ({"sql": plain.query} | others).items()}
            if form := NATIVE[data.name].get(name):
                seconds, reply = timed(native, plain, query := form(values))
                answers["native"] = seconds, rows_of(query, reply)
            for way, (seconds, rows) in answers.items():
                times[way].append(seconds)
                if not agree(sql, rows, answers["sql"][1], 2 * float(tolerance or 0)):
                    raise AssertionError(f"{name} differs as {way}:\n{rows[:50]}\nagainst\n{answers['sql'][1][:50]}")
        medians = {way: statistics.median(seconds[WARM_UP_ROUNDS:]) for way, seconds in times.items()}
        print(f"{data.name}, {name} (ms): " + ", ".join(f"{way} {1000 * seconds:.2f}" for way, seconds in medians.items()), flush=True)
        for way in medians.keys() - {"sql"}:
            ratios[way][name] = medians[way] / medians["sql"]
    return ratios


def measure(bench: Workbench) -> dict[str, float]:
    figures = {}
    with ExitStack() as stack:
        server, cluster = stack.enter_context(bench.serve()), stack.enter_context(clustered(bench))
        for name in POOLS:
            data, engines = bench.data(name, ROWS), [DruidApi(url) for url in (server.url, cluster) if url]
            for engine in engines:
                engine.prepare(data)
                engine.load(data)
            others: dict[str, Callable[[str], list[Any]]] = {"Avatica": Avatica(server.url).query}
            if cluster:
                others["cluster"] = engines[1].query
            for way, ratios in sorted(slowdowns(data, engines[0], others).items()):
                figures[f"{name}, {way}"] = statistics.geometric_mean(ratios.values())
                figures[f"{name}, {way}, worst ({max(ratios, key=ratios.__getitem__)})"] = max(ratios.values())
    return figures
