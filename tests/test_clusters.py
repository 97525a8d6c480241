"""Pipelines on Ray and Dask clusters that are already running, and on workers that are unfit."""

import json
import os

import pyarrow.parquet as pq
import pytest
import servers
from sharding import ENGINES, PROGRAM, ROWS, TAGGED, pipeline

PARTS = """
sources:
  notes: {path: in.csv, hooks: [{class: tagging.Tag}], stream_transforms: [{select: '%s'}]}
sinks: {out: {input: notes, path: '%s', format: parquet}}
"""
# Holds every row back until the test has seen the first ones counted.
WAITING = """
import os, time
import headrace

class Wait(headrace.BaseHook):
    def execute(self, entries, store):
        while entries[0]["position"] > 0 and not os.path.exists(f"{__file__}.seen"):
            time.sleep(0.02)
        return entries
"""


# Two Ray heads would give their clients the same ports.
KINDS = [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in ("ray", "dask")]


@pytest.fixture(scope="module", params=KINDS)
def cluster(request):
    with getattr(servers, request.param)() as address:
        yield address


def rows_in(folder):
    return [row for part in sorted(folder.iterdir()) for row in pq.read_table(part).to_pylist()]


@pytest.mark.parametrize("shards", [1, 3, 7])
def test_the_rows_and_the_report_are_one_processs(job, cluster, shards):
    def counts():
        nodes = json.loads((job / "report.json").read_text())["nodes"]
        keys = ("name", "kind", "rows_in", "added", "dropped", "rejected", "rows_out")
        return [[node[key] for key in keys] for node in nodes]

    steps = pipeline(steps="{select: row.size > 0 and row.id != '7'}, {head: 590}")
    job.run(steps, "--report", "report.json")
    alone = job.rows(), counts()
    job.run(steps, "--report", "report.json", "--cluster", cluster, "--shards", shards)
    assert (job.rows(), counts()) == alone and len(alone[0]) == 590
    assert not list(job.folder.glob(".*"))


def test_a_lost_worker_is_retried_and_a_failing_task_is_not_published(job, cluster):
    flags = ["--cluster", cluster, "--shards", 3, "--batch-rows", 20]
    failed = job.run(pipeline("options: {fail_at: '500'}"), *flags, status=1)
    assert "no such customer" in failed.stderr and not (job / "out.jsonl").exists()
    job.run(pipeline("options: {die_at: '500'}"), *flags)
    assert (job / "tagging.py.died").exists() and job.rows() == TAGGED


def test_rejects_from_shards_have_true_line_numbers(job, cluster):
    checked = """
    sources: {notes: {path: in.csv, schema: {id: {type: int64, max: 597}}}}
    sinks: {out: {input: notes, path: out.parquet}, bad: {input: notes.rejects, path: bad.jsonl}}
    """
    job.run(checked)
    alone = job.rows("bad.jsonl")
    job.run(checked, "--cluster", cluster, "--shards", 3)
    assert job.rows("bad.jsonl") == alone and len(alone) == 2


def test_tasks_write_a_folder_of_parts_that_replaces_the_last(job, cluster):
    job.run(PARTS % ("true", "out/"), "--cluster", cluster, "--shards", 7)
    assert rows_in(job / "out") == TAGGED and len(list((job / "out").iterdir())) == 7
    done = job.run(PARTS % ("row.id|int >= 590", "out/"), "--cluster", cluster, "--shards", 3)
    assert [part.name for part in (job / "out").iterdir()] == ["part-00000.parquet"]
    assert rows_in(job / "out") == TAGGED[590:] and " 10" in done.stderr
    assert "[tasks] out/" in job.command("graph", "pipeline.yaml", "--cluster").stdout.replace(
        "notes -> ", ""
    )


def test_parts_and_staging_in_an_object_store(job, cluster):
    read = """
    sources: {a: {path: 's3://lake/%s', format: parquet}}
    sinks: {b: {input: a, path: out.jsonl}}
    """
    with servers.minio() as env:
        job.write(".env", "".join(f"{name}={value}\n" for name, value in env.items()))
        for shards in (3, 2):
            flags = ["--cluster", cluster, "--shards", shards, "--staging", "s3://lake/scratch"]
            job.run(PARTS % ("true", "s3://lake/out/"), *flags)
        job.run(read % "out/*")
        assert job.rows() == TAGGED
        assert "no object matches" in job.run(read % "scratch/.*/*", status=1).stderr


def test_a_path_that_workers_cannot_see_is_refused_before_any_row(job, cluster):
    # Each process finds its own working directory there.
    unseen = pipeline().replace("in.csv", "/proc/self/cwd/in.csv")
    error = job.run(unseen, "--cluster", cluster, status=1).stderr
    assert "a worker cannot run the pipeline" in error and "in.csv" in error
    assert not (job / "out.jsonl").exists()


