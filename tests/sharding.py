"""A job with quoted newlines and a Python hook, for the tests of workers and clusters."""

import csv

import pytest

HOOKS = """
import os
import headrace

class Tag(headrace.BaseHook):
    def __init__(self, die_at=None, fail_at=None):
        self.die_at, self.fail_at = die_at, fail_at

    def execute(self, entries, store):
        for entry in entries:
            row = entry["raw_data"]
            if row["id"] == self.die_at and not os.path.exists(f"{__file__}.died"):
                open(f"{__file__}.died", "w").close()
                os._exit(1)
            if row["id"] == self.fail_at:
                raise LookupError("no such customer")
            row["size"] = len(row["note"])
        return entries
"""
ROWS = [{"id": str(n), "note": f'line\n{n},"x"\n' if n % 3 else "plain"} for n in range(600)]
TAGGED = [row | {"size": len(row["note"])} for row in ROWS]
ENGINES = {
    "processes": "from headrace import MultiProcessEngine as Engine; OPTIONS = {}",
    "ray": "from headrace.engines.ray import RayEngine as Engine; OPTIONS = dict(num_cpus=2)",
    "dask": "from headrace.engines.dask import DaskEngine as Engine; OPTIONS = dict(n_workers=2)",
}
PROGRAM = """
import headrace as hr
from tagging import Tag
{engine}

def load(workers, output, **options):
    pipe = hr.Pipe(hr.CSVInputAdapter("in.csv"), output, pre_validation_hooks=[Tag(**options)])
    manager = hr.PipeManager.parallelize_pipe(pipe, workers, engine=Engine(**OPTIONS))
    manager.run(on_report_update=None)
    return manager.report

if __name__ == "__main__":
    {main}
"""


@pytest.fixture
def job(python_project):
    python_project.write("tagging.py", HOOKS)
    with (python_project / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([ROWS[0], *(row.values() for row in ROWS)])
    return python_project


def pipeline(hook="", steps=""):
    return f"""
    sources:
      notes: {{path: in.csv, hooks: [{{class: tagging.Tag, {hook}}}]}}
      final: {{source: notes, stream_transforms: [{steps}]}}
    sinks: {{out: {{input: final, path: out.jsonl}}}}
    """
