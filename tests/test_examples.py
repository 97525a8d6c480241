"""The examples, run as their headers say."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import HEADRACE, ROOT


@pytest.fixture
def examples(project):
    for name in ("oaa", "python", "quickstart", "rust"):
        for path in (ROOT / "examples" / name).glob("*.*"):
            project.write(path.relative_to(ROOT), path.read_bytes())
    return project


def run_example(project, name, *args):
    program = Path(HEADRACE).parent / "examples" / name
    done = subprocess.run([program, *args], cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_quickstart_writes_sales_twice_and_sets_two_rows_aside(examples):
    examples.command("run", "examples/quickstart/pipeline.yaml")
    out = examples / "examples/quickstart/out"
    sales = pq.read_table(out / "sales.parquet").to_pylist()
    assert [(sale["id"], sale["total"], sale["region"]) for sale in sales] == [
        (1001, Decimal("840.00"), "north"),
        (1007, Decimal("540.00"), None),
        (1002, Decimal("444.00"), "west"),
        (1005, Decimal("259.80"), "north"),
        (1008, Decimal("31.50"), "west"),
    ]
    assert sales[0]["day"] == date(2025, 2, 3)
    with closing(sqlite3.connect(out / "mart.db")) as mart:
        assert mart.execute("select id from sales").fetchall() == [(s["id"],) for s in sales]
    assert [bad["column"] for bad in examples.rows(out / "rejects.jsonl")] == ["quantity", "day"]


def test_the_oaa_example_runs_offline(examples):
    done = examples.command("run", "examples/oaa/config.yaml", "--no-push", "--print-json")
    payload = json.loads(done.stdout)
    assert [user["groups"] for user in payload["applications"][0]["local_users"]] == [
        ["Support"],
        ["Finance"],
    ]
    assert [
        len(held["application_permissions"]) for held in payload["identity_to_permissions"]
    ] == [1, 2]


def test_the_python_example_rejects_rows_in_its_schema_and_its_hook(examples, python_project):
    python_project.command("run", "examples/python/pipeline.yaml")
    out = examples / "examples/python/out"
    assert pq.read_table(out / "orders.parquet")["domain"].to_pylist() == [
        "example.com",
        "example.net",
    ]
    assert sorted(bad["column"] for bad in examples.rows(out / "rejects.jsonl")) == [
        "email",
        "quantity",
    ]


def test_a_graph_in_code_sends_the_rejects_of_schema_and_hook_to_one_file(examples):
    done = run_example(examples, "graph", "examples/quickstart/orders.csv", "a.jsonl", "b.jsonl")
    assert "orders: 8 in, 6 out" in done.stdout
    assert [row["id"] for row in examples.rows("a.jsonl")] == [1001, 1003, 1005, 1006, 1007, 1008]
    assert sorted(bad["location"][-1] for bad in examples.rows("b.jsonl")) == ["3", "5"]


def test_a_registered_hook_stamps_every_row(examples):
    before = datetime.now(timezone.utc)
    done = run_example(examples, "timestamp", "run", "examples/rust/timestamp.yaml")
    rows = examples.rows("examples/rust/out/stamped.jsonl")
    stamps = [datetime.fromisoformat(row["processed_at"].replace("Z", "+00:00")) for row in rows]
    assert len(stamps) == 8
    assert all(before <= stamp <= datetime.now(timezone.utc) for stamp in stamps)
    assert "stamped for" in done.stderr


def test_a_blocking_hook_looks_rows_up_and_rejects_the_unknown(examples):
    run_example(examples, "lookup")
    rows = examples.rows("examples/rust/out/regions.jsonl")
    regions = {row["customer"]: row["region"] for row in rows}
    assert (len(rows), regions) == (7, {"C-07": "north", "C-12": "west", "C-31": "north"})
    [unknown] = examples.rows("examples/rust/out/unknown.jsonl")
    assert (unknown["column"], unknown["reason"]) == ("customer", "no such customer")


def test_common_hooks_of_each_kind(examples):
    done = run_example(examples, "common_hooks", "run", "examples/rust/common_hooks.yaml")
    assert "fetching numbers" in done.stderr
    rows = examples.rows("examples/rust/out/labelled.jsonl")
    assert rows == [{"n": 1, "label": "secret"}, {"n": 2, "label": "secret"}]
