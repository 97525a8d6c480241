"""CSV reading and writing: layout, quoting, bad rows, options and limits."""

import csv
import io
import random

import pytest


def pipeline(options="", rejects=False):
    return f"""
        sources:
          data: {{path: in.csv, {options}}}
        sinks:
          out: {{input: data, path: out.jsonl}}
          {"bad: {input: data.rejects, path: bad.jsonl}" if rejects else ""}
    """


def run(project, text, options="", *flags, rejects=False, status=0):
    project.write("in.csv", text.encode() if isinstance(text, str) else text)
    return project.run(pipeline(options, rejects), *flags, status=status)


def table(project):
    """The output as a header and its rows."""
    rows = project.rows()
    return [list(rows[0]), *(list(row.values()) for row in rows)] if rows else []


AB = ["a", "b"]
LAYOUTS = {
    "no final line end": ("a,b\n1,2", [AB, ["1", "2"]]),
    "mixed line ends": ("a,b\r\n1,2\n3,4\r5,6\r\r\n", [AB, ["1", "2"], ["3", "4"], ["5", "6"]]),
    "DOS end mark": ("a,b\r\n1,2\r\n\x1a", [AB, ["1", "2"]]),
    "header only": ("a,b\n", []),
    "empty": ("", []),
    "only a BOM": ("\ufeff", []),
    "one column": ("name\nAda\n\nBo Li\n", [["name"], ["Ada"], ["Bo Li"]]),
    "one column with semicolons": ("tags\nx;y\nz\n", [["tags"], ["x;y"], ["z"]]),
    "delimiter in the first name": ('"x;y",b\n1,2\n', [["x;y", "b"], ["1", "2"]]),
    "commas in every name": (
        "Name, first;Size, cm\nAda;1,5\n",
        [["Name, first", "Size, cm"], ["Ada", "1,5"]],
    ),
    "pipes inside cells": ("a,b\nx|y|z,1\nv|w|u,2\n", [AB, ["x|y|z", "1"], ["v|w|u", "2"]]),
    "line break in a name": ('"a\nb",c\n1,2\n', [["a\nb", "c"], ["1", "2"]]),
    "unnamed index": (",a\n0,x\n1,y\n", [["column_1", "a"], ["0", "x"], ["1", "y"]]),
    "repeated names": ("a,a,a_2\n1,2,3\n", [["a", "a_3", "a_2"], ["1", "2", "3"]]),
    "numbers for names": ("2023,2024\n1,2\n", [["2023", "2024"], ["1", "2"]]),
    "extra empty cells": ("a,b\n1,2,,\n3,4,\n", [AB, ["1", "2"], ["3", "4"]]),
    "space declared as the delimiter": ("sep= \na b c\n1  3\n", [[*AB, "c"], ["1", "", "3"]]),
    "hash is text": ("a,b\n#1,2\n", [AB, ["#1", "2"]]),
    "backslash is text": ('a,b\nC:\\x\\,"D:\\"\n', [AB, ["C:\\x\\", "D:\\"]]),
    "apostrophes are text": ("a,b\n'x,y'\n", [AB, ["'x", "y'"]]),
    "text after a quoted word": ('a,b\n"Big" Al,2\n', [AB, ['"Big" Al', "2"]]),
    "space after a quoted cell": ('a,b\n"x,y" ,2\n', [AB, ["x,y", "2"]]),
    "NUL and separators": ("a,b\nx\0y,u\u2028v\x0c\n", [AB, ["x\0y", "u\u2028v\x0c"]]),
    "title after blank lines": ("\n\nStock report\n\na,b\n1,2\n", [AB, ["1", "2"]]),
    "facts above the table": (
        "Account:,1234\nPeriod:,May\n\nday,item,sum\n2024-05-01,tea,3\n",
        [["day", "item", "sum"], ["2024-05-01", "tea", "3"]],
    ),
    "comments above the table": (
        "# exported 2024-05-02\n# by ops\na,b\n1,2\n",
        [AB, ["1", "2"]],
    ),
}


