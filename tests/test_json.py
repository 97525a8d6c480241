"""JSON and JSON Lines files, read and written through the command."""

import gzip
import json
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = [
    {"id": 1, "name": 'a "}{" b', "tags": [{"k": 1}, {"k": 2}]},
    {"name": None, "id": 2.5},
    {},
    {"id": "é🌊", "nested": {"z": {}, "a": []}},
]


def compact(row):
    return json.dumps(row, separators=(",", ":"), ensure_ascii=False)


def lines(rows):
    return "".join(compact(row) + "\n" for row in rows)


def convert(project, text, *flags, to="out.jsonl", read="", write="", rejects=False, status=0):
    project.write("in.json", text if isinstance(text, bytes) else text.encode())
    bad = "bad: {input: data.rejects, path: bad.jsonl}" if rejects else ""
    pipeline = f"""
        sources:
          data: {{path: in.json, {read}}}
        sinks:
          out: {{input: data, path: {to}, {write}}}
          {bad}
        """
    return project.run(pipeline, *flags, status=status)


def output(project, name="out.jsonl"):
    return (project / name).read_text(encoding="utf-8")


def rejected(project):
    return [(row["location"], row["record"]) for row in project.rows("bad.jsonl")]


SPELLINGS = {
    "lines": lines(ROWS),
    "escaped lines, no last line end": "\n".join(map(json.dumps, ROWS)),
    "BOM, CRLF and blank lines": "\ufeff\r\n" + lines(ROWS).replace("\n", " \r\n\r\n"),
    "CR": lines(ROWS).replace("\n", "\r"),
    "UTF-16": lines(ROWS).encode("utf-16"),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
    "array with a last comma": json.dumps(ROWS)[:-1] + ",\n]",
    "two arrays": json.dumps(ROWS[:2]) + "\n" + json.dumps(ROWS[2:]),
    "concatenated": "".join(map(compact, ROWS)),
    "pretty objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "unindented objects": "".join(json.dumps(row, indent=0) for row in ROWS),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS.keys())
def test_every_spelling_gives_the_same_rows(project, tuning, text):
    convert(project, text, *tuning)
    assert output(project) == lines(ROWS)


@pytest.mark.parametrize("layout", ["lines", "array", "concatenated", "pretty", "wrapped"])
def test_records_and_line_numbers_survive_block_boundaries(project, layout):
    rng = random.Random(layout)
    pieces = ["\\", '"', "}", "{", "]", "é", "🌊", "\n", "word"]
    sizes = [200_000 if number == 50 else rng.randrange(90) for number in range(4000)]
    rows = [{"text": "".join(rng.choices(pieces, k=size)), "in": [{"n": size}]} for size in sizes]
    texts = [json.dumps(row, indent=1 if layout == "pretty" else None) for row in rows]
    texts.append('{"last": oops}')
    text = {
        "lines": "\r\n".join(texts),
        "array": "[" + ",\r\n".join(texts) + "]",
        "concatenated": "".join(texts),
        "pretty": "\n".join(texts),
        "wrapped": f'{{"skip": {json.dumps(rows, indent=1)}, "rows": [{",".join(texts)}]}}',
    }[layout]
    convert(project, text, read="records_path: rows" if layout == "wrapped" else "", rejects=True)
    assert project.rows() == rows
    last_line = text.count("\n") + 1
    assert rejected(project) == [(f"in.json:{last_line}", texts[-1])]


def test_every_digit_is_kept(project, tuning):
    numbers = ["9" * 60, "-9223372036854775809", "0.12345678901234567890123", "1e400", "1.0", "7"]
    text = "".join(f'{{"n":{number},"deep":[{number}]}}\n' for number in numbers)
    convert(project, text, *tuning)
    assert output(project) == text


BAD_LINES = {
    '{"id": 1, "name": "cut': "ends early",
    '{"id": 1, "tags": [': "ends early",
    '{"id":': "ends early",
    "{": "ends early",
    '{"id": {"a": 1}': "ends early",
    '{"id": 1}}': "character 10",
    '{"id": 1} extra': "after the value",
    "{'id': 1}": "double quotes",
    '{"id": 01}': "character 9",
    '{"id": NaN}': "NaN",
    '{"id": 1, "id": 2}': "`id` appears twice",
    '{"id": "\\ud83d"}': "surrogate",
    '{"path": "C:\\Users"}': "unknown escape",
    '{"id": ' + "[" * 5000 + "]" * 5000 + "}": "128 levels",
    compact(dict.fromkeys(range(10_001), 0)): "10000 keys",
    "[1, 2]": "found an array",
    "null": "found null",
    "not json": "invalid JSON",
}


def test_a_bad_line_is_rejected_and_its_neighbours_are_untouched(project, tuning):
    text = "".join(f'{{"id":{number}}}\n{bad}\n' for number, bad in enumerate(BAD_LINES))
    convert(project, text + '{"id":\n{"id":-1}', *tuning, rejects=True)
    assert project.rows() == [{"id": number} for number in [*range(len(BAD_LINES)), -1]]
    expected = [(f"in.json:{2 * number + 2}", bad) for number, bad in enumerate(BAD_LINES)]
    assert rejected(project)[:-1] == expected
    for row, reason in zip(project.rows("bad.jsonl"), BAD_LINES.values(), strict=False):
        assert reason in row["reason"]


def test_a_bad_line_fails_a_run_without_a_rejects_sink(project):
    done = convert(project, '{"id": 1}\n\n{"id": }\n', status=1)
    assert "in.json:3: invalid JSON at character 8" in done.stderr
    assert not (project / "out.jsonl").exists()


def test_a_damaged_pretty_object_is_one_reject(project):
    damaged = json.dumps(ROWS[0], indent=2).replace("1,", "1", 1)
    convert(project, f'{{"id": 0}}\n{damaged}\n{json.dumps(ROWS[1], indent=2)}', rejects=True)
    assert project.rows() == [{"id": 0}, ROWS[1]]
    assert rejected(project) == [("in.json:2", damaged)]


def test_a_bad_item_of_an_array_is_rejected(project, tuning):
    convert(project, '[{"a": 1},\n7, "x,]",\n{"a": tru},\n{"a": 2}]', *tuning, rejects=True)
    assert project.rows() == [{"a": 1}, {"a": 2}]
    expected = [("in.json:2", "7"), ("in.json:2", '"x,]"'), ("in.json:3", '{"a": tru}')]
    assert rejected(project) == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ('[{"a": 1},\n{"a": 2}', "in.json:2: the file ends inside the array that starts on line 1"),
        ('[{"a": 1},\n{"a": 2},', "in.json:2: the file ends inside the array"),
        ('[{"a": 1},\n{"a"', "in.json:2: the file ends inside the value"),
        ('[{"a": 1}\n{"a": 2}]', "in.json:2: expected `,` or `]`, found `{`"),
        ('[{"a": 1},,{"a": 2}]', "in.json:1: expected a value"),
        ('[\n{"a": "x},\n{"a": 2}]', "in.json:2: invalid JSON: a string is not closed"),
        (b'{"a": 1}\n\n\n{"a": "\xe9"}\n', "in.json:4: the text is not valid UTF-8"),
    ],
)
def test_damage_that_hides_records_fails_the_run(project, text, message):
    assert message in convert(project, text, rejects=True, status=1).stderr
    assert not (project / "out.jsonl").exists()


