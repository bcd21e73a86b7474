"""An Ogham process of the benchmark's own."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from druid_api import ApiError, Client


@dataclass
class Server:
    url: str
    pid: int

    def processor_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def memory_megabytes(self, field: str) -> float:
        """One of the sizes that Linux reports for the process, such as RssAnon."""
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status[field].split()[0]) / 1024


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def own_environment() -> dict[str, str]:
    """The environment without the settings that would join a process to somebody's cluster."""
    return {name: value for name, value in os.environ.items() if name not in {"OGHAM_CATALOG", "OGHAM_ZOOKEEPER", "OGHAM_KAFKA", "OGHAM_DEEP_STORAGE"}}


@contextmanager
def serving(binary: Path, data: Path, *flags: str, variables: dict[str, str] | None = None) -> Iterator[Server]:
    address = free_address()
    process = subprocess.Popen([binary, "serve", "--data", data, "--listen", address, "--log-level", "warn", *flags], stdout=subprocess.DEVNULL, env=own_environment() | (variables or {}))
    try:
        client = Client(f"http://{address}")
        for _ in range(500):
            try:
                client.sql("SELECT 1")
                break
            except ApiError:
                time.sleep(0.02)
        yield Server(f"http://{address}", process.pid)
    finally:
        process.terminate()
        process.wait()