@pytest.mark.parametrize(("text", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_reads_without_options(project, text, expected):
    run(project, text)
    assert table(project) == expected


OPTIONS = {
    "delimiter: ':'": "a:b\nx,y:2\n",
    "delimiter: '§'": "a§b\nx,y§2\n",
    "delimiter: tab": "a\tb\nx,y\t2\n",
    'quote: "\'"': "a,b\n'x,y',2\n",
    "escape: \\": "a,b\nx\\,y,2\n",
    "comment: '//'": '// one\na,b\n// "two\n"x,y",2\n',
    "header: [a, b]": '"x,y",2\n',
    "skip_rows: 2": 'p,q\n"open,1\na,b\n"x,y",2\n',
    "encoding: utf-16le": 'a,b\n"x,y",2\n'.encode("utf-16le"),
}


@pytest.mark.parametrize(("option", "text"), OPTIONS.items(), ids=OPTIONS)
def test_an_option_overrides_what_is_detected(project, option, text):
    run(project, text, option)
    assert table(project) == [AB, ["x,y", "2"]]


def test_quotes_can_be_turned_off(project):
    run(project, 'a,b\n"x,y"\n', 'quote: ""')
    assert table(project) == [AB, ['"x', 'y"']]


def test_columns_are_numbered_without_a_header(project):
    run(project, "x;1\ny;2\n", "header: false")
    assert table(project) == [["column_1", "column_2"], ["x", "1"], ["y", "2"]]


@pytest.mark.parametrize(
    "option", ["delimiter: ab", "quote: ','", "escape: é", "header: []", "encoding: utf-9"]
)
def test_a_bad_option_is_a_config_error(project, option):
    assert option.split(":")[0] in run(project, "a,b\n", option, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Stock report\n\na,b\n1,2\n", "in.csv:3: this line is the header"),
        ("a,b,a\n1,2,3\n", "named `a_2`"),
        ("a,b\n1,2\n,\n,\n", "skipped 2 rows"),
        ("", "in.csv is empty"),
    ],
)
def test_says_what_it_passed_over_or_renamed(project, text, message):
    assert message in run(project, text).stderr


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n1,Ada,x\n2,Bo,y\n3,Cy,z\n",
        "name\nSmith, Ada\nJones, Bo\nLee, Cy\n",
        "name,town\nAda,Oslo,Norway\nBo,Lund,Sweden\nCy,Turku,Finland\n",
    ],
)
def test_a_header_above_longer_rows_is_not_taken_for_a_title(project, text):
    run(project, text, rejects=True)
    assert len(project.rows()) + len(project.rows("bad.jsonl")) == 3


RAGGED = 'a,b\n1,"two\nlines"\nshort\n2,x\n\n3,y,long\n4,z\n'


def test_ragged_rows_are_rejected_with_their_lines(project, tuning):
    run(project, RAGGED, "", *tuning, rejects=True)
    assert [row["a"] for row in project.rows()] == ["1", "2", "4"]
    bad = project.rows("bad.jsonl")
    assert [(row["location"], row["record"]) for row in bad] == [
        ("in.csv:4", "short"),
        ("in.csv:7", "3,y,long"),
    ]
    assert "3 fields instead of 2" in bad[1]["reason"]


FAILURES = {
    "ragged": (RAGGED, ["in.csv:4", "1 field instead of 2"]),
    "quote open at the end": ('a,b\n1,2\n3,"x\n4,y\n', ["in.csv:3", "never closed"]),
    "quote open until the next": ('a,b\n1,"x\n2,y\n3,"z"\n', ["in.csv:2", "line 4"]),
    "quote open in the header": ('a,"b\n1,2\n', ["in.csv:1", "never closed"]),
    "backslashed quotes": ('a,b\n1,"say \\"hi\\""\n', ["in.csv:2", "escape"]),
    "latin-1": ("a,b\r1,2\r3,é\r".encode("latin-1"), ["in.csv:3", "encoding"]),
    "latin-1 header": ("é,b\n1,2\n".encode("latin-1"), ["in.csv:1", "encoding"]),
    "cut character": ("a,b\n1,é".encode()[:-1], ["in.csv:2", "encoding"]),
    "UTF-16 without a BOM": ("a,b\n1,2\n".encode("utf-16le"), ["encoding: utf-16le"]),
    "a workbook": (b"PK\x03\x04\x14\x00\x00\x00", ["Excel"]),
}


