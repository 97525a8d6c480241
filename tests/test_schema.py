"""`schema`: values are converted exactly, or their rows are rejected as they were read."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def pipeline(schema, path="in.csv", out="out.jsonl", options=""):
    return f"""
        sources:
          data:
            path: {path}
            schema: {schema}
            {options}
        sinks:
          out: {{input: data, path: {out}}}
          bad: {{input: data.rejects, path: bad.jsonl}}
    """


def convert(project, spec, cells, *flags, options=""):
    """The values that pass as column `v`, and the reasons for those that do not."""
    lines = [f'{n},"{cell.replace(chr(34), chr(34) * 2)}"\n' for n, cell in enumerate(cells)]
    project.write("in.csv", ("n,v\n" + "".join(lines)).encode())
    project.run(pipeline(f"\n              v: {spec}", options=options), *flags)
    reasons = [row["reason"] for row in project.rows("bad.jsonl")]
    return [row["v"] for row in project.rows(exact=True)], reasons


@pytest.mark.parametrize(
    "spec, cells, expected",
    [
        ("INT64", [" 5 ", "+5", "3.0", "1E+3", "\u22127", ""], [5, 5, 3, 1000, -7, None]),
        ("bool", ["Yes", "n", "TRUE", "0"], [True, False, True, False]),
        ("string", [" a b ", "\u00a0", "007"], ["a b", None, "007"]),
        ("decimal(30, 2)", ["12345678901234567890.1"], [Decimal("12345678901234567890.10")]),
        ("date", ["5 Mar 2024", "2024/03/05", "2024-03-05 00:00:00"], ["2024-03-05"] * 3),
        ("timestamp", ["2024-03-05 01:00+02:00"], ["2024-03-04T23:00:00Z"]),
        ("{type: date, format: '%d.%m.%Y'}", ["03.04.2024"], ["2024-04-03"]),
        ("json", ['{ "a":\n [1, 2] }', "null", "7"], [{"a": [1, 2]}, None, 7]),
        ("{type: int64, null_values: [NULL, -999]}", ["NULL", "-999", "9"], [None, None, 9]),
        ("{one_of: [NO, 01]}", ["NO", "01", ""], ["NO", "01", None]),
        ("{type: float64, min: 0, max: 1}", ["-0.0", "1"], [0, 1]),
        ("{pattern: ^K}", ["K12"], ["K12"]),
    ],
)
def test_values_that_fit(project, spec, cells, expected):
    assert convert(project, spec, cells) == (expected, [])


@pytest.mark.parametrize(
    "spec, cell, words",
    [
        ("int64", "2.5", "fraction"),
        ("int32", "2147483648", "range"),
        ("float64", "1,5", '`decimal: ","`'),
        ("float64", "NaN", "null_values"),
        ("decimal(5,2)", "1.005", "decimals"),
        ("date", "03/04/2024", "`format`"),
        ("date", "2024-03-05 08:00", "timestamp"),
        ("timestamp", "2024-03-05 08:00 IST", "zone"),
        ("json", "{a: 1}", "JSON"),
        ("{type: int64, thousands: ','}", "12,34", "decimal comma"),
        ("{type: date, min: 2024-01-01}", "2023-12-31", "below `min` (2024-01-01)"),
        ("{type: 'decimal(5,2)', max: 9.99}", "10", "above `max` (9.99)"),
        ("{pattern: '[A-Z]{2}'}", "ABC", "`pattern`"),
        ("{type: int64, one_of: [3, 1]}", "2", "`one_of` (3, 1)"),
    ],
)
def test_a_reason_quotes_the_value_and_says_why(project, spec, cell, words):
    values, [reason] = convert(project, spec, [cell, ""])
    assert values == [None]
    assert f"`{cell}`" in reason and words in reason


def test_a_column_overrides_the_marks_of_its_source(project):
    options = "thousands: '.'"
    assert convert(project, "float64", ["1.204,5"], options=options) == ([1204.5], [])
    assert convert(project, "{type: float64, decimal: .}", ["1.5"], options=options) == ([1.5], [])


def test_a_reject_shows_the_row_as_it_was_read(project, tuning):
    project.write("in.csv", "ID , qty,note\n 01,1,a\n02 ,x,b\n,3,c\n04,4, d\n")
    project.run(pipeline("{id: {type: int64, required: true}, qty: int32}"), *tuning)
    assert project.rows() == [{"id": 1, "qty": 1, "note": "a"}, {"id": 4, "qty": 4, "note": " d"}]
    bad = project.rows("bad.jsonl")
    assert [(r["location"], r["column"]) for r in bad] == [("in.csv:3", "qty"), ("in.csv:4", "id")]
    assert list(json.loads(bad[0]["record"]).values()) == ["02 ", "x", "b"]


def test_json_values_convert_whatever_shares_their_batch(project, tuning):
    values = [1.5, "2,5", 3, True, [1], "x", None, 2**53 + 1]
    project.write_rows("in.jsonl", [{"v": value, "any": value} for value in values])
    project.run(pipeline("{v: float64, any: json}", "in.jsonl", options="decimal: ','"), *tuning)
    assert [tuple(row.values()) for row in project.rows()] == [
        (1.5, 1.5),
        (2.5, "2,5"),
        (3, 3),
        (None, None),
    ]
    bad = [json.loads(row["record"])["v"] for row in project.rows("bad.jsonl")]
    assert bad == [True, [1], "x", 2**53 + 1]


def test_an_absent_key_stays_absent_and_still_has_its_type(project, tuning):
    rows = [{"a": 1}, {"a": 2, "late": "x"}, {"a": 3, "day": "2024-03-05"}]
    project.write_rows("in.jsonl", rows)
    schema = "{never: int32, day: date}"
    assert "never" in project.run(pipeline(schema, "in.jsonl"), *tuning).stderr
    assert project.rows() == rows
    project.run(pipeline(schema, "in.jsonl", "out.parquet"), *tuning)
    assert [(field.name, field.type) for field in pq.read_schema(project / "out.parquet")] == [
        ("a", pa.int64()),
        ("never", pa.int32()),
        ("day", pa.date32()),
        ("late", pa.string()),
    ]


NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "column, spec, kept",
    [
        (pa.array([7, 2**63], pa.uint64()), "int64", 7),
        (pa.array([3.0, 2.5]), "int32", 3),
        (pa.array([0.1, 0.125]), "'decimal(5,2)'", Decimal("0.10")),
        (pa.array([Decimal("1.500"), Decimal("1.505")]), "'decimal(5,2)'", Decimal("1.50")),
        (pa.array([2**53, 2**53 + 1]), "float64", 2**53),
        (pa.array([1_709_640_000 * 10**9, 1], pa.timestamp("ns", "Asia/Tokyo")), "timestamp", NOON),
        (pa.array([NOON.replace(hour=0), NOON]), "{type: date, format: '%d/%m/%Y'}", NOON.date()),
        (pa.array([20240305, 5]), "date", date(2024, 3, 5)),
        (pa.array([" 4", "x"]).dictionary_encode(), "int64", 4),
        (pa.array([b"caf\xc3\xa9", b"\xff"]), "string", "café"),
        (pa.array([1.0, float("nan")]), "{type: float64, min: 0}", 1.0),
    ],
)
def test_typed_input_converts_exactly_or_not_at_all(project, tuning, column, spec, kept):
    pq.write_table(pa.table({"v": column}), project / "in.parquet")
    project.run(pipeline(f"{{v: {spec}}}", "in.parquet", "out.parquet"), *tuning)
    assert pq.read_table(project / "out.parquet")["v"].to_pylist() == [kept]
    assert [row["location"] for row in project.rows("bad.jsonl")] == ["in.parquet, row 2"]


@pytest.mark.parametrize(
    "spec, words",
    [
        ("integer", "did you mean `int64`"),
        ("timestmap", "did you mean `timestamp`"),
        ("'decimal(2,5)'", "decimal(p,s)"),
        ("{type: decimal(12,2)}", "quote it"),
        ("{type: int64, requird: true}", "required"),
        ("{type: date, format: dd/mm/yyyy}", "%d/%m/%Y"),
        ("{type: int64, format: '%Y%m'}", "does not apply to int64"),
        ("{pattern: '('}", "`pattern` is invalid"),
        ("{type: int64, min: 0.5}", "fraction"),
        ("{type: int64, min: 2, max: 1}", "above `max`"),
        ("{type: float64, decimal: ',', thousands: ','}", "must differ"),
    ],
)
def test_a_mistake_in_the_schema_stops_the_run_at_its_line(project, spec, words):
    project.write("in.csv", "v\n1\n")
    stderr = project.run(pipeline(f"\n              v: {spec}"), status=2).stderr
    assert words in stderr and "pipeline.yaml:5" in stderr


def test_a_column_that_the_header_lacks_is_an_error(project):
    project.write("in.csv", "email\na\n")
    assert "did you mean `email`" in project.run(pipeline("{emial: string}"), status=2).stderr


def test_rows_that_spell_a_key_in_their_own_way_are_all_checked(project, tuning):
    project.write_rows("in.jsonl", [{"id": 1}, {"Id": "abc"}, {}, {"ID": "4", "more": 1}])
    pipeline = """
        sources: {rows: {path: in.jsonl, schema: {id: int64}}}
        sinks: {out: {input: rows, path: out.jsonl}, bad: {input: rows.rejects, path: bad.jsonl}}
    """
    project.run(pipeline, *tuning)
    assert [row.get("id") for row in project.rows()] == [1, None, 4]
    assert [bad["location"] for bad in project.rows("bad.jsonl")] == ["in.jsonl:2"]
