"""Parquet and Arrow files, checked against pyarrow, DuckDB and Polars."""

import random
from datetime import date, datetime, time, timezone
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

EVERY_TYPE = pa.table(
    {
        "flag": [True, None, False],
        "tiny": pa.array([-128, None, 127], pa.int8()),
        "int": pa.array([-(2**31), None, 2**31 - 1], pa.int32()),
        "long": [-(2**63), None, 2**63 - 1],
        "unsigned": pa.array([0, None, 2**64 - 1], pa.uint64()),
        "single": pa.array([0.5, None, -2.0], pa.float32()),
        "double": [0.1, None, float("inf")],
        "text": ["", None, "žluťoučký"],
        "bytes": [b"\x00\xff", None, b""],
        "money": pa.array([Decimal("-1.50"), None, Decimal("99.99")], pa.decimal128(6, 2)),
        "wide": pa.array([Decimal(-(10**37)), None, Decimal(7)], pa.decimal128(38, 0)),
        "day": [date(1, 1, 1), None, date(9999, 12, 31)],
        "clock": [time(0, 0), None, time(23, 59, 59, 999_999)],
        "moment": [datetime(1969, 12, 31, tzinfo=timezone.utc), None, None],
        "list": [[1, None], None, []],
        "struct": [{"a": 1, "b": ["x"]}, None, {"a": None, "b": None}],
        "map": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int64())),
        "nothing": pa.nulls(3),
    }
)


def convert(project, source, sink, *flags, options="", status=0):
    pipeline = f"""
        sources:
          rows: {{path: "{source}"}}
        sinks:
          out: {{input: rows, path: {sink}, {options}}}
        """
    return project.run(pipeline, *flags, status=status)


def test_every_type_keeps_its_type_and_values(project, tuning):
    pq.write_table(EVERY_TYPE, project / "in.parquet")
    convert(project, "in.parquet", "out.parquet", *tuning)
    assert pq.read_table(project / "out.parquet").equals(pq.read_table(project / "in.parquet"))


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4", "brotli", "none"])
def test_three_readers_agree_on_many_pages_in_each_codec(project, codec):
    rng = random.Random(1)
    rows = range(20_000)
    table = pa.table(
        {
            "id": rows,
            "few": [rng.choice(["red", "green", None]) for _ in rows],
            "few_then_many": ["same" if row < 12_000 else f"{rng.random()}" for row in rows],
            "price": [rng.choice([None, rng.random()]) for _ in rows],
            "flag": [rng.choice([True, False, None]) for _ in rows],
            "money": pa.array([Decimal(row - 50) / 100 for row in rows], pa.decimal128(12, 2)),
        }
    )
    feather.write_feather(table, project / "in.arrow")
    convert(project, "in.arrow", "out.parquet", options=f"compression: {codec}")
    path = project / "out.parquet"
    assert pq.read_table(path).equals(table)
    assert polars.read_parquet(path).to_dicts() == table.to_pylist()
    assert duckdb.read_parquet(str(path)).fetchall() == polars.from_arrow(table).rows()
    written = pq.read_metadata(path).row_group(0).column(0).compression.lower()
    assert written.startswith(codec.replace("none", "uncompressed"))


def test_statistics_never_hide_a_row_from_a_filter(project):
    numbers = [float("nan"), -0.0, 5.0, None] * 3_000
    names = ["a" * 500, "é" * 500, "z", None] * 3_000
    pq.write_table(pa.table({"number": numbers, "name": names}), project / "in.parquet")
    convert(project, "in.parquet", "out.parquet")
    table = duckdb.read_parquet(str(project / "out.parquet"))
    for condition in ["number = 0", "number = 5", f"name = '{names[0]}'", f"name = '{names[1]}'"]:
        assert table.filter(condition).count("*").fetchall() == [(3_000,)]


def test_a_table_without_rows_keeps_its_columns(project):
    pq.write_table(EVERY_TYPE.slice(0, 0), project / "in.parquet")
    convert(project, "in.parquet", "out.parquet")
    assert pq.read_schema(project / "out.parquet").names == EVERY_TYPE.column_names


def test_files_with_other_columns_and_widths_are_joined_by_name(project, tuning):
    pq.write_table(pa.table({"id": pa.array([1], pa.int32()), "a": ["x"]}), project / "in1.parquet")
    pq.write_table(pa.table({"b": [True], "id": [2**40]}), project / "in2.parquet")
    convert(project, "in*.parquet", "out.parquet", *tuning)
    assert pq.read_table(project / "out.parquet").to_pylist() == [
        {"id": 1, "a": "x", "b": None},
        {"id": 2**40, "a": None, "b": True},
    ]


@pytest.mark.parametrize("codec", ["none", "lz4", "zstd"])
@pytest.mark.parametrize("name", ["out.arrow", "out.arrows"])
def test_arrow_files_and_streams_keep_every_type(project, name, codec):
    feather.write_feather(EVERY_TYPE, project / "in.feather")
    convert(project, "in.feather", name, options=f"compression: {codec}")
    opener = pa.ipc.open_file if name == "out.arrow" else pa.ipc.open_stream
    assert opener(project / name).read_all().equals(EVERY_TYPE)


def test_dictionaries_that_differ_between_batches_keep_their_values(project):
    chunks = [pa.array(values).dictionary_encode() for values in (["a", "b"], ["c", "a"])]
    table = pa.table({"kind": pa.chunked_array(chunks)})
    with pa.ipc.new_stream(project / "in.arrows", table.schema) as stream:
        stream.write_table(table)
    for name, read in [("out.arrow", feather.read_table), ("out.parquet", pq.read_table)]:
        convert(project, "in.arrows", name)
        assert read(project / name)["kind"].to_pylist() == ["a", "b", "c", "a"]


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_file_fails_by_name_and_publishes_nothing(project, name, kept):
    write = pq.write_table if name == "in.parquet" else feather.write_feather
    write(EVERY_TYPE, project / name)
    whole = (project / name).read_bytes()
    project.write(name, whole[: int(len(whole) * kept)])
    assert name in convert(project, name, "out.jsonl", status=1).stderr
    assert not (project / "out.jsonl").exists()


def test_an_unknown_codec_is_a_config_mistake(project):
    pq.write_table(EVERY_TYPE, project / "in.parquet")
    done = convert(project, "in.parquet", "out.parquet", options="compression: zsdt", status=2)
    assert "did you mean `zstd`" in done.stderr
