"""SQLite sources and sinks, checked with Python's own sqlite3."""

import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def sql(project, query, name="a.db"):
    with closing(sqlite3.connect(project / name)) as db:
        return db.execute(query).fetchall()


def create(project, script, name="a.db"):
    with closing(sqlite3.connect(project / name)) as db:
        db.executescript(script)


def columns(project, table="t"):
    return dict(sql(project, f"SELECT name, type FROM pragma_table_info('{table}')"))


def load(sink="", path="in.jsonl", url="sqlite:a.db"):
    return f"""
        sources:
          data: {{path: "{path}"}}
        sinks:
          out: {{input: data, url: "{url}", table: t, {sink}}}
    """


def extract(what="table: t", sink="path: out.jsonl", url="sqlite:a.db"):
    return f"""
        sources:
          data: {{url: "{url}", {what}}}
        sinks:
          out: {{input: data, {sink}}}
    """


def test_every_type_round_trips(project, tuning):
    moment = datetime(2024, 3, 5, 1, 2, 3, 4, tzinfo=UTC)
    table = pa.table(
        {
            'a "name"; --': ["00501", None, "", "'); DROP TABLE t; --\0é"],
            "order": [None, -(2**63), 2**63 - 1, 0],
            "real": [3.0, 0.1, None, float("inf")],
            "flag": [True, None, False, True],
            "day": [None, date(1, 1, 1), date(2024, 2, 29), None],
            "at": [moment, moment.replace(microsecond=0), None, None],
            "price": pa.array([Decimal("19.90"), 5, None, Decimal("-0.07")], pa.decimal128(12, 2)),
            "big": pa.array([Decimal("1" * 26 + ".10"), 0, None, 1], pa.decimal128(38, 2)),
            "bytes": [b"", None, b"\xff\0", b"12"],
            "never": pa.array([None] * 4, pa.int64()),
        }
    )
    pq.write_table(table, project / "in.parquet")
    project.run(load(path="in.parquet"), *tuning)
    assert " ".join(columns(project).values()) == (
        "TEXT INTEGER REAL BOOLEAN DATE TIMESTAMP DECIMAL(12,2) DECIMAL_TEXT(38,2) BLOB INTEGER"
    )
    assert sql(project, "PRAGMA integrity_check") == [("ok",)]
    assert sql(project, "SELECT count(*) FROM t WHERE price > 10") == [(1,)]
    project.run(extract(sink="path: out.parquet"), *tuning)
    assert pq.read_table(project / "out.parquet") == table


@pytest.mark.parametrize("exists", [False, True])
def test_late_columns_and_types_change_no_value(project, tuning, exists):
    if exists:
        create(project, "CREATE TABLE other (x)")
    rows = [
        {},
        {"zip": 501, "n": 3.0},
        {"zip": "00501", "n": 4, "Zip": "x", "tags": [1.10, {"a": None}]},
        {"n": 2**64 - 1, "tags": None},
    ]
    project.write_rows("in.jsonl", rows)
    project.run(load(), *tuning)
    assert columns(project) == {"zip": "", "n": "", "Zip_2": "TEXT", "tags": "JSON_TEXT"}
    assert repr(sql(project, "SELECT * FROM t")) == repr(
        [
            (None, None, None, None),
            (501, 3.0, None, None),
            ("00501", 4, "x", '[1.1,{"a":null}]'),
            (None, str(2**64 - 1), None, None),
        ]
    )


def test_any_value_under_any_declared_type_is_copied_as_it_is(project, tuning):
    kinds = ["", "INT", "TEXT", "REAL", "BLOB", "BOOLEAN", "DATE", "DATETIME", "DECIMAL(5,2)"]
    values = [None, 0, 1, 7, 2**62, 2.5, 1.005, "", "x", "2024-03-05", "2024-02-31", b"\xff"]
    values += ["2024-03-05 10:00:00", "2024-03-05T10:00:00Z"]
    pick = random.Random(1).choice
    with closing(sqlite3.connect(project / "a.db")) as db, db:
        db.execute(f"CREATE TABLE t ({', '.join(f'c{n} {k}' for n, k in enumerate(kinds))})")
        rows = [[pick(values) for _ in kinds] for _ in range(60)]
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(kinds))})", rows)
    project.run(extract(sink="url: 'sqlite:b.db', table: t"), *tuning)
    assert sql(project, "SELECT * FROM t", "b.db") == sql(project, "SELECT * FROM t")


def test_a_query_keeps_repeated_names_and_rejects_garbled_text(project):
    create(project, "CREATE TABLE t (a); INSERT INTO t VALUES (1), ('x'), (CAST(x'ff' AS TEXT))")
    rejects = "  bad: {input: data.rejects, path: bad.jsonl}"
    project.run(extract("query: 'SELECT a, a FROM t;'") + "    " + rejects)
    assert project.rows() == [{"a": 1, "a_2": 1}, {"a": "x", "a_2": "x"}]
    assert [row["location"] for row in project.rows("bad.jsonl")] == ["a.db, query, row 3"]


