"""Seeded properties of whole pipelines: formats round-trip, and tuning never changes a result."""

import csv
import random
from datetime import datetime, timedelta

import pytest

TEXT_PIECES = [
    "a",
    "Z",
    " ",
    ",",
    ";",
    '"',
    "\n",
    "\r\n",
    "\t",
    "é",
    "漢",
    "🌊",
    "007",
    "null",
    "\\",
]
SCHEMA = """{id: int64, small: int32, ratio: float64, price: "decimal(12,2)", flag: bool,
             day: date, at: timestamp}"""
FILES = ["csv", "tsv.gz", "json", "json.zst", "jsonl", "jsonl.gz", "csv.zst", "parquet", "arrow"]
TARGETS = [f"path: middle.{name}" for name in FILES] + ['url: "sqlite:middle.db", table: middle']


def random_tuning(rng):
    threads, rows = rng.randint(1, 6), rng.choice([1, 2, 5, 17, 100])
    return "--threads", threads, "--batch-rows", rows, "--memory", rng.choice(["1", "20KB", "1GB"])


def random_row(rng, number):
    moment = datetime(2000, 1, 1) + timedelta(microseconds=rng.randrange(-(10**15), 10**15))
    typed = {
        "small": rng.randint(-5, 5),
        "ratio": rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20),
        "price": f"{rng.randint(-(10**9), 10**9)}.{rng.randrange(100):02}",
        "flag": rng.choice(["yes", "FALSE"]),
        "day": moment.date().isoformat(),
        "at": moment.isoformat(),
    }
    row = {"id": number, "text": "".join(rng.choices(TEXT_PIECES, k=rng.randint(0, 6)))}
    return row | {name: value if rng.random() < 0.85 else "" for name, value in typed.items()}


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(2))
def test_every_format_round_trips(project, target, seed):
    rng = random.Random(f"{target} {seed}")
    rows = [random_row(rng, number) for number in range(200)]
    write_csv(project / "in.csv", rows)
    there = f"""
        sources:
          rows: {{path: in.csv, schema: {SCHEMA}}}
        sinks:
          middle: {{input: rows, {target}}}
          direct: {{input: rows, path: direct.jsonl}}
    """
    keeps_types = "parquet" in target or "arrow" in target
    back = f"""
        sources:
          rows: {{{target}{"" if keeps_types else f", schema: {SCHEMA}"}}}
        sinks:
          out: {{input: rows, path: out.jsonl}}
    """
    project.run(there, *random_tuning(rng))
    project.run(back, *random_tuning(rng))
    assert [row["text"] for row in project.rows()] == [row["text"] for row in rows]
    assert (project / "out.jsonl").read_bytes() == (project / "direct.jsonl").read_bytes()


EVERY_STEP = f"""
    sources:
      rows: {{path: in.csv, schema: {SCHEMA}}}
      extras: {{path: extras.jsonl}}
      levels:
        source: rows
        stream_transforms:
          - distinct: small
          - rowmap: {{columns: {{level: row.small, first_id: row.id}}}}
      report:
        source: rows
        stream_transforms:
          - select: row.id % 7 != 0
          - join: {{source: levels, left_on: small, right_on: level}}
          - derive: {{share: 10 / row.small, label: row.text | trim | upper}}
          - join: {{source: extras, on: id, how: left}}
          - sort: {{by: [flag, small], descending: true}}
          - cutout: ratio
          - head: 150
      parts:
        source: [rows, extras]
        stream_transforms:
          - rowmapmany:
              iterable: {{field: row.text, type: split_string}}
              columns: {{id: row.id, part: item}}
    sinks:
      report: {{input: report, path: out/report.jsonl}}
      everything: {{input: [extras, parts, report], path: out/everything.csv}}
      bad: {{input: [report.rejects, rows.rejects], path: out/rejects.jsonl}}
"""


@pytest.mark.parametrize("seed", range(3))
def test_threads_batch_size_and_budget_never_change_the_output(project, seed):
    rng = random.Random(seed)
    rows = [random_row(rng, number) for number in range(300)]
    for row in rng.sample(rows, 12):
        row[rng.choice(["small", "price", "day"])] = "unknown"
    write_csv(project / "in.csv", rows)
    values = [1, 2.5, "x", None, [1], {"k": True}]
    extras = [{"id": rng.randrange(300), rng.choice("abc"): rng.choice(values)} for _ in range(80)]
    project.write_rows("extras.jsonl", extras)

    def outputs(*flags):
        project.run(EVERY_STEP, *flags)
        return {path.name: path.read_bytes() for path in (project / "out").iterdir()}

    expected = outputs()
    assert len(project.rows("out/report.jsonl")) == 150
    assert len(project.rows("out/rejects.jsonl")) > 12
    assert outputs("--threads", 1, "--batch-rows", 1, "--memory", 1) == expected
    for _ in range(4):
        assert outputs(*random_tuning(rng)) == expected
