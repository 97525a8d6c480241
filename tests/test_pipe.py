"""ZooPipe's `Pipe`, with the right behaviour where ZooPipe loses rows or hides a failure."""

import csv
import datetime
import enum
import json
import pickle
import random
import sqlite3
import threading
import time
from contextlib import closing
from decimal import Decimal

import headrace as hr
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import BaseModel, ConfigDict, Field

EXECUTORS = [hr.SingleThreadExecutor(batch_size=4), hr.MultiThreadExecutor(3, batch_size=4)]


class Person(BaseModel):
    id: int
    name: str = "nobody"


class Each(hr.BaseHook):
    """Calls a function on every entry."""

    def __init__(self, change, priority=50):
        super().__init__(priority)
        self.change = change

    def execute(self, entries, store):
        for entry in entries:
            self.change(entry)
        return entries


def run(source, output=None, **options):
    """The rows that a pipe writes, unless it is given an output."""
    source = hr.PyGeneratorInputAdapter(source) if isinstance(source, list) else source
    collected = hr.PyGeneratorOutputAdapter()
    pipe = hr.Pipe(source, output or collected, **options)
    assert pipe.run(on_report_update=None) is True
    return pipe.report if output else list(collected)


def numbers(count):
    return [{"id": n} for n in range(count)]


@pytest.mark.parametrize("executor", EXECUTORS, ids=["single", "multi"])
def test_one_invalid_row_leaves_its_batch_validated(project, executor):
    project.write("in.csv", "id,note\n" + "".join(f"{'x' if n == 5 else n},a\n" for n in range(30)))
    report = run(
        hr.CSVInputAdapter(project / "in.csv"),
        hr.JSONOutputAdapter(project / "out.jsonl", format="jsonl"),
        error_output_adapter=hr.JSONOutputAdapter(project / "bad.jsonl", format="jsonl"),
        schema_model=Person,
        executor=executor,
    )
    assert project.rows() == [{"id": n, "name": "nobody"} for n in range(30) if n != 5]
    assert project.rows("bad.jsonl") == [{"id": "x", "note": "a"}]
    assert (report.total_processed, report.success_count, report.total_errors) == (30, 29, 1)


def test_entries_have_zoopipes_keys():
    seen = []
    run([{"id": "1"}, {"id": "x"}], schema_model=Person, post_validation_hooks=[Each(seen.append)])
    good, bad = seen
    assert (good["position"], len(good["id"]), good["status"]) == (0, 32, hr.EntryStatus.VALIDATED)
    assert (good["raw_data"], good["validated_data"]) == ({"id": "1"}, {"id": 1, "name": "nobody"})
    assert "validated_data" not in bad and bad["errors"][0]["loc"] == (1, "id")


def test_priority_orders_hooks_and_a_failed_row_stays_failed():
    order = []
    hooks = [Each(lambda _, p=p: order.append(p), p) for p in (100, 0, 50)]
    hooks.append(Each(lambda entry: entry.update(status=hr.EntryStatus.FAILED), 200))
    assert run(numbers(1), schema_model=Person, pre_validation_hooks=hooks) == []
    assert order == [0, 50, 100]


def test_a_connection_from_setup_serves_execute_and_stores_are_apart():
    class Lookup(hr.BaseHook):
        def setup(self, store):
            self.database = store["database"] = sqlite3.connect(":memory:")

        def execute(self, entries, store):
            assert store == {}
            store["seen"] = True
            for entry in entries:
                query = self.database.execute("select ? * 2", [entry["raw_data"]["id"]])
                entry["raw_data"]["twice"] = query.fetchone()[0]
            return entries

        def teardown(self, store):
            store["database"].close()

    rows = run(numbers(9), pre_validation_hooks=[Lookup()], executor=EXECUTORS[0])
    assert [row["twice"] for row in rows] == list(range(0, 18, 2))


