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


def hook(workers: int, peak_mb: float) -> Race:
    return Race(
        folder="hook",
        data="orders",
        rows=1_000_000,
        output="out.jsonl",
        digest=digests.of_table,
        ours=[PYTHON, "job.py", "headrace", str(workers)],
        peers={"zoopipe": [PYTHON, "job.py", "zoopipe", str(workers)]},
        speedup={"zoopipe": 3},
        peak_mb=peak_mb,
    )


def payload(config: str, users: int, peer: str, speedup: float, peak_mb: float) -> Race:
    folder, file = config.split("/")
    runner = str(Path(PYTHON).with_name("oaa"))
    commands = {
        "oaa-runner": [
            runner,
            *"app --config-file=config.yaml --no-push=True --print-json=True run".split(),
        ],
        "oaaclient": [PYTHON, "by_hand.py"],
    }
    return Race(
        folder=folder,
        data="identities",
        rows=users,
        output="stdout.json",
        digest=digests.of_payload,
        ours=[HEADRACE, "run", file, "--no-push", "--print-json"],
        peers={peer: commands[peer]},
        speedup={peer: speedup},
        peak_mb=peak_mb,
        slow={peer},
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
    "hook": hook(1, peak_mb=100),
    "hook_processes": hook(os.cpu_count() or 1, peak_mb=200),
    "arrow_hook": Race(
        folder="arrow_hook",
        data="orders",
        rows=4_000_000,
        output="out.parquet",
        digest=digests.of_table,
        peers={"no-hook": [HEADRACE, "run", "../convert/pipeline.yaml"]},
        speedup={"no-hook": 0.91},
        peak_mb=200,
    ),
    "oaa": payload("oaa/config.yaml", 20_000, "oaa-runner", 200, peak_mb=80),
    "oaa_large": payload("oaa/config.yaml", 500_000, "oaaclient", 25, peak_mb=250),
    "oaa_hooks": payload("oaa_hooks/config.yaml", 100_000, "oaa-runner", 4, peak_mb=290),
    "oaa_junction": payload("oaa_hooks/junction.yaml", 100_000, "oaa-runner", 50, peak_mb=100),
}