def test_an_empty_table_keeps_its_types(project):
    create(project, "CREATE TABLE t (a BIGINT, b VARCHAR(9), c DATE)")
    project.run(extract(sink="path: out.parquet"))
    assert pq.read_schema(project / "out.parquet").types == [pa.int64(), pa.string(), pa.date32()]


@pytest.mark.parametrize(
    "what, url, status, words",
    [
        ("table: t", "sqlite:b.db?mode=rwc", 1, "there is no file"),
        ("table: t", "sqlite:///a.db", 1, "did you mean `sqlite:a.db`"),
        ("table: t", "sqlite:pipeline.yaml", 1, "not a database"),
        ("table: customers", "sqlite:a.db", 1, "`orders`, `t`"),
        ("query: DELETE FROM t RETURNING a", "sqlite:a.db", 2, "change nothing"),
        ("query: SELECT 1; DROP TABLE t", "sqlite:a.db", 1, "single statement"),
        ("query: SELECT 1, table: t", "sqlite:a.db", 2, "not both"),
        ("table: t", "oracle://ann:hunter2@localhost/db", 2, "`oracle:`"),
    ],
)
def test_a_source_says_what_is_wrong_and_changes_nothing(project, what, url, status, words):
    create(project, "CREATE TABLE t (a); CREATE TABLE orders (a); INSERT INTO t VALUES (1)")
    stderr = project.run(extract(what, url=url), status=status).stderr
    assert words in stderr and "hunter2" not in stderr
    assert sorted(os.listdir(project.folder)) == ["a.db", "pipeline.yaml"]
    assert sql(project, "SELECT * FROM t") == [(1,)]


def test_paths_start_at_the_pipeline_unless_they_are_absolute(project):
    project.write("job/in.jsonl", '{"a": 1}')
    for url in ["sqlite://a.db?mode=rwc", f"sqlite:///{project / 'job/a.db'}", "sqlite:x/../a.db"]:
        project.write("job/load.yaml", load("mode: append", url=url))
        project.command("run", "job/load.yaml")
    assert sql(project, "SELECT a FROM t", "job/a.db") == [(1,)] * 3


def test_an_existing_table_is_refused_by_default(project):
    create(project, "CREATE TABLE T (a)")
    project.write_rows("in.jsonl", [{"a": 1}])
    assert "` exists" in project.run(load(), status=1).stderr


def test_replace_leaves_other_tables_alone(project):
    create(
        project,
        """CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1);
        CREATE TABLE child (id REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1);
        CREATE VIEW v AS SELECT id FROM t""",
    )
    project.write_rows("in.jsonl", [{"id": "a"}])
    project.run(load("mode: replace"))
    assert sql(project, "SELECT * FROM v, child") == [("a", 1)]


def test_no_rows_still_replace_the_table(project):
    project.write("in.jsonl", "")
    project.write("in.csv", "x,y\n")
    project.write("one.csv", "z\n1\n")
    for path, names, count in [
        ("in.jsonl", ["_empty"], 0),
        ("one.csv", ["z"], 1),
        ("in.jsonl", ["z"], 0),
        ("in.csv", ["x", "y"], 0),
    ]:
        project.run(load("mode: replace", path))
        assert (list(columns(project)), len(sql(project, "SELECT * FROM t"))) == (names, count)


def test_append_fills_defaults_and_adds_columns(project, tuning):
    create(project, "CREATE TABLE t (ID INTEGER, price REAL, note TEXT DEFAULT 'none')")
    rows = [{"id": "42", "price": "19.90"}, {"id": 1, "note": 0.1 + 0.2, "new": 5}, {"note": None}]
    project.write_rows("in.jsonl", rows)
    project.run(load("mode: append"), *tuning)
    assert columns(project)["new"] == "INTEGER"
    assert sql(project, "SELECT * FROM t") == [
        (42, 19.9, "none", None),
        (1, None, "0.30000000000000004", 5),
        (None, None, None, None),
    ]


@pytest.mark.parametrize(
    "column, value, words",
    [
        ("INTEGER", "00501", "column `a`"),
        ("INTEGER", 2**64 - 1, "column `a`"),
        ("NUMERIC", "12345678901234567.89", "column `a`"),
        ("REAL", 2**53 + 1, "column `a`"),
        ("UNIQUE ON CONFLICT ROLLBACK", 1, "UNIQUE"),
        ("NOT NULL", None, "NOT NULL"),
    ],
)
def test_a_row_that_the_table_would_change_or_refuse_fails_the_run(project, column, value, words):
    create(project, f"CREATE TABLE t (a {column}); INSERT INTO t VALUES (1)")
    project.write_rows("in.jsonl", [{"a": 2}, {"a": value}, {"a": 3}])
    second = "      second: {input: data, url: 'sqlite:./a.db', table: u}"
    stderr = project.run(load("mode: append") + second, status=1).stderr
    assert "in.jsonl:2" in stderr and words in stderr
    assert sql(project, "SELECT * FROM t") == [(1,)]
    assert columns(project, "u") == {}


