"""Push: events and OTLP spans a second, each durable when acknowledged, and how soon one event can be queried."""

import json
import subprocess

from druid_api import Client
from feature import Workbench
from server import Server


def drive(bench: Workbench, server: Server, mode: str, count: int, *flags: str) -> dict[str, float]:
    command = [str(bench.tools / "push"), "-url", server.url, "-mode", mode, "-count", str(count), *flags]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def flood(bench: Workbench, mode: str, table: str, count: int, *flags: str) -> dict[str, float]:
    """The client shares the machine, and the server seals segments as it goes."""
    with bench.serve(name=mode) as server:
        before = server.processor_seconds()
        run = drive(bench, server, mode, bench.scaled(count), *flags)
        spent = server.processor_seconds() - before
        stored = Client(server.url).sql(f"SELECT COUNT(*) FROM {table}")[0][0]
        if stored != run["sent"]:
            raise RuntimeError(f"{run['sent']} {mode} were acknowledged, and {stored} stored")
        return {f"{mode} a second": stored / run["seconds"], f"{mode} a processor second": stored / spent}


def measure(bench: Workbench) -> dict[str, float]:
    figures = flood(bench, "events", "logs", 6_000_000, "-events", str(bench.data("logs").folder / "0.json"))
    figures |= flood(bench, "spans", "otel_spans", 2_000_000, "-batch", "512")  # as the SDKs send them
    with bench.serve(name="single") as server:
        single = drive(bench, server, "single", max(bench.scaled(2000), 200), "-folder", str(bench.folder))
    return figures | {
        "one fsync, ms": single["fsync"],
        "one event acknowledged, ms": single["acknowledged"],
        "one event acknowledged and queried, ms": single["visible"],
        "one event acknowledged and queried, p99 ms": single["visibleP99"],
    }