def test_a_terminal_shows_the_tasks_rows_and_a_killed_drivers_files_are_cleared(job, cluster):
    job.write("waiting.py", WAITING)
    job.write("pipeline.yaml", pipeline().replace("tagging.Tag", "waiting.Wait"))
    flags = ["--cluster", cluster, "--shards", 2, "--batch-rows", 50]
    screen, terminal = os.openpty()
    with job.start("run", "pipeline.yaml", *flags, stderr=terminal, env={"TERM": "xterm"}) as run:
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        run.kill()
    assert b"notes" in shown and list(job.folder.glob(".headrace-staging.*"))
    job.write("waiting.py.seen", "")
    job.command("run", "pipeline.yaml", *flags)
    assert job.rows() == ROWS and not list(job.folder.glob(".*"))


@pytest.mark.parametrize("engine", ["ray", "dask"])
def test_a_managers_report_counts_rows_while_the_tasks_run(job, engine):
    job.write("waiting.py", WAITING)
    main = """from waiting import Wait
    pipe = hr.Pipe(
        hr.CSVInputAdapter("in.csv"), hr.JSONOutputAdapter("out.json"),
        pre_validation_hooks=[Wait()], executor=hr.SingleThreadExecutor(batch_size=50),
    )
    manager = hr.PipeManager.parallelize_pipe(pipe, 2, engine=Engine(**OPTIONS))
    release = lambda now: now.total_processed == 100 and open("waiting.py.seen", "w")
    manager.run(on_report_update=release)
    """
    job.script(PROGRAM.format(engine=ENGINES[engine], main=main))
    assert json.loads((job / "out.json").read_text()) == ROWS


OLDER = "import headrace._native as native; native.VERSION = '0.0.1'"
UNFIT = {
    "ray": f"OPTIONS['runtime_env'] = dict(worker_process_setup_hook=lambda: exec({OLDER!r}))",
    "dask": f"OPTIONS['preload'] = [{OLDER!r} + chr(10)]",
}


@pytest.mark.parametrize("engine", UNFIT)
def test_a_worker_with_another_version_is_refused(job, engine):
    main = f"{UNFIT[engine]}; load(2, hr.JSONOutputAdapter('out.json'))"
    error = job.script(PROGRAM.format(engine=ENGINES[engine], main=main), status=1).stderr
    assert "a worker's version of headrace is 0.0.1" in error and not list(job.folder.glob("*out*"))


@pytest.mark.parametrize("kind", ["ray", "dask"])
def test_a_local_cluster_needs_no_address(job, kind):
    job.run(pipeline(), "--cluster", kind)
    assert job.rows() == TAGGED


@pytest.mark.parametrize("kind", ["ray", "dask"])
def test_an_unreachable_cluster_is_an_error(job, kind):
    address = f"{kind}://127.0.0.1:{servers.free_port()}"
    assert "cannot reach" in job.run(pipeline(), "--cluster", address, status=1).stderr


def test_steps_that_need_every_row_get_them(job, cluster):
    job.write(
        "counting.py",
        """
        import headrace

        class Count(headrace.BaseHook):
            needs_all_rows = True

            def execute(self, entries, store):
                for entry in entries:
                    entry["raw_data"]["number"] = entry["position"]
                return entries
        """,
    )
    steps = """
    sources:
      checked: {path: in.csv, schema: {id: {type: int64, max: 590}}}
      counted: {path: in.csv, hooks: [{class: counting.Count}]}
      kinds: {path: kinds.csv, stream_transforms: [{join: {source: checked.rejects, on: column}}]}
    sinks:
      counted: {input: counted, path: counted.jsonl}
      kinds: {input: kinds, path: out.jsonl}
    """
    job.write("kinds.csv", "column,kind\nid,key\n")
    job.run(steps, "--cluster", cluster, "--shards", 3)
    assert [row["number"] for row in job.rows("counted.jsonl")] == list(range(600))
    assert len(job.rows()) == 9


def test_tasks_see_the_variables_that_expressions_name(job, cluster):
    steps = pipeline(steps="{derive: {region: \"getenv('REGION', 'none')\"}}")
    job.run(steps, "--cluster", cluster, env={"REGION": "north"})
    assert {row["region"] for row in job.rows()} == {"north"}


def test_an_input_that_grows_under_the_tasks_fails_the_run(job, cluster):
    job.write(
        "growing.py",
        """
        import headrace

        class Grow(headrace.BaseHook):
            def teardown(self, store):
                with open(__file__.replace("growing.py", "in.csv"), "a") as file:
                    file.write("600,late\\n")
        """,
    )
    steps = pipeline().replace("tagging.Tag", "growing.Grow")
    assert "changed" in job.run(steps, "--cluster", cluster, "--shards", 7, status=1).stderr
