"""Any number of workers gives one worker's rows, on processes, Ray and Dask."""

import csv
import json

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


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_a_managers_shards_merge_into_one_file(job, engine):
    main = (
        "for n in (1, 3, 7): assert load(n, hr.JSONOutputAdapter(f'{n}.json')).success_count == 600"
    )
    job.script(PROGRAM.format(engine=engine, main=main))
    for shards in (1, 3, 7):
        assert json.loads((job / f"{shards}.json").read_text()) == TAGGED


def test_a_local_ray_stays_on_loopback(job):
    main = "engine = Engine(num_cpus=1); engine._connect(); import ray; print(ray.nodes())"
    nodes = job.script(PROGRAM.format(engine=ENGINES["ray"], main=main)).stdout
    assert "'NodeManagerAddress': '127.0.0.1'" in nodes


def test_merged_csv_has_one_header(job):
    job.script(
        PROGRAM.format(engine=ENGINES["processes"], main="load(4, hr.CSVOutputAdapter('out.csv'))")
    )
    with (job / "out.csv").open(newline="") as file:
        assert [row["note"] for row in csv.DictReader(file)] == [row["note"] for row in ROWS]


@pytest.mark.parametrize(
    ("fault", "named"), [("fail_at", "no such customer"), ("die_at", "worker")]
)
def test_a_worker_that_raises_or_dies_publishes_nothing(job, fault, named):
    job.write("out.csv", "old")
    main = f"load(3, hr.CSVOutputAdapter('out.csv'), {fault}='500')"
    assert named in job.script(PROGRAM.format(engine=ENGINES["processes"], main=main), 1).stderr
    assert [path.read_text() for path in job.folder.glob("*out*")] == ["old"]


def test_leaving_a_managers_block_publishes_or_raises(job):
    program = """
        import time
        import headrace as hr
        from tagging import Tag

        hooks, output = [Tag(fail_at={!r})], hr.JSONOutputAdapter("out.jsonl", format="jsonl")
        pipe = hr.Pipe(hr.CSVInputAdapter("in.csv"), output, pre_validation_hooks=hooks)
        with hr.PipeManager.parallelize_pipe(pipe, 2) as manager:
            while not manager.report.is_finished:
                time.sleep(0)
    """
    assert "no such customer" in job.script(program.format("500"), status=1).stderr
    job.script(program.format(None))
    assert [row for part in sorted(job.folder.glob("out*")) for row in job.rows(part)] == TAGGED


def pipeline(hook="", steps=""):
    return f"""
    sources:
      notes: {{path: in.csv, hooks: [{{class: tagging.Tag, {hook}}}]}}
      final: {{source: notes, stream_transforms: [{steps}]}}
    sinks: {{out: {{input: final, path: out.jsonl}}}}
    """


@pytest.mark.parametrize("workers", ["", "workers: 3"])
def test_a_hook_named_in_yaml(job, workers):
    job.run(pipeline(workers), "--batch-rows", 50)
    assert job.rows() == TAGGED
    error = job.run(pipeline(f"options: {{fail_at: '0'}}, {workers}"), status=1).stderr
    assert all(part in error for part in ("no such customer", "tagging.py", "Tag", "in.csv:2"))


def test_a_hooks_process_that_dies_fails_the_run(job):
    job.run(pipeline("options: {die_at: '500'}, workers: 2"), status=1)
    assert not (job / "out.jsonl").exists()


@pytest.mark.parametrize("shards", [1, 3, 7])
@pytest.mark.parametrize("cluster", ["ray", "dask"])
def test_a_cluster_gives_one_processs_rows(job, cluster, shards):
    job.run(pipeline(steps="{head: 590}"), "--cluster", cluster, "--shards", shards)
    assert job.rows() == TAGGED[:590]


@pytest.mark.parametrize("cluster", ["ray", "dask"])
def test_a_lost_worker_is_retried_and_a_failing_task_is_not_published(job, cluster):
    flags = ["--cluster", cluster, "--shards", 3, "--batch-rows", 20]
    failed = job.run(pipeline("options: {fail_at: '500'}"), *flags, status=1)
    assert "no such customer" in failed.stderr and not (job / "out.jsonl").exists()
    job.run(pipeline("options: {die_at: '500'}"), *flags)
    assert (job / "tagging.py.died").exists() and job.rows() == TAGGED


def test_rejects_from_shards_have_true_line_numbers(job):
    checked = """
    sources: {notes: {path: in.csv, schema: {id: {type: int64, max: 597}}}}
    sinks: {out: {input: notes, path: out.parquet}, bad: {input: notes.rejects, path: bad.jsonl}}
    """
    job.run(checked)
    alone = job.rows("bad.jsonl")
    job.run(checked, "--cluster", "dask", "--shards", 3)
    assert job.rows("bad.jsonl") == alone and len(alone) == 2


def test_an_unreachable_cluster_is_an_error(job):
    from servers import free_port

    address = f"dask://127.0.0.1:{free_port()}"
    assert "127.0.0.1" in job.run(pipeline(), "--cluster", address, status=1).stderr
