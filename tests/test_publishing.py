"""A run that fails, is interrupted or is killed leaves the previous output whole."""

import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

PIPELINE = """
    sources:
      numbers: {path: "-", format: csv, schema: {n: int64}}
    sinks:
      csv: {input: numbers, path: out/n.csv}
      json: {input: numbers, path: out/n.jsonl.gz}
      parquet: {input: numbers, path: out/n.parquet}
      sql: {input: numbers, url: "sqlite:out/n.db", table: numbers, mode: replace}
"""
# Far more than a pipe holds, so once it is written the run is well under way.
MANY_ROWS = "n\n" + "123456789\n" * 1_000_000


def published(project):
    with closing(sqlite3.connect(project / "out/n.db")) as database:
        table = database.execute("select n from numbers").fetchall()
    files = ("n.csv", "n.jsonl.gz", "n.parquet")
    return table, [(project / "out" / name).read_bytes() for name in files]


def listing(project):
    return sorted(path.name for path in (project / "out").iterdir())


@pytest.fixture
def previous(project):
    project.run(PIPELINE, stdin="n\n1\n2\n")
    return published(project), listing(project)


def stop_in_mid_run(project, stop_signal):
    """Send a signal while the run waits for more input, and return its exit status."""
    with project.start("run", "pipeline.yaml", stdin=subprocess.PIPE) as run:
        run.stdin.write(MANY_ROWS.encode())
        run.stdin.flush()
        run.send_signal(stop_signal)
        return run.wait(timeout=60)


def test_a_bad_last_row_publishes_nothing(project, previous):
    failed = project.run(PIPELINE, stdin=MANY_ROWS + "many\n", status=1)
    assert "1000002" in failed.stderr
    assert (published(project), listing(project)) == previous


def test_ctrl_c_exits_130_and_publishes_nothing(project, previous):
    assert stop_in_mid_run(project, signal.SIGINT) == 130
    assert (published(project), listing(project)) == previous


def test_a_killed_run_publishes_nothing_and_the_next_run_clears_up(project, previous):
    assert stop_in_mid_run(project, signal.SIGKILL) == -signal.SIGKILL
    assert published(project) == previous[0]
    project.run(PIPELINE, stdin="n\n3\n")
    assert (published(project)[0], listing(project)) == ([(3,)], previous[1])


def test_one_sink_that_cannot_open_keeps_the_others_from_publishing(project, previous):
    project.write("taken", "a file where a folder is needed")
    blocked = PIPELINE + "      blocked: {input: numbers, path: taken/n.csv}\n"
    assert "taken" in project.run(blocked, stdin="n\n3\n", status=1).stderr
    assert (published(project), listing(project)) == previous