@pytest.mark.parametrize("executor", EXECUTORS, ids=["single", "multi"])
@pytest.mark.parametrize("failure", [ZeroDivisionError, SystemExit])
def test_a_failure_is_raised_after_teardown_and_keeps_the_old_output(project, executor, failure):
    calls = []

    class Failing(hr.BaseHook):
        def setup(self, store):
            calls.append(threading.current_thread() is threading.main_thread())

        def execute(self, entries, store):
            if entries[0]["position"] == 8:
                raise failure
            return entries

        def teardown(self, store):
            calls.append("teardown")

    output = hr.CSVOutputAdapter(project.write("out.csv", "old"))
    with pytest.raises(failure) as caught:
        run(numbers(20), output, pre_validation_hooks=[Failing()], executor=executor)
    assert "Failing" in "".join(caught.value.__notes__)
    assert calls == [executor is EXECUTORS[1], "teardown"]
    assert (project / "out.csv").read_text() == "old"


def test_a_failing_teardown_fails_the_run_and_skips_no_other():
    done = []

    class Closing(hr.BaseHook):
        def teardown(self, store):
            done.append(self)
            raise OSError("stuck")

    with pytest.raises(OSError, match="stuck"):
        run(numbers(1), pre_validation_hooks=[Closing(), Closing()])
    assert len(done) == 2


def test_shutdown_stops_within_a_batch_and_publishes_nothing(project):
    started = threading.Event()
    slow = Each(lambda _: (started.set(), time.sleep(0.001)))
    source = hr.PyGeneratorInputAdapter({"id": n} for n in range(10**7))
    output = hr.CSVOutputAdapter(project / "out.csv")
    pipe = hr.Pipe(source, output, pre_validation_hooks=[slow], executor=EXECUTORS[0])
    pipe.start()
    started.wait()
    pipe.shutdown(60)
    assert pipe.report.status is hr.PipeStatus.ABORTED
    assert list(project.folder.iterdir()) == []


def test_a_generator_output_never_blocks_and_raises_in_its_consumer():
    assert run(numbers(5000)) == numbers(5000)
    output, failing = hr.PyGeneratorOutputAdapter(queue_size=2), Each(lambda _: 1 / 0)
    hr.Pipe(hr.PyGeneratorInputAdapter(numbers(9)), output, pre_validation_hooks=[failing]).start()
    with pytest.raises(ZeroDivisionError):
        list(output)


def test_csv_fieldnames_and_skip_rows(project):
    path = project.write("in.csv", "\ufeffa,b\n1,2\n")
    assert run(hr.CSVInputAdapter(path, fieldnames=["x", "y"]))[0] == {"x": "a", "y": "b"}
    path = project.write("in.csv", "A title\na,b\n1,\n")
    assert run(hr.CSVInputAdapter(path, skip_rows=1)) == [{"a": "1", "b": ""}]


@pytest.mark.parametrize(
    ("name", "content", "adapter"),
    [
        ("in.csv", "a,b\n1,2\n3,4,5\n6,7\n", hr.CSVInputAdapter),
        ("in.jsonl", '\ufeff{"a":1}\n\n{"a":\n{"a":2}\n', hr.JSONInputAdapter),
    ],
)
def test_an_unreadable_row_is_routed_or_fails_with_its_line(project, name, content, adapter):
    source, bad = adapter(project.write(name, content)), hr.PyGeneratorOutputAdapter()
    assert len(run(source, error_output_adapter=bad)) == 2
    assert f"{name}:3" in str(list(bad))
    with pytest.raises(RuntimeError, match=f"{name}:3"):
        run(source)


RICH = {
    "amount": Decimal("12345678901234567.89"),
    "at": datetime.datetime(2024, 1, 2, 3, 4, 5),
    "day": datetime.date(2024, 1, 2),
    "raw": b"\x00x",
    "tags": ["a", "b"],
}


@pytest.mark.parametrize("kind", ["Parquet", "Arrow"])
def test_rich_values_come_back_as_they_went(project, kind):
    path = project / f"out.{kind.lower()}"
    run([dict(RICH)], getattr(hr, f"{kind}OutputAdapter")(path))
    assert run(getattr(hr, f"{kind}InputAdapter")(path)) == [RICH]


