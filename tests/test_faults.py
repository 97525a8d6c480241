"""A run that is killed, or has no room, leaves the whole old output or the whole new one.

$KILLS sets the number of kills for each kind of sink.
"""

import contextlib
import os
import random
import resource
import signal
import sqlite3
import subprocess
import textwrap
import time

import psycopg
import pyarrow.parquet as pq
import pytest
import servers

ROWS, KILLS = 20_000, int(os.environ.get("KILLS", 5))
TOTALS = "select count(*), min(edition), max(edition) from t"


def pipeline(sink):
    steps = "[{derive: {edition: '${EDITION}'}}]"
    return f"""
    sources: {{rows: {{path: in.csv, stream_transforms: {steps}}}}}
    sinks: {{out: {{input: rows, {sink}}}}}
    """


@pytest.fixture(autouse=True)
def rows(project):
    project.write("in.csv", "id,note\n" + "".join(f"{n},note {n}\n" for n in range(ROWS)))


@pytest.fixture(params=["file", "sqlite", "postgres"])
def target(request, project):
    """A sink, and a function that gives its count and its lowest and highest edition."""

    def of_file():
        editions = pq.read_table(project / "out.parquet")["edition"].to_pylist()
        return len(editions), min(editions), max(editions)

    def of_database(connect):
        with contextlib.closing(connect()) as database:
            return database.execute(TOTALS).fetchone()

    table = "table: t, mode: replace"
    if request.param == "file":
        yield "path: out.parquet", of_file
    elif request.param == "sqlite":
        yield (
            f"url: 'sqlite:a.db', {table}",
            lambda: of_database(lambda: sqlite3.connect(project / "a.db")),
        )
    else:
        with servers.postgres() as (url, _):
            yield f"url: '{url}', {table}", lambda: of_database(lambda: psycopg.connect(url))


def test_a_kill_at_any_moment_leaves_one_whole_edition(project, target):
    (sink, totals), moments = target, random.Random(7)
    started = time.monotonic()
    project.run(pipeline(sink), env={"EDITION": "0"})
    span, published = time.monotonic() - started, 0
    for edition in range(1, KILLS + 1):
        with project.start("run", "pipeline.yaml", "-q", env={"EDITION": str(edition)}) as run:
            time.sleep(moments.uniform(0, 1.2 * span))
            run.kill()
        found = totals()
        assert found in [(ROWS, published, published), (ROWS, edition, edition)]
        published = found[1]
    project.run(pipeline(sink), env={"EDITION": "-1"})
    assert totals() == (ROWS, -1, -1)
    assert not list(project.folder.glob(".*"))


def test_two_runs_with_one_target_never_mix(project, target):
    sink, totals = target
    project.run(pipeline(sink), env={"EDITION": "0"})
    runs = [project.start("run", "pipeline.yaml", "-q", env={"EDITION": n}) for n in "12"]
    winners = [edition for edition, run in enumerate(runs, 1) if run.wait() == 0]
    assert totals() in [(ROWS, edition, edition) for edition in winners]


@pytest.mark.parametrize(
    "sink", ["path: out.jsonl", "url: 'sqlite:out.jsonl', table: t, mode: replace"]
)
def test_no_room_keeps_the_old_output(project, sink):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    old = project.write("out.jsonl", "")
    project.write("pipeline.yaml", pipeline(sink))
    options = {"env": {"EDITION": "1"}, "preexec_fn": fill_up, "stderr": subprocess.DEVNULL}
    assert project.start("run", "pipeline.yaml", **options).wait() == 1
    assert old.read_bytes() == b"" and not list(project.folder.glob(".*"))


def test_a_target_that_cannot_be_written_is_named(project):
    error = project.run(pipeline("path: in.csv/out.csv"), env={"EDITION": "1"}, status=1).stderr
    assert "in.csv/out.csv" in error


def test_input_and_output_may_be_one_file(project):
    project.run(pipeline("path: in.csv"), env={"EDITION": "1"})
    assert len((project / "in.csv").read_text().splitlines()) == ROWS + 1


def test_a_folder_without_write_permission_keeps_the_old_output(project):
    with servers.scratch() as (folder, as_a_user):
        (folder / "in.csv").write_text("id\n1\n")
        (folder / "pipeline.yaml").write_text(textwrap.dedent(pipeline("path: out.csv")))
        (folder / "out.csv").write_text("old")
        folder.chmod(0o555)
        with open(project.program[0], "rb") as program:
            # That user may not be able to reach the program by its path.
            command = [f"/proc/self/fd/{program.fileno()}", "run", "pipeline.yaml"]
            options = {"env": {"EDITION": "1"}, "pass_fds": [program.fileno()], **as_a_user}
            done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 1 and "cannot write out.csv: Permission denied" in done.stderr
        assert (folder / "out.csv").read_text() == "old"
