"""Standing queries: how soon a matching event arrives, and what 10,000 distinct filters cost an ingest.

The filters are of four kinds (a number, two texts, full-text search, a range), a hundred to a connection.
One event in a hundred matches one of them. Each run has a server of its own, and gets the same events.
"""

import json
import subprocess

from feature import Workbench

FILTERS = 10_000
RATE = 50_000


def run(bench: Workbench, filters: int, rate: int, seconds: float) -> dict[str, float]:
    with bench.serve(name=f"data-{filters}-{rate}") as server:
        command = [str(bench.tools / "live"), f"-url={server.url}", f"-filters={filters}", f"-rate={rate}", f"-for={seconds}s"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as load:
            assert load.stdin and load.stdout
            figures: dict[str, float] = json.loads(load.stdout.readline())
            figures["idleMegabytes"], before = server.memory_megabytes("RssAnon"), server.processor_seconds()
            print(file=load.stdin, flush=True)
            figures |= json.loads(load.stdout.readline())
            figures["processorMicros"] = (server.processor_seconds() - before) / figures["events"] * 1e6
            figures["peakMegabytes"] = server.memory_megabytes("VmHWM")
    return figures


def measure(bench: Workbench) -> dict[str, float]:
    seconds = max(3.0, 15 * bench.scale)
    bare, watched = run(bench, 0, RATE, seconds), run(bench, FILTERS, RATE, seconds)
    bare_flood, watched_flood = run(bench, 0, 0, seconds / 2), run(bench, FILTERS, 0, seconds / 2)
    return {
        "acknowledgement to subscriber, median ms": watched["medianMillis"],
        "acknowledgement to subscriber, 99th percentile ms": watched["p99Millis"],
        "seconds to start the filters": watched["subscribeSeconds"],
        "events a second, with the filters": watched["eventsPerSecond"],
        "push at that rate, median ms, without": bare["pushMedianMillis"],
        "push at that rate, median ms, with": watched["pushMedianMillis"],
        "processor µs an event at that rate, without": bare["processorMicros"],
        "processor µs an event at that rate, with": watched["processorMicros"],
        "most events a second, without": bare_flood["eventsPerSecond"],
        "most events a second, with": watched_flood["eventsPerSecond"],
        "slowdown at the most, percent": 100 * (1 - watched_flood["eventsPerSecond"] / bare_flood["eventsPerSecond"]),
        "MB more when idle": watched["idleMegabytes"] - bare["idleMegabytes"],
        "MB more at the peak of that rate": watched["peakMegabytes"] - bare["peakMegabytes"],
    }