def test_flat_formats_keep_digits_and_write_nested_values_as_json(project):
    colour = enum.Enum("Colour", {"RED": "red"}).RED
    row = {"none": None, "amount": RICH["amount"], "big": 2**70, "tags": ["a"], "colour": colour}
    run([row], hr.CSVOutputAdapter(project / "out.csv"))
    cells = list(csv.reader((project / "out.csv").read_text().splitlines()))
    assert cells == [list(row), ["", "12345678901234567.89", str(2**70), '["a"]', "red"]]


def test_late_columns_and_wider_types_are_kept(project):
    rows = [{"a": None}] * 4 + [{"a": 5}] * 4 + [{"a": 2.5, "late": "x"}]
    run(rows, hr.ParquetOutputAdapter(project / "out.parquet"), executor=EXECUTORS[0])
    assert pq.read_table(project / "out.parquet").to_pylist()[-2:] == [
        {"a": 5, "late": None},
        rows[-1],
    ]


def test_aliases_and_extras_are_not_pruned(project):
    class Loose(BaseModel):
        model_config = ConfigDict(extra="allow")
        id: int = Field(alias="ID")

    source = hr.CSVInputAdapter(project.write("in.csv", "ID,more\n1,x\n"))
    assert run(source, schema_model=Loose) == [{"id": 1, "more": "x"}]


def test_empty_input_replaces_the_output_with_a_valid_one(project):
    run([], hr.ParquetOutputAdapter(project.write("out.parquet", "old")))
    run([], hr.CSVOutputAdapter(project.write("out.csv", "old"), fieldnames=["a"]))
    run([], hr.JSONOutputAdapter(project.write("out.json", "old")))
    assert pq.read_table(project / "out.parquet").num_rows == 0
    assert (project / "out.csv").read_text() == "a\n"
    assert json.loads((project / "out.json").read_text()) == []


def test_sql_modes_quoting_and_pagination(project):
    url, rows = f"sqlite:{project / 'a.db'}?mode=rwc", [{"order": n} for n in range(7)]
    run(rows, hr.SQLOutputAdapter(url, "t"))
    run(rows, hr.SQLOutputAdapter(url, "t", mode="append"))
    with pytest.raises(RuntimeError, match="exists"):
        run(rows, hr.SQLOutputAdapter(url, "t", mode="fail"))
    with pytest.raises(ZeroDivisionError):
        run(rows, hr.SQLOutputAdapter(url, "t"), pre_validation_hooks=[Each(lambda _: 1 / 0)])
    assert len(run(hr.SQLInputAdapter(url, table_name="t"))) == 14
    with closing(sqlite3.connect(project / "a.db")) as database, database:
        database.execute("create table k as select rowid as key, 'bob' as name from t")
    paged = hr.SQLPaginationInputAdapter(
        url, "k", "key", 5, lambda: sqlite3.connect(project / "a.db")
    )
    assert [row["key"] for row in run(paged)] == list(range(1, 15))


def test_a_pipe_pickles_and_runs_again(project):
    source = hr.CSVInputAdapter(project.write("in.csv", "id\n1\n"))
    pipe = pickle.loads(pickle.dumps(hr.Pipe(source, hr.CSVOutputAdapter(project / "in.csv"))))
    for _ in range(2):
        pipe.run(on_report_update=None)
        assert (project / "in.csv").read_text() == "id\n1\n"


def test_arrow_streams_go_in_and_arrow_hooks_mix_with_row_hooks():
    class Doubled(hr.ArrowHook):
        def execute(self, batch, store):
            return batch.append_column("twice", pa.array(n.as_py() * 2 for n in batch["id"]))

    hooks = [Doubled(), Each(lambda entry: entry["raw_data"].pop("id"))]
    assert run(pa.table({"id": [1, 2]}), pre_validation_hooks=hooks) == [{"twice": 2}, {"twice": 4}]


