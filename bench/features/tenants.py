"""What authentication adds to a query, and what idle tenants add to a server."""

import base64
import re
import statistics
import time

from druid_api import Client
from feature import Workbench
from server import Server

PASSWORD = "a password of the benchmark"
QUERY = {"query": "SELECT COUNT(*) FROM t WHERE k = 'a'"}
EVENTS = [{"k": "a"}, {"k": "b"}]
Headers = dict[str, str]


def bearer(token: str) -> Headers:
    return {"Authorization": f"Bearer {token}"}


def operator_of(bench: Workbench, name: str) -> Headers:
    return bearer((bench.folder / name / "admin-token").read_text().strip())


def call(client: Client, method: str, path: str, body: object, headers: Headers) -> dict[str, str]:
    reply = client.call(method, path, body, headers)
    assert reply.status == 200, (path, reply)
    return reply.json()


def added_latency(bench: Workbench, open_server: Server, closed_server: Server) -> dict[str, float]:
    """The same query, in turns, on a server that asks for nothing and on one that checks each kind of credential."""
    anonymous, client, operator = Client(open_server.url), Client(closed_server.url), operator_of(bench, "closed")
    call(anonymous, "POST", "/api/v1/tables/t/events", EVENTS, {})
    call(client, "POST", "/api/v1/tables/t/events", EVENTS, operator)
    grants = [{"tables": f"other_{i}_.*", "read": True} for i in range(9)] + [{"tables": "t|u", "read": True}]
    call(client, "POST", "/api/v1/roles/analyst", {"grants": grants}, operator)
    call(client, "POST", "/api/v1/users/ann", {"password": PASSWORD, "roles": ["analyst"]}, operator)
    password = {"Authorization": "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()}
    callers: dict[str, tuple[Client, Headers]] = {
        "open": (anonymous, {}),
        "password": (client, password),
        "key": (client, bearer(call(client, "POST", "/api/v1/keys/k", {"roles": ["analyst"]}, operator)["token"])),
    }
    seconds: dict[str, list[float]] = {name: [] for name in callers}
    for _ in range(max(bench.scaled(10_000), 1_000)):
        for name, (to, headers) in callers.items():
            began = time.perf_counter()
            call(to, "POST", "/druid/v2/sql", QUERY, headers)
            seconds[name].append(time.perf_counter() - began)
    millis = {name: statistics.median(times) * 1000 for name, times in seconds.items()}
    return {"query_ms": millis["open"]} | {f"{name}_added_ms": millis[name] - millis["open"] for name in ("password", "key")}


def held_megabytes(client: Client, operator: Headers) -> float:
    """The heap and stacks in use after a collection. An idle process is slow to hand the rest back."""
    for _ in range(2):  # the second empties the pools
        profile = client.call("GET", "/debug/pprof/heap?gc=1&debug=1", None, operator).body.decode()
    return sum(int(size) for size in re.findall(r"^# (?:HeapInuse|Stack) = (\d+)", profile, re.MULTILINE)) / 2**20


def idle_tenants(bench: Workbench, server: Server) -> dict[str, float]:
    """Each has a role, a key and a loaded table, and has run a query."""
    client, operator, count = Client(server.url), operator_of(bench, "tenants"), bench.scaled(1_000)
    held, resident = held_megabytes(client, operator), server.memory_megabytes("RssAnon")
    for number in range(count):
        inside = operator | {"Ogham-Tenant": f"t{number}"}
        call(client, "POST", f"/api/v1/tenants/t{number}", None, operator)
        call(client, "POST", "/api/v1/roles/team", {"grants": [{"tables": "t|web_.*", "read": True, "write": True}]}, inside)
        key = bearer(call(client, "POST", "/api/v1/keys/k", {"roles": ["team"]}, inside)["token"])
        call(client, "POST", "/druid/v2/sql", {"query": "INSERT INTO t SELECT 'a' AS k PARTITIONED BY ALL"}, key)
        call(client, "POST", "/druid/v2/sql", QUERY, key)
    time.sleep(25)  # for the monitoring tables' last rows to be published, and their consumers to stop
    began, quiet_seconds = server.processor_seconds(), 5
    time.sleep(quiet_seconds)
    return {
        "idle_tenants": count,
        "idle_processor_percent": (server.processor_seconds() - began) / quiet_seconds * 100,
        "idle_tenants_added_mb": held_megabytes(client, operator) - held,
        "resident_added_mb": server.memory_megabytes("RssAnon") - resident,
    }


def measure(bench: Workbench) -> dict[str, float]:
    with bench.serve(name="open") as open_server, bench.serve(name="closed") as closed_server:
        figures = added_latency(bench, open_server, closed_server)
    with bench.serve("--pprof", "--publish-age", "2s", name="tenants") as server:
        return figures | idle_tenants(bench, server)
