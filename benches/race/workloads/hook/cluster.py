"""Prints the seconds of job.py's pipe on one worker and on two: cluster.py headrace ray|dask."""

import os
import runpy
import sys
import time

import headrace
from headrace.engines.dask import DaskEngine
from headrace.engines.ray import RayEngine

# Loaded so, the class is sent by value, and workers need not import job.py.
Pseudonymise = runpy.run_path("job.py")["Pseudonymise"]


def seconds(engine, workers):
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
    seconds(engine, 2)  # Starts the cluster and its workers.
    print(*(min(seconds(engine, workers) for _ in range(2)) for workers in (1, 2)))