def test_telemetry_has_a_span_for_the_run_and_each_batch():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider, export
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(export.SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    run(numbers(8), executor=EXECUTORS[0])
    names = sorted(span.name for span in spans.get_finished_spans())
    assert names == ["process_batch", "process_batch", "rust_execution"]


def test_what_a_hook_keeps_or_adds_never_shows_in_a_later_entry(tmp_path):
    kept, spoilers = (
        [],
        [
            lambda entry: None,
            lambda entry: kept.append((entry, "position", entry["position"])),
            lambda entry: kept.append((entry["raw_data"], "n", entry["raw_data"]["n"])),
            lambda entry: entry["metadata"].update(seen=True),
            lambda entry: entry["errors"].append("odd"),
            lambda entry: entry.update(extra=1),
            lambda entry: entry.update(status=hr.EntryStatus.VALIDATED),
        ],
    )

    class Spoil(hr.BaseHook):
        def execute(self, entries, store):
            assert len(entries) == 10 and store == {}
            store["used"] = True
            for entry in entries:
                row, fresh = entry["raw_data"], (hr.EntryStatus.PENDING, [], {}, 6)
                assert (entry["status"], entry["errors"], entry["metadata"], len(entry)) == fresh
                assert type(row) is dict and row == {"n": str(entry["position"])}
                row[f"key {entry['position'] % 50}"] = entry["id"]
                spoilers[entry["position"] % len(spoilers)](entry)
            return entries

    (tmp_path / "in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(5000)))
    output = hr.JSONOutputAdapter(tmp_path / "out.json")
    hooks = {"pre_validation_hooks": [Spoil()], "executor": hr.SingleThreadExecutor(10)}
    hr.Pipe(hr.CSVInputAdapter(tmp_path / "in.csv"), output, **hooks).run(on_report_update=None)
    rows = json.loads((tmp_path / "out.json").read_text())
    assert [list(row) for row in rows] == [["n", f"key {n % 50}"] for n in range(5000)]
    assert len({row[f"key {n % 50}"] for n, row in enumerate(rows)}) == 5000
    assert all(holder[key] == value for holder, key, value in kept)


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_edits_comes_out_as_the_hook_left_it(tmp_path, seed):
    dice, left = random.Random(seed), []
    values = ["", "é", "same", "x" * 40, None]
    rows = [{"a": dice.choice(values), "b": f"b{n}", "c": dice.choice(values)} for n in range(900)]
    edits = [
        lambda row: row.update(a=row["c"], c=row["a"]),
        lambda row: row.update(b=dice.choice([*values, 7, 1.5, [1]])),
        lambda row: row.pop("a"),
        lambda row: row.update(d=row["b"]),
    ]

    class Edit(hr.BaseHook):
        def execute(self, entries, store):
            for entry in dice.sample(entries, dice.randrange(4)):
                dice.choice(edits)(entry["raw_data"])
            entries = dice.choice([entries, entries, entries[3:], entries[::-1], entries * 2])
            left.extend(dict(entry["raw_data"]) for entry in entries)
            return entries

    (tmp_path / "in.json").write_text(json.dumps(rows))
    files = hr.JSONInputAdapter(tmp_path / "in.json"), hr.JSONOutputAdapter(tmp_path / "out.json")
    hooks = {"pre_validation_hooks": [Edit()], "executor": hr.SingleThreadExecutor(50)}
    hr.Pipe(*files, **hooks).run(on_report_update=None)
    assert json.loads((tmp_path / "out.json").read_text()) == left


def test_a_default_that_is_spelt_out_turns_guessing_off(tmp_path):
    def rows(**options):
        output = hr.PyGeneratorOutputAdapter()
        hr.Pipe(hr.CSVInputAdapter(tmp_path / "in.csv", **options), output).start()
        return list(output)

    (tmp_path / "in.csv").write_text("a;b\n1;2\n")
    assert (rows(), rows(delimiter=",")) == ([{"a": "1", "b": "2"}], [{"a;b": "1;2"}])
