"""Times job.py's pipe on a local cluster: cluster.py headrace ray|dask.

Prints the seconds for one worker with one core, one worker with two, and two workers with two.
"""

import contextlib
import os
import runpy
import sys
import time

import headrace
import psutil
from headrace.engines.dask import DaskEngine
from headrace.engines.ray import RayEngine

# Loaded so, the class is sent by value, and workers need not import job.py.
Pseudonymise = runpy.run_path("job.py")["Pseudonymise"]
CORES = sorted(os.sched_getaffinity(0))


def confine(cores):
    """Holds the driver and the whole cluster to that many cores."""
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, CORES[:cores])


def seconds(engine, workers, cores):
    confine(cores)
    pipe = headrace.Pipe(
        headrace.CSVInputAdapter(os.environ["DATA"] + "/orders.csv"),
        headrace.JSONOutputAdapter(os.environ["OUT"], format="jsonl"),
        pre_validation_hooks=[Pseudonymise()],
    )
    start = time.perf_counter()
    headrace.PipeManager.parallelize_pipe(pipe, workers, engine=engine).run(on_report_update=None)
    return time.perf_counter() - start


if __name__ == "__main__":
    engine = RayEngine(num_cpus=2) if sys.argv[2] == "ray" else DaskEngine(n_workers=2)
    seconds(engine, 2, 2)  # Starts the cluster and its workers.
    # The best of several turns leaves out the machine's slow spells.
    laps = [[seconds(engine, *each) for each in ((1, 1), (1, 2), (2, 2))] for _ in range(6)]
    print(*map(min, zip(*laps, strict=True)))
