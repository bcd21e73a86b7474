"""Rules: what twenty of them add to the cost of loading and of pushing logs, and what tracking entities adds to spans."""

import statistics
import subprocess
import time
from collections.abc import Callable

from druid_api import Client
from feature import Workbench
from server import Server

from features.push import drive

# They drop about one event in a hundred, so that the work which that saves does not hide their cost.
RULES = [
    "DROP EVENTS WHERE severity = 'TRACE'",
    "DROP EVENTS WHERE http.route = '/healthz'",
    "DROP EVENTS WHERE region = 'sa-east-1' AND severity = 'DEBUG'",
    "DROP EVENTS WHERE NRQL(service LIKE '%-canary')",
    "DROP EVENTS WHERE message LIKE 'Heartbeat%'",
    "DROP ATTRIBUTES password, http.headers.authorization",
    "DROP ATTRIBUTES http.cookies, session",
    "DROP ATTRIBUTES cart_value WHERE region = 'eu-west-1'",
    "DROP ATTRIBUTES queue_depth",
    r"MASK '\b(?:\d[ -]?){13,16}\b' IN *",
    r"MASK '\b\d{3}-\d{2}-\d{4}\b' IN *",
    r"HASH '[\w.+-]+@[\w-]+\.[\w.]+' IN *",
    r"MASK 'AKIA[0-9A-Z]{16}' IN *",
    r"MASK 'Bearer [\w.~+/-]+' IN * WITH 'Bearer ***'",
    r"MASK '(?i)password=\S+' IN message",
    r"MASK 'Payment [0-9a-f]{12}' IN message WITH 'Payment ***'",
    "HASH customer",
    "SET slow = TRUE WHERE duration_ms > 500",
    "SET status_class = http.status / 100 WHERE http.status >= 400",
    "SET team = REGEXP_EXTRACT(service, '^(\\w+)-', 1) WHERE severity = 'ERROR'",
]
ROUNDS = 3


def cost(bench: Workbench, name: str, statements: list[str], work: Callable[[Server], object]) -> tuple[float, float]:
    """Returns the seconds, and the processor seconds, that some work takes on a new server."""
    with bench.serve(name=name) as server:
        for statement in statements:
            Client(server.url).sql(statement)
        before, began = server.processor_seconds(), time.monotonic()
        work(server)
        return time.monotonic() - began, server.processor_seconds() - before


def compare(bench: Workbench, way: str, statements: list[str], work: Callable[[Server], object], rounds: int = ROUNDS) -> dict[str, float]:
    runs = [(cost(bench, f"{way}{i}", [], work), cost(bench, f"{way}{i}ruled", statements, work)) for i in range(rounds)]
    return {
        f"{way}, % more time": statistics.median(100 * (ruled[0] / plain[0] - 1) for plain, ruled in runs),
        f"{way}, % more processor time": statistics.median(100 * (ruled[1] / plain[1] - 1) for plain, ruled in runs),
        f"{way}, processor seconds without rules": statistics.median(plain[1] for plain, _ in runs),
    }


def measure(bench: Workbench) -> dict[str, float]:
    files = sorted(bench.data("logs").folder.glob("*.json"))
    rules = [f"CREATE RULE r{i:02} ON logs {rule}" for i, rule in enumerate(RULES)]

    def load(server: Server) -> None:
        subprocess.run([bench.tools / "ogham", "load", *files, "--table", "logs", "--url", server.url], check=True, stdout=subprocess.DEVNULL)

    def push(server: Server) -> None:
        drive(bench, server, "events", max(bench.scaled(2_000_000), 500_000), "-events", str(files[0]))

    def spans(server: Server) -> None:
        drive(bench, server, "spans", bench.scaled(2_000_000), "-batch", "512")

    return compare(bench, "load", rules, load) | compare(bench, "push", rules, push) | compare(bench, "spans", ["CREATE TELEMETRY RULES"], spans, 1)
