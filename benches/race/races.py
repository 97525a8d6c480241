"""The races: who runs what, and the targets that headrace must meet."""

import os
import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path

import digests

PYTHON = sys.executable
HEADRACE = os.path.abspath(os.environ.get("HEADRACE", Path(PYTHON).with_name("headrace")))

Command = list[str]


@dataclass(kw_only=True)
class Race:
    folder: str  # under workloads/
    data: str  # a kind of input in make_data.py
    rows: int
    output: str  # the file that $OUT names; "stdout.json" is standard output
    digest: Callable[[Path], Hashable]
    ours: Command = field(default_factory=lambda: [HEADRACE, "run", "pipeline.yaml"])
    peers: dict[str, Command]
    speedup: dict[str, float]  # the least of a peer's time over ours
    peak_mb: float
    size: dict[str, float] = field(default_factory=dict)  # the most of our file over a peer's
    slow: set[str] = field(default_factory=set)  # peers that run only once


def to_parquet(workload: str) -> Race:
    return Race(
        folder=workload,
        data="orders",
        rows=4_000_000,
        output="out.parquet",
        digest=digests.of_table,
        peers={name: [PYTHON, "../frames.py", name, workload] for name in ("polars", "duckdb")},
        speedup={"polars": 2, "duckdb": 1.5},
        peak_mb=200,
        size={"duckdb": 1.1},
    )


RACES = {
    "convert": to_parquet("convert"),
    "clean": to_parquet("clean"),
    "jsonl": Race(
        folder="jsonl",
        data="orders_json",
        rows=2_000_000,
        output="out.parquet",
        digest=digests.of_table,
        peers={name: [PYTHON, "peers.py", name] for name in ("polars", "duckdb")},
        speedup={"polars": 1, "duckdb": 1},
        peak_mb=200,
        size={"duckdb": 1.1},
    ),
    "sqlite": Race(
        folder="sqlite",
        data="orders",
        rows=1_000_000,
        output="out.db",
        digest=digests.of_sqlite,
        peers={name: [PYTHON, "peers.py", name] for name in ("zoopipe", "python-sqlite3")},
        speedup={"zoopipe": 20, "python-sqlite3": 3},
        peak_mb=150,
        slow={"zoopipe"},
    ),
}
