"""Excel, object storage, Kafka, Delta and Iceberg."""

import datetime
import json
import math
import zipfile

import confluent_kafka
import deltalake
import headrace as hr
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers
from pyiceberg.table import StaticTable

ROWS = [{"id": n, "name": f"n{n}"} for n in range(50)]


def copy(source, sink):
    return f"sources: {{rows: {{{source}}}}}\nsinks: {{out: {{input: rows, {sink}}}}}"


def spoil(project, rows=ROWS):
    """Ends the input with a row that cannot be read."""
    project.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows) + "{\n")


@pytest.fixture(autouse=True)
def rows(project):
    project.write_rows("in.jsonl", ROWS)


def test_excel_text_stays_text_and_dates_stay_dates(project):
    row = {"formula": "=1+1", "code": "00501", "n": 2.5, "day": "2024-02-29"}
    project.write_rows("in.jsonl", [row])
    project.run(copy("path: in.jsonl, schema: {day: date}", "path: out.xlsx, sheet: Data"))
    cells = openpyxl.load_workbook(project / "out.xlsx")["Data"][2]
    assert [cell.value for cell in cells] == ["=1+1", "00501", 2.5, datetime.datetime(2024, 2, 29)]
    assert cells[0].data_type == "s"
    before = (project / "out.xlsx").read_bytes()
    spoil(project)
    project.run(copy("path: in.jsonl", "path: out.xlsx"), status=1)
    assert (project / "out.xlsx").read_bytes() == before
    project.run(copy("path: out.xlsx", "path: out.jsonl"))
    assert project.rows() == [row]


