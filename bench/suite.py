"""Runs every benchmark on a server of its own, and prints the figures of docs/performance.md. bench/run starts it."""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import feature
import scenarios
from chart import draw_ratios
from server import serving

from bench import CACHE, HERE, DataSet

Scenario = Callable[[scenarios.Trial], scenarios.Figures]
BOTH: list[Scenario] = [scenarios.after_restart, scenarios.plain_go, scenarios.loading, scenarios.look_ups, scenarios.unsealed]
SETS: dict[str, list[Scenario]] = {
    "ads": [*BOTH, scenarios.small_segments, scenarios.ten_times, scenarios.dashboard],
    "logs": BOTH, "sales": [], "visits": [], "sensors": [], "functions": []}
USUAL_ROWS = 10_000_000
SHARE_OF_ROWS = {"sensors": 0.1}  # the peers take minutes to load more


def compare(tools: Path, folder: Path, name: str, rows: int, druid: str | None = None) -> dict[str, Any]:
    """Runs bench.py, in a process of its own so that the peers' memory goes with it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with serving(tools / "ogham", folder / "data") as server:
        engines = ["--ogham", server.url, *(["--druid", druid] if druid else [])]
        subprocess.run([sys.executable, HERE / "bench.py", name, *engines, "--rows", str(rows), "--rounds", "5", "--json", folder / "run.json"], check=False)
    return dict(json.loads((folder / "run.json").read_text()))


def report(name: str, figures: scenarios.Figures) -> None:
    print(f"{name}: " + ", ".join(f"{key} {value:,.2f}" for key, value in figures.items()), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*SETS, *feature.NAMES], help=", ".join([*SETS, *feature.NAMES]))
    parser.add_argument("--tools", type=Path, required=True, help="the folder with the programs built from cmd/ogham and bench")
    parser.add_argument("--rows", type=int, default=USUAL_ROWS)
    parser.add_argument("--skip", nargs="*", default=[], metavar="SCENARIO", help="such as ten_times, which takes longest, or all")
    parser.add_argument("--chart", type=Path, help="draw every query's ratio in this SVG file")
    parser.add_argument("--druid", metavar="URL", help="a Druid on this machine, to be loaded and timed beside the others")
    args = parser.parse_args()

    runs = {}
    for name in args.sets:
        if name in feature.NAMES:
            report(name, feature.measure(name, args.tools, args.rows / USUAL_ROWS))
            continue
        folder, rows = CACHE / "runs" / name, round(args.rows * SHARE_OF_ROWS.get(name, 1))
        runs[name] = compare(args.tools, folder, name, rows, args.druid)
        trial = scenarios.Trial(args.tools, folder, DataSet(HERE / "sets" / f"{name}.sql", rows, 1, CACHE), runs[name], args.druid)
        for scenario in SETS[name]:
            if not {scenario.__name__, "all"} & set(args.skip):
                report(f"{name}, {scenario.__name__}", scenario(trial))
        shutil.rmtree(folder / "data")
        if SETS[name] and "all" not in args.skip:
            compare(args.tools, CACHE / "runs" / f"{name}-small", name, args.rows // 100)
    if args.chart:
        args.chart.write_text(draw_ratios({name: run["ratios"] for name, run in runs.items()}))
    return 1 if any(run["summary"]["faults"] for run in runs.values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