def test_a_record_past_the_size_limit_is_refused(project):
    project.write("in.json.gz", gzip.compress(b'{"a":"' + b"x" * (130 << 20), compresslevel=1))
    pipeline = "{sources: {d: {path: in.json.gz}}, sinks: {o: {input: d, path: out.jsonl}}}"
    assert "larger than 128 MB" in project.run(pipeline, status=1).stderr


@pytest.mark.parametrize(
    "path, documents",
    [
        ("data.items", [{"meta": {"items": [{"no": "]"}]}, "data": {"items": ROWS, "n": 4}}]),
        ("items", [{"items": ROWS[:1]}, {"items": None}, {"items": []}, {"items": ROWS[1:]}]),
        ("pages.rows", [{"pages": [{"rows": ROWS[:3]}, {"rows": ROWS[3]}]}]),
        ("d.odata.value", [{"d": {"odata.value": ROWS}}]),
    ],
)
def test_records_path_finds_a_nested_list(project, path, documents):
    convert(project, "\n".join(map(json.dumps, documents)), read=f"records_path: {path}")
    assert output(project) == lines(ROWS)


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"data": {"item": []}}', "did you mean `item`?"),
        ('{"data": {"items": 3}}', "expected a list of records at `items`"),
        ('{"data": {"items": [{"a": 1}], "next": ', "the file ends inside"),
    ],
)
def test_records_path_explains_what_it_found(project, text, message):
    assert message in convert(project, text, read="records_path: data.items", status=1).stderr


def test_a_wrapper_object_is_one_row_and_a_warning(project):
    wrapper = {"count": 4, "data": {"items": ROWS}}
    assert "records_path: data.items" in convert(project, json.dumps(wrapper, indent=2)).stderr
    assert project.rows() == [wrapper]


def test_rows_that_share_no_key_pass_through_but_make_no_table(project):
    text = lines({f"key{number}": number} for number in range(20_000))
    convert(project, text)
    assert output(project) == text
    assert "10000 different keys" in convert(project, text, to="out.parquet", status=1).stderr


@pytest.mark.parametrize("text", ["", " \n", "[]"])
def test_no_rows_are_an_empty_array_or_no_lines(project, text):
    convert(project, text, to="out.json")
    convert(project, text)
    assert (output(project, "out.json"), output(project)) == ("[]\n", "")


def test_an_array_has_a_row_on_each_line(project, tuning):
    convert(project, lines(ROWS), *tuning, to="out.json.gz")
    text = gzip.decompress((project / "out.json.gz").read_bytes()).decode()
    assert text == "[\n" + ",\n".join(map(compact, ROWS)) + "\n]\n"


@pytest.mark.parametrize("indent", [0, 4])
def test_indent_spreads_rows_as_python_does(project, tuning, indent):
    convert(project, lines(ROWS), *tuning, to="out.json", write=f"indent: {indent}")
    assert output(project, "out.json") == json.dumps(ROWS, indent=indent, ensure_ascii=False) + "\n"


def test_parquet_gets_the_narrowest_types_that_hold_every_value(project, tuning):
    rows = [
        {"price": 1, "hash": 1, "debt": -1, "mixed": 1, "user": {"id": 1}, "none": None},
        {"price": 2.5, "hash": 2**64 - 1, "debt": 2**64, "mixed": "1", "tags": []},
        {"user": {"roles": ["a"], "id": 2}, "tags": [1, None]},
    ]
    convert(project, lines(rows), *tuning, to="out.parquet")
    table = pq.read_table(project / "out.parquet")
    assert [table[name].type for name in ("price", "hash")] == [pa.float64(), pa.uint64()]
    assert table.to_pydict() == {
        "price": [1.0, 2.5, None],
        "hash": [1, 2**64 - 1, None],
        "debt": [Decimal(-1), Decimal(2**64), None],
        "mixed": ["1", '"1"', None],
        "user": [{"id": 1, "roles": None}, None, {"id": 2, "roles": ["a"]}],
        "none": [None, None, None],
        "tags": [None, [], [1, None]],
    }
