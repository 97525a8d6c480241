"""Any number of workers gives one worker's rows, on processes, Ray and Dask."""

import csv
import json

import pytest
from sharding import ENGINES, HOOKS, PROGRAM, ROWS, TAGGED, pipeline


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_a_managers_shards_merge_into_one_file(job, engine):
    main = (
        "for n in (1, 3, 7): assert load(n, hr.JSONOutputAdapter(f'{n}.json')).success_count == 600"
    )
    job.script(PROGRAM.format(engine=engine, main=main))
    for shards in (1, 3, 7):
        assert json.loads((job / f"{shards}.json").read_text()) == TAGGED


def test_a_local_ray_stays_on_loopback_and_an_aborted_start_is_repeated(job):
    main = (
        "import ray; from unittest import mock; "
        "ray.init = mock.Mock(wraps=ray.init, side_effect=[ConnectionAbortedError, mock.DEFAULT]); "
        "engine = Engine(num_cpus=1); engine._connect(); print(ray.nodes())"
    )
    nodes = job.script(PROGRAM.format(engine=ENGINES["ray"], main=main)).stdout
    assert "'NodeManagerAddress': '127.0.0.1'" in nodes


def test_merged_csv_has_one_header(job):
    job.script(
        PROGRAM.format(engine=ENGINES["processes"], main="load(4, hr.CSVOutputAdapter('out.csv'))")
    )
    with (job / "out.csv").open(newline="") as file:
        assert [row["note"] for row in csv.DictReader(file)] == [row["note"] for row in ROWS]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
@pytest.mark.parametrize("names", [["", "a"], ["two\nlines", "a"], ["a"]])
def test_merged_csv_is_what_one_process_writes(project, name, names):
    rows = [dict.fromkeys(names, "" if number % 3 else f" {number}") for number in range(30)]
    project.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    (project / name).symlink_to(project.write("real", ""))
    project.script(f"""
        import gzip, io, headrace as hr

        def written(workers):
            output = hr.CSVOutputAdapter({name!r}, fieldnames={names!r})
            pipe = hr.Pipe(hr.JSONInputAdapter("in.jsonl"), output)
            job = hr.PipeManager.parallelize_pipe(pipe, workers) if workers > 1 else pipe
            job.run(on_report_update=None)
            return (gzip.open if {name!r}.endswith("gz") else io.open)("real", "rb").read()

        assert written(3) == written(1)
    """)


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


@pytest.mark.parametrize("workers", ["", "workers: 3"])
def test_a_hook_named_in_yaml(job, workers):
    job.run(pipeline(workers), "--batch-rows", 50)
    assert job.rows() == TAGGED
    error = job.run(pipeline(f"options: {{fail_at: '0'}}, {workers}"), status=1).stderr
    assert all(part in error for part in ("no such customer", "tagging.py", "Tag", "in.csv:2"))


def test_a_hooks_process_that_dies_fails_the_run(job):
    job.run(pipeline("options: {die_at: '500'}, workers: 2"), status=1)
    assert not (job / "out.jsonl").exists()


def test_fewer_shards_leave_no_parquet_part_of_an_earlier_run(job):
    main = "for n in (4, 2): load(n, hr.ParquetOutputAdapter('out.parquet'))"
    job.script(PROGRAM.format(engine=ENGINES["processes"], main=main))
    assert sorted(path.stem for path in job.folder.glob("out*")) == ["out_part_1", "out_part_2"]


def test_one_pipelines_variables_are_gone_for_the_next(job):
    for name in "ab":
        job.write(f"{name}/.env", f"NAME={name}")
        job.write(f"{name}/tagging.py", HOOKS)
        steps = pipeline().replace("in.csv", "../in.csv").replace("out.jsonl", "'../${NAME}.jsonl'")
        job.write(f"{name}/pipeline.yaml", steps)
    job.script("import headrace\nfor name in 'ab': headrace.run(f'{name}/pipeline.yaml')")
    assert job.rows("a.jsonl") == job.rows("b.jsonl") == TAGGED


def test_a_stores_value_may_become_an_object(job):
    job.write(
        "storing.py",
        """
        import headrace

        class Declare(headrace.BaseHook):
            def setup(self, store):
                store["session"] = None

        class Connect(headrace.BaseHook):
            def setup(self, store):
                store["session"] = self

            def teardown(self, store):
                assert store["session"] is self
        """,
    )
    job.run(pipeline().replace("tagging.Tag, ", "storing.Declare}, {class: storing.Connect"))
    assert job.rows() == ROWS