@pytest.mark.parametrize(("text", "parts"), FAILURES.values(), ids=FAILURES)
def test_fails_naming_the_line_and_the_cause(project, text, parts):
    message = run(project, text, status=1).stderr
    assert all(part in message for part in parts), message
    assert not (project / "out.jsonl").exists()


@pytest.mark.parametrize(("columns", "status"), [(10_000, 0), (10_001, 1)])
def test_at_most_10_000_columns(project, columns, status):
    names = [f"c{index}" for index in range(columns)]
    done = run(project, f"{','.join(names)}\n" * 2, status=status)
    assert "at most 10000" in done.stderr if status else table(project) == [names, names]


def test_a_cell_may_be_larger_than_a_chunk(project):
    cell = "line, with a comma\n" * 300_000
    run(project, f'a,b\n1,"{cell}"\n2,x\n')
    assert table(project) == [AB, ["1", cell], ["2", "x"]]


@pytest.mark.parametrize("opening", [b"", b'"'])
def test_a_record_over_128_mb_is_refused(project, opening):
    message = run(project, b"a,b\n1,2\n3," + opening + b"x" * (129 << 20), status=1).stderr
    (project / "in.csv").unlink()
    assert "in.csv:3" in message
    assert "128 MB" in message


PIECES = ["a", "bc", " ", ",", ";", "\t", "|", '"', "\n", "\r\n", "\r", "é", "🌊", "1", "x" * 70]


def random_table(rng, rows):
    width = rng.randint(1, 6)
    body = [
        [str(row), *("".join(rng.choices(PIECES, k=rng.randint(0, 4))) for _ in range(width))]
        for row in range(rows)
    ]
    return [["id", *(f"c{index}" for index in range(width))], *body]


@pytest.mark.parametrize("seed", range(12))
def test_reads_what_a_sequential_reader_does(project, seed):
    rng = random.Random(seed)
    dialect = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([0, csv.QUOTE_ALL])}
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(random_table(rng, rng.choice([3, 100, 6000])))
    flags = "--threads", rng.randint(1, 5), "--batch-rows", rng.choice([7, 130, 8192])
    run(project, text.getvalue(), "", *flags)
    text.seek(0)
    assert table(project) == list(csv.reader(text, **dialect))


def write(project, rows, options="", *flags):
    project.write_rows("in.jsonl", rows)
    project.run(
        f"""
        sources:
          data: {{path: in.jsonl}}
        sinks:
          out: {{input: data, path: in.csv, {options}}}
        """,
        *flags,
    )
    return (project / "in.csv").read_bytes().decode()


@pytest.mark.parametrize("seed", range(4))
def test_other_readers_get_back_what_was_written(project, seed):
    names, *rows = random_table(random.Random(seed), 300)
    text = write(project, [dict(zip(names, row, strict=True)) for row in rows])
    assert list(csv.reader(io.StringIO(text, newline=""))) == [names, *rows]


def test_writes_quotes_only_where_needed(project):
    row = {"a": "x y", "b": 'say "hi"', "c": None, "d": True, "e": 1.0, "f": [1, 2]}
    assert write(project, [row]) == 'a,b,c,d,e,f\nx y,"say ""hi""",,true,1.0,"[1,2]"\n'


def test_write_options(project):
    options = """delimiter: ';', quote: "'", header: false, columns: [b, a]"""
    assert write(project, [{"a": "x;y", "b": "1,5", "c": 0}], options) == "1,5;'x;y'\n"


def test_a_late_column_is_in_the_header(project, tuning):
    rows = [{"a": 1}] * 4 + [{"b": 2, "a": 3}]
    assert write(project, rows, "", *tuning) == "a,b\n" + "1,\n" * 4 + "3,2\n"


@pytest.mark.parametrize("row", [{"a": ""}, {"a": "", "b": ""}, {"a": " ", "b": ""}, {"a": "x;y"}])
def test_a_written_row_is_never_read_as_blank(project, row):
    write(project, [row, row])
    project.run(pipeline())
    assert project.rows() == [row, row]
