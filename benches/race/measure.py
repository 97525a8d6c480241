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


def run_once(race: Race, command: Command, data: Path, check: bool) -> Lap:
    """Run `command` on the files in `data`; with `check`, also take the output's digest."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        out, stdout, stderr = (Path(scratch, n) for n in (race.output, "stdout.json", "stderr"))
        env = os.environ | {"DATA": str(data), "OUT": str(out), **BYTECODE}
        done = threading.Event()
        with stdout.open("wb") as to_out, stderr.open("wb") as to_err, ThreadPoolExecutor() as pool:
            start = time.perf_counter()
            process = psutil.Popen(
                command, cwd=WORKLOADS / race.folder, env=env, stdout=to_out, stderr=to_err
            )
            peak = pool.submit(peak_rss, process, done)
            try:
                _, status = os.waitpid(process.pid, 0)
                seconds = time.perf_counter() - start
            finally:
                done.set()
        if status:
            sys.exit(f"{stderr.read_text()[-1500:]}\nfailed: {' '.join(command[1:])}")
        digest = race.digest(out) if check else None
        return Lap(seconds, peak.result() / 1e6, out.stat().st_size / 1e6, digest)