def test_nan_is_not_stored_as_null(project):
    pq.write_table(pa.table({"a": [1.0, float("nan")]}), project / "in.parquet")
    stderr = project.run(load(path="in.parquet"), status=1).stderr
    assert "row 2" in stderr and "column `a`" in stderr
    assert sorted(os.listdir(project.folder)) == ["in.parquet", "pipeline.yaml"]


@pytest.mark.parametrize("constraint", [None, "", ", PRIMARY KEY (day, id)"])
def test_upsert_keeps_the_last_row_of_each_key(project, tuning, constraint):
    first = {"id": 1, "day": "a", "v": "old", "kept": "k"}
    if constraint is None:
        project.write_rows("in.jsonl", [first | {"v": "older"}, first])
        project.run(load("mode: upsert, key: [id, day]"), *tuning)
    else:
        create(project, f"CREATE TABLE t (id INT, day, v, kept NOT NULL{constraint})")
        create(project, "INSERT INTO t VALUES (1, 'a', 'old', 'k')")
    design = sql(project, "SELECT name FROM sqlite_master")
    update, other = {"id": "1", "day": "a", "v": "new"}, first | {"day": "b"}
    project.write_rows("in.jsonl", [update | {"v": "newish"}, other, update])
    project.run(load("mode: upsert, key: [ID, day]"), *tuning)
    assert sql(project, "SELECT * FROM t ORDER BY day") == [
        (1, "a", "new", "k"),
        (1, "b", "old", "k"),
    ]
    assert sql(project, "SELECT name FROM sqlite_master") == design
    assert sql(project, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    "sink, status, words",
    [
        ("mode: upsert", 2, "needs a `key`"),
        ("key: id", 2, "mode: upsert"),
        ("mode: upsert, key: ib", 1, "did you mean `id`"),
        ("mode: upsert, key: id", 1, "in.jsonl:2"),
    ],
)
def test_upsert_needs_a_key_in_every_row(project, sink, status, words):
    project.write_rows("in.jsonl", [{"id": 1}, {"id": None}])
    assert words in project.run(load(sink), status=status).stderr
    assert not (project / "a.db").exists()


def test_sinks_share_a_file_but_not_a_table(project, tuning):
    project.write_rows("in.jsonl", [{"a": n} for n in range(100)])
    second = "      second: {input: data, url: 'sqlite://./a.db', table: %s}"
    project.run(load() + second % "T", status=2)
    project.run(load() + second % "u", *tuning)
    assert sql(project, "SELECT count(*) FROM t JOIN u USING (a)") == [(100,)]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("mode, count", [("replace", 50), ("append", 100), ("upsert, key: a", 50)])
def test_a_pipeline_can_write_the_table_it_reads(project, tuning, journal, mode, count):
    create(
        project,
        f"""PRAGMA journal_mode = {journal}; CREATE TABLE t AS
        WITH RECURSIVE n(a) AS (SELECT 1 UNION ALL SELECT a + 1 FROM n LIMIT 50)
        SELECT a, zeroblob(100000) AS b FROM n""",
    )
    project.run(extract(sink=f"url: 'sqlite:a.db', table: t, mode: {mode}"), *tuning)
    assert sql(project, "SELECT count(*), min(length(b)) FROM t") == [(count, 100_000)]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("ending, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_publishes_nothing(project, exists, ending, status):
    if exists:
        create(project, "CREATE TABLE t (a); INSERT INTO t VALUES ('old')")
    project.write("pipeline.yaml", load("mode: replace").replace('"in.jsonl"', '"-", format: csv'))
    with project.start("run", "pipeline.yaml", stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a\n" + (b"x" * 999 + b"\n") * 8000)
        process.stdin.flush()
        process.send_signal(ending)
        assert process.wait(60) == status
    assert (
        sql(project, "SELECT * FROM t") == [("old",)] if exists else not (project / "a.db").exists()
    )
    project.command("run", "pipeline.yaml", stdin="a\nnew\n")
    assert sorted(os.listdir(project.folder)) == ["a.db", "pipeline.yaml"]


def test_ctrl_c_ends_a_query_that_never_returns(project):
    endless = "WITH RECURSIVE n(a) AS (SELECT 1 UNION ALL SELECT a FROM n) SELECT count(*) FROM n"
    project.write("pipeline.yaml", extract(f"query: '{endless}'", url="sqlite::memory:"))
    with project.start("run", "pipeline.yaml") as process:
        try:
            while len(os.listdir(project.folder)) == 1 and process.poll() is None:
                time.sleep(0.01)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert os.listdir(project.folder) == ["pipeline.yaml"]


def test_a_lock_is_waited_for_but_not_for_ever(project):
    create(project, "CREATE TABLE t (a)")
    project.write_rows("in.jsonl", [{"a": 1}])
    project.write("read.yaml", extract())
    with closing(sqlite3.connect(project / "a.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "locked after 10 s" in project.run(load("mode: append"), status=1).stderr
        waiting = [project.start("run", name) for name in ("pipeline.yaml", "read.yaml")]
        time.sleep(0.3)
    assert [process.wait(60) for process in waiting] == [0, 0]
    assert sql(project, "SELECT * FROM t") == [(1,)]