def test_a_sheet_with_a_title_and_blank_rows(project):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("People")
    for row in (["Staff list"], [], ["id", "name"], [1, "Ann"], [], [2, "Bo"]):
        sheet.append(row)
    book.save(project / "in.xlsx")
    project.run(copy("path: in.xlsx, sheet: People", "path: out.jsonl"))
    assert project.rows() == [{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bo"}]
    assert (
        "People"
        in project.run(copy("path: in.xlsx, sheet: Peeple", "path: o.csv"), status=1).stderr
    )


def test_a_sheet_is_picked_by_its_exact_name_and_times_keep_their_fractions(project):
    book = openpyxl.Workbook()
    book.active.title = "Laps"
    sheet = book.create_sheet("Laps ")
    sheet.append(["time"])
    sheet.append([datetime.time(0, 1, 23, 456000)])
    book.save(project / "in.xlsx")
    project.run(copy("path: in.xlsx, sheet: 'Laps '", "path: out.jsonl"))
    assert project.rows() == [{"time": "00:01:23.456"}]


def test_an_opendocument_sheet_is_read_by_its_name_or_its_format(project):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell.format(text)}</table:table-row>" for text in "ab")
    with zipfile.ZipFile(project / "in.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    output = hr.JSONOutputAdapter(project / "out.jsonl", format="jsonl")
    hr.Pipe(hr.ExcelInputAdapter(project / "in.ods"), output).run(on_report_update=None)
    assert project.rows() == [{"a": "b"}]
    (project / "in.ods").rename(project / "in.dat")
    project.run(copy("path: in.dat, format: ods", "path: again.jsonl"))
    assert project.rows("again.jsonl") == [{"a": "b"}]


def test_a_sheet_has_no_silent_blanks(project):
    pq.write_table(pa.table({"n": [math.nan, None, -math.inf]}), project / "in.parquet")
    warning = project.run(copy("path: in.parquet", "path: out.xlsx, columns: [n, emial]")).stderr
    cells = openpyxl.load_workbook(project / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["n", "NaN", None, "-Infinity"]
    assert "`emial`" in warning


def test_object_storage_round_trips_and_publishes_last(project):
    with servers.minio() as env:
        for name in ("a.parquet", "a.arrow", "a.json", "parts/a.jsonl.gz", "parts/b.jsonl.gz"):
            project.run(copy("path: in.jsonl", f"path: 's3://lake/{name}'"), env=env)
            project.run(copy(f"path: 's3://lake/{name}'", "path: out.jsonl"), env=env)
            assert project.rows() == ROWS
        spoil(project, [{"id": n, "name": "x" * 1000} for n in range(30_000)])
        project.run(copy("path: in.jsonl", "path: 's3://lake/parts/c.jsonl'"), env=env, status=1)
        project.run(copy("path: 's3://lake/parts/*', format: jsonl.gz", "path: out.jsonl"), env=env)
        assert project.rows() == ROWS * 2


@pytest.fixture
def topic():
    """A topic on librdkafka's mock cluster, which lives as long as its client."""
    owner = confluent_kafka.Producer({"test.mock.num.brokers": 1})
    [broker] = owner.list_topics("events", timeout=30).brokers.values()
    yield f"url: 'kafka://{broker.host}:{broker.port}/events'"
    del owner


def test_kafka_offsets_move_only_after_the_sinks_have_published(python_project, topic):
    project, grouped = python_project, f"{topic}, group_id: loaders"
    project.run(copy("path: in.jsonl", topic))
    project.run(
        copy(grouped + ", schema: {id: {type: int64, max: 40}}", "path: out.jsonl"), status=1
    )
    project.run(copy(grouped, "path: out.jsonl"))
    assert sorted(project.rows(), key=lambda row: row["id"]) == ROWS
    project.run(copy(grouped, "path: out.jsonl"))
    assert project.rows() == []


def test_kafka_offsets_wait_for_an_integrations_hooks_too(python_project, topic):
    project, reading = python_project, copy(f"{topic}, group_id: hooked", "path: out.jsonl")
    project.run(copy("path: in.jsonl", topic))
    project.write("failing.py", "def run(provider, **_): 1 / 0")
    project.run(reading + "\nlogic_modules: [failing]", status=1)
    project.run(reading)
    assert len(project.rows()) == len(ROWS)


def test_a_failed_run_sends_kafka_nothing(python_project, topic):
    spoil(python_project)
    python_project.run(copy("path: in.jsonl", topic), "--batch-rows", 5, status=1)
    python_project.run(copy(topic, "path: out.jsonl"))
    assert python_project.rows() == []


def test_following_kafka_needs_a_sink_that_can_take_it(python_project, topic):
    python_project.run(copy(f"{topic}, follow: true", "path: out.parquet"), status=2)
    python_project.run(copy("path: in.jsonl", topic))
    output = hr.PyGeneratorOutputAdapter()
    pipe = hr.Pipe(hr.KafkaInputAdapter(topic.split("'")[1], group_id="followers"), output)
    pipe.start()
    values = [json.loads(row["value"]) for _, row in zip(ROWS, output, strict=False)]
    pipe.shutdown(60)
    assert sorted(values, key=lambda row: row["id"]) == ROWS


def read_lake(kind, folder):
    if kind == "delta":
        return deltalake.DeltaTable(folder).to_pyarrow_table()
    latest = max(
        (folder / "metadata").glob("*.metadata.json"), key=lambda path: path.stat().st_mtime_ns
    )
    return StaticTable.from_metadata(str(latest)).scan().to_arrow()


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_lake_tables_change_in_whole_commits(python_project, kind):
    project, table = python_project, f"path: table, format: {kind}"
    for mode, count in [("append", 50), ("append", 100), ("replace", 50)]:
        project.run(copy("path: in.jsonl", f"{table}, mode: {mode}"))
        assert read_lake(kind, project / "table").num_rows == count
    spoil(project)
    project.run(copy("path: in.jsonl", f"{table}, mode: replace"), "--batch-rows", 5, status=1)
    project.run(copy(table, "path: out.jsonl"))
    assert project.rows() == ROWS


@pytest.mark.parametrize("kind", ["Delta", "Iceberg", "Excel"])
def test_a_plain_pipe_commits(project, kind):
    place, back = str(project / "table.xlsx"), hr.PyGeneratorOutputAdapter()
    output = getattr(hr, f"{kind}OutputAdapter")(place)
    hr.Pipe(hr.PyGeneratorInputAdapter(ROWS), output).run(on_report_update=None)
    hr.Pipe(getattr(hr, f"{kind}InputAdapter")(place), back).run(on_report_update=None)
    assert list(back) == ROWS
