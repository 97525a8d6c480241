"""Prints the seconds of job.py's pipe on one worker and on two: cluster.py headrace ray|dask."""

import os
import sys
import time

import headrace
from headrace.engines.dask import DaskEngine
from headrace.engines.ray import RayEngine


def make_hook():
    """By value, so that workers need not import job.py."""
    from job import Pseudonymise

    return type("Hook", (headrace.BaseHook,), {"execute": Pseudonymise.execute})()


def seconds(engine, workers):
    pipe = headrace.Pipe(
        headrace.CSVInputAdapter(os.environ["DATA"] + "/orders.csv"),
        headrace.JSONOutputAdapter(os.environ["OUT"], format="jsonl"),
        pre_validation_hooks=[make_hook()],
    )
    start = time.perf_counter()
    headrace.PipeManager.parallelize_pipe(pipe, workers, engine=engine).run(on_report_update=None)
    return time.perf_counter() - start


if __name__ == "__main__":
    engine = RayEngine(num_cpus=2) if sys.argv[2] == "ray" else DaskEngine(n_workers=2)
    seconds(engine, 2)  # Starts the cluster and its workers.
    print(*(min(seconds(engine, workers) for _ in range(3)) for workers in (1, 2)))
