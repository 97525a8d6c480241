"""Times one process and samples its memory."""

import itertools
import os
import sys
import tempfile
import threading
import time
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil
from races import Command, Race

WORKLOADS = Path(__file__).resolve().parent / "workloads"
CACHE = Path.home() / ".cache" / "headrace-bench"
BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}


@dataclass
class Lap:
    seconds: float
    peak_mb: float  # the summed resident memory of the process and its children
    output_mb: float
    digest: Hashable


def peak_rss(root: psutil.Process, done: threading.Event) -> int:
    """Sample until `done`. Finding children is costly, so it happens on every tenth sample."""
    peak, family = 0, [root]
    for tick in itertools.count():
        if done.wait(0.02):
            break
        try:
            if tick % 10 == 9:
                family = [root, *root.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        except psutil.NoSuchProcess:
            family = [root]
    return peak


def measure(
    command: Command, folder: str, env: dict[str, str], stdout: Path
) -> tuple[float, float]:
    """The seconds and the peak megabytes of `command`, run in a workload's folder."""
    done = threading.Event()
    with (
        stdout.open("wb") as out,
        tempfile.TemporaryFile("w+") as log,
        ThreadPoolExecutor() as pool,
    ):
        start = time.perf_counter()
        process = psutil.Popen(
            command, cwd=WORKLOADS / folder, env=os.environ | env | BYTECODE, stdout=out, stderr=log
        )
        peak = pool.submit(peak_rss, process, done)
        try:
            _, status = os.waitpid(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            done.set()
        if status:
            log.seek(0)
            sys.exit(f"{log.read()[-1500:]}\nfailed: {' '.join(command[1:])}")
    return seconds, peak.result() / 1e6


def run_once(race: Race, command: Command, data: Path, check: bool) -> Lap:
    """Run `command` on the files in `data`; with `check`, also take the output's digest."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        out, stdout = Path(scratch, race.output), Path(scratch, "stdout.json")
        seconds, peak = measure(command, race.folder, {"DATA": str(data), "OUT": str(out)}, stdout)
        return Lap(seconds, peak, out.stat().st_size / 1e6, race.digest(out) if check else None)
