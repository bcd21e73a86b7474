"""A quiet tenant's dashboard, alone and while another tenant floods the server with heavy queries and pushes.

The server has default settings but for its memory, which is small so that the flood presses on it.
"""

import itertools
import multiprocessing
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from druid_api import ApiError, Client
from feature import Workbench
from server import Server

MEMORY_MB = 2048
FLOOD_QUERIES, FLOOD_PUSHES, PUSH_EVENTS = 64, 8, 5000
PAUSE_SECONDS = 0.01
UNCACHED = {"useCache": False, "useResultLevelCache": False}

DASHBOARD = [
    "SELECT COUNT(*), SUM(revenue) FROM ads WHERE device = 'phone'",
    "SELECT DATE_TRUNC('hour', __time), SUM(impressions), SUM(revenue) FROM ads GROUP BY 1 ORDER BY 1",
    "SELECT country, SUM(revenue) AS r FROM ads GROUP BY 1 ORDER BY r DESC LIMIT 10",
    "SELECT publisher, COUNT(*) AS n FROM ads WHERE os = 'iOS' GROUP BY 1 ORDER BY n DESC LIMIT 20",
]
HEAVY = [
    "SELECT user_id, site, campaign, COUNT(*) AS n, SUM(revenue) FROM ads GROUP BY 1, 2, 3 ORDER BY n DESC LIMIT 10",
    "SELECT * FROM ads ORDER BY site, bid_price",
    "SELECT * FROM ads",
    "SELECT COUNT(*) FROM ads a JOIN ads b ON a.site = b.site AND a.bid_price < b.revenue",
    "SELECT MAX(r) FROM (SELECT RANK() OVER (PARTITION BY user_id ORDER BY bid_price) AS r FROM ads)",
    "SELECT COUNT(DISTINCT REGEXP_REPLACE(user_id || site, '[a-f]+', city)) FROM ads",
]


def as_tenant(token: str, tenant: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}", "Ogham-Tenant": tenant}


def flood(url: str, headers: dict[str, str], events: bytes) -> None:
    """Runs until it is killed, in a process of its own, and ignores what it is told about waiting."""
    os.nice(19)  # the clients would not share the server's machine

    def repeat(path: str, bodies: Iterator[object]) -> None:
        client = Client(url)
        for body in bodies:
            try:
                client.call("POST", path, body, headers)
            except ApiError:
                pass

    queries = [{"query": query, "resultFormat": "csv", "context": UNCACHED | {"timeout": 10_000, "priority": 100}} for query in HEAVY]
    for i in range(FLOOD_QUERIES):
        threading.Thread(target=repeat, args=("/druid/v2/sql", itertools.islice(itertools.cycle(queries), i, None))).start()
    for i in range(FLOOD_PUSHES):
        threading.Thread(target=repeat, args=(f"/api/v1/tables/pushed_{i % 4}/events", itertools.repeat(events))).start()
    threading.Event().wait()


@contextmanager
def flooding(url: str, headers: dict[str, str], file: Path) -> Iterator[None]:
    with file.open("rb") as lines:
        events = b"".join(itertools.islice(lines, PUSH_EVENTS))
    process = multiprocessing.get_context("fork").Process(target=flood, args=(url, headers, events))
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def watch(server: Server, headers: dict[str, str], seconds: float) -> tuple[list[float], float]:
    """Returns the dashboard's latencies in milliseconds, sorted, and the most memory that the server had."""
    client, latencies, memory = Client(server.url), [], 0.0
    deadline = time.monotonic() + seconds
    for query in itertools.cycle(DASHBOARD):
        began = time.monotonic()
        if began > deadline:
            break
        client.call("POST", "/druid/v2/sql", {"query": query, "context": UNCACHED}, headers).json()
        latencies.append((time.monotonic() - began) * 1000)
        memory = max(memory, server.memory_megabytes("RssAnon"))
        time.sleep(PAUSE_SECONDS)
    return sorted(latencies), memory


def measure(bench: Workbench) -> dict[str, float]:
    files, seconds = sorted(bench.data("ads").folder.glob("*.json")), max(25 * bench.scale, 8)
    with bench.serve("--memory", f"{MEMORY_MB}MiB") as server:
        token, client = (bench.folder / "data" / "admin-token").read_text().strip(), Client(server.url)
        operator = as_tenant(token, "default")
        for tenant in ("quiet", "loud"):
            client.call("POST", f"/api/v1/tenants/{tenant}", None, operator).json()
            load = [bench.tools / "ogham", "load", "--url", server.url, "--tenant", tenant, "--table", "ads", *files]
            subprocess.run(load, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"OGHAM_TOKEN": token})

        def used() -> dict[str, list[float]]:
            query = "SELECT tenant, SUM(processor_seconds), SUM(ingested_events) FROM sys.usage GROUP BY 1"
            return {row[0]: row[1:] for row in client.call("POST", "/druid/v2/sql", {"query": query, "resultFormat": "array"}, operator).json()}

        quiet = as_tenant(token, "quiet")
        watch(server, quiet, 1)
        alone, _ = watch(server, quiet, seconds / 2)
        before = used()
        with flooding(server.url, as_tenant(token, "loud"), files[0]):
            beside, memory = watch(server, quiet, seconds)
            after = used()

    figures: dict[str, float] = {}
    for name, latencies in (("alone", alone), ("flooded", beside)):
        figures |= {f"{name}, median ms": latencies[len(latencies) // 2], f"{name}, p99 ms": latencies[len(latencies) * 99 // 100]}
    return figures | {
        "p99 flooded over p99 alone": figures["flooded, p99 ms"] / figures["alone, p99 ms"],
        "most memory, share of the budget": memory / MEMORY_MB,
        "cores that the dashboard had": (after["quiet"][0] - before["quiet"][0]) / seconds,
        "cores that the flood had": (after["loud"][0] - before["loud"][0]) / seconds,
        "flood's events a second": (after["loud"][1] - before["loud"][1]) / seconds,
    }
