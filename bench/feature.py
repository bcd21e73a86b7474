"""Measures the features that are not about one data set. Each has a file in features/, with a function `measure`."""

import importlib
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from server import Server, serving

from bench import CACHE, HERE, DataSet

NAMES = sorted(file.stem for file in (HERE / "features").glob("[a-z]*.py"))


@dataclass
class Workbench:
    tools: Path  # the programs built from cmd/ogham and bench
    folder: Path  # empty, and removed afterwards
    scale: float  # 1 for the documented figures

    def serve(self, *flags: str, name: str = "data") -> AbstractContextManager[Server]:
        return serving(self.tools / "ogham", self.folder / name, *flags)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def data(self, name: str, rows: int = 10_000_000) -> DataSet:
        return DataSet(HERE / "sets" / f"{name}.sql", self.scaled(rows), 1, CACHE)


def measure(name: str, tools: Path, scale: float) -> dict[str, float]:
    folder = CACHE / "runs" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        return dict(importlib.import_module(f"features.{name}").measure(Workbench(tools, folder, scale)))
    finally:
        shutil.rmtree(folder)
