"""Converts a data set to CSV and Parquet, and times loading each into Ogham, DuckDB and ClickHouse.

    python bench/load_files.py --ogham ./ogham

Needs Linux, and the Python packages duckdb and chdb. Ogham is given only the file, as `ogham load`, and its
figures include the upload. The peers are told every type. Each figure is the best of the rounds; on a busy
machine, compare processor time.
"""

import argparse
import os
import resource
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from druid_api import Client
from engines import ClickHouse, DuckDB

from bench import DataSet

FORMATS = {"csv": "CSVWithNames", "parquet": "Parquet"}  # with ClickHouse's names


@contextmanager
def ogham_server(binary: Path, folder: Path) -> Iterator[tuple[int, str]]:
    """Yields the server's process id and URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    listen = f"{address[0]}:{address[1]}"
    server = subprocess.Popen([binary, "serve", "--data", folder / "ogham", "--listen", listen, "--log-level", "warn"])
    try:
        while server.poll() is None:
            with socket.socket() as attempt:
                if attempt.connect_ex(address) == 0:
                    break
            time.sleep(0.1)
        yield server.pid, f"http://{listen}"
    finally:
        server.terminate()
        server.wait()


def processor_seconds(server: int) -> float:
    """Of this process, its finished children and the server."""
    ticks = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[11:13]
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(u.ru_utime + u.ru_stime for u in usages)


def best_of(rounds: int, server: int, load: Callable[[], int], rows: int) -> tuple[float, float]:
    """Returns seconds on the clock and of processor time. Load returns the number of rows that it stored."""
    timings = []
    for _ in range(rounds):
        began, used = time.perf_counter(), processor_seconds(server)
        stored = load()
        timings.append((time.perf_counter() - began, processor_seconds(server) - used))
        assert stored == rows, f"{stored} rows were stored, of {rows}"
    return min(t[0] for t in timings), min(t[1] for t in timings)


def load_ogham(binary: Path, url: str, file: Path) -> int:
    table = f"t{time.time_ns()}"
    subprocess.run([binary, "load", file, "--table", table, "--url", url], check=True, capture_output=True)
    return Client(url).sql(f"SELECT COUNT(*) FROM {table}")[0][0]


def load_duckdb(duck: DuckDB, data: DataSet, file: Path) -> int:
    columns = {name: str(kind) for name, kind in data.columns.items()}
    rows = f"read_csv('{file}', header = true, columns = {columns})" if file.suffix == ".csv" else f"read_parquet('{file}')"
    duck.db.execute(f"CREATE OR REPLACE TABLE loaded AS FROM {rows}; CHECKPOINT")
    return duck.query("SELECT count(*) FROM loaded")[0][0]


def load_clickhouse(house: ClickHouse, file: Path) -> int:
    structure = f"timestamp DateTime64(3), {house.fields}"
    house.db.query("TRUNCATE TABLE t")
    house.db.query(f"INSERT INTO t SELECT * FROM file('{file}', {FORMATS[file.suffix[1:]]}, '{structure}')")
    return house.query("SELECT count(*) FROM t")[0][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ogham", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument("--set", default="ads", help="a name in sets/, of a set without nested columns")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "ogham-bench", help="where generated data is kept")
    args = parser.parse_args()
    binary = args.ogham.resolve()
    data = DataSet(Path(__file__).parent / "sets" / f"{args.set}.sql", args.rows, 1, args.cache)
    with tempfile.TemporaryDirectory() as scratch, ogham_server(binary, Path(scratch)) as (server, url):
        folder = Path(scratch)
        duck = DuckDB(folder)
        duck.load(data)
        house = ClickHouse(folder, duck)
        house.prepare(data)
        house.db.query("SET date_time_input_format = 'basic'")
        print(f"{'format':8} {'engine':11} {'seconds':>8} {'processor':>10}")
        for name in FORMATS:
            file = folder / f"rows.{name}"
            duck.db.execute(f"""COPY (SELECT __time AS "timestamp", * EXCLUDE (__time) FROM t) TO '{file}'""")
            loads: dict[str, Callable[[], int]] = {
                "Ogham": partial(load_ogham, binary, url, file),
                "DuckDB": partial(load_duckdb, duck, data, file),
                "ClickHouse": partial(load_clickhouse, house, file),
            }
            for engine, load in loads.items():
                seconds, processor = best_of(args.rounds, server, load, args.rows)
                print(f"{name:8} {engine:11} {seconds:8.2f} {processor:10.2f}", flush=True)
        house.close()


if __name__ == "__main__":
    main()
