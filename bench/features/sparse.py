"""Schemas: what 10,000 sparse attributes and ids in keys cost, beside as many values in ten columns; and mixed types."""

import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from druid_api import Client
from feature import Workbench

ATTRIBUTES = 10_000
IN_A_ROW = 10
START_MILLIS = 1_700_006_400_000
UNCACHED = {"useCache": False, "useResultLevelCache": False}

Maker = Callable[[random.Random, int], dict[str, Any]]


def dense(rng: random.Random, _: int) -> dict[str, Any]:
    return {f"a{i}": rng.randrange(1000) for i in range(IN_A_ROW)}


def sparse(rng: random.Random, _: int) -> dict[str, Any]:
    return {f"a{rng.randrange(ATTRIBUTES)}": rng.randrange(1000) for _ in range(IN_A_ROW)}


def nested(rng: random.Random, row: int) -> dict[str, Any]:
    return {"attributes": sparse(rng, row)}


def ids(rng: random.Random, row: int) -> dict[str, Any]:
    return {"a1": rng.randrange(1000), "a2": 1, f"user{row}": 1, "by": {f"order{row}": 1}}


def mixed(rng: random.Random, _: int) -> dict[str, Any]:
    number = rng.randrange(1000)
    return {"a1": rng.choice([number, number, number + 0.5, "none"]), "a2": number}


# Each has its rows, and a query that names two attributes.
TWO = "SELECT SUM(a1), COUNT(*) FILTER (WHERE a2 > 500) FROM t"
SHAPES: dict[str, tuple[Maker, str]] = {
    "dense": (dense, TWO),
    "sparse": (sparse, TWO),
    "nested": (nested, "SELECT SUM(attributes.a1), COUNT(*) FILTER (WHERE attributes.a2 > 500) FROM t"),
    "ids": (ids, TWO),
    "mixed": (mixed, TWO),
}


def write(file: Path, make: Maker, rows: int) -> None:
    rng = random.Random(1)
    with file.open("w") as out:
        out.writelines(json.dumps({"timestamp": START_MILLIS + row * 10} | make(rng, row), separators=(",", ":")) + "\n" for row in range(rows))


def load(client: Client, folder: Path, pattern: str) -> None:
    schema = {"dataSource": "t", "timestampSpec": {"column": "timestamp"}, "dimensionsSpec": {"useSchemaDiscovery": True}}
    source = {"type": "local", "baseDir": str(folder), "filter": pattern}
    client.run_task({"type": "index_parallel", "spec": {"dataSchema": schema, "ioConfig": {"inputSource": source, "inputFormat": {"type": "json"}}}})


def milliseconds(client: Client, query: str, times: int = 9) -> float:
    spent = []
    for _ in range(times):
        began = time.perf_counter()
        client.sql(query, UNCACHED)
        spent.append(1000 * (time.perf_counter() - began))
    return statistics.median(spent)


def megabytes(folder: Path, pattern: str) -> float:
    return sum(file.stat().st_size for file in folder.rglob(pattern)) / 1e6


def measure(bench: Workbench) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, (make, query) in SHAPES.items():
        file = bench.folder / f"{name}.json"
        write(file, make, bench.scaled(500_000))
        with bench.serve(name=name) as server:
            client = Client(server.url)
            load(client, bench.folder, file.name)
            figures |= {
                f"{name}: load, processor seconds": server.processor_seconds(),
                f"{name}: peak memory, MB": server.memory_megabytes("VmHWM"),
                f"{name}: query of two attributes, ms": milliseconds(client, query),
                f"{name}: first DESCRIBE, ms": milliseconds(client, "DESCRIBE t", 1),
            }
        figures[f"{name}: segments, MB"] = megabytes(bench.folder / name, "*.segment")
        figures[f"{name}: catalog, MB"] = megabytes(bench.folder / name, "catalog.*")
        file.unlink()
    with bench.serve(name="logs") as server:
        client, folder = Client(server.url), bench.data("logs").folder
        load(client, folder, "*.json")
        figures["logs: first DESCRIBE, ms"] = milliseconds(client, "DESCRIBE t", 1)
    return figures
