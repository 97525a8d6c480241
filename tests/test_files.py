"""What all file formats share (paths, globs, pipes, compression), and one table saved many ways."""

import codecs
import csv
import gzip
import io
import itertools
import json
import os
import subprocess

import pyarrow as pa
import pytest

NAMES = ["id", "name", "town", "joined", "score"]
ROWS = [
    ["007", "O'Neil, Zoë", "Köln", "2024-03-05", "1.5"],
    ["008", 'Al "Big" Roy', "Sète; port", "2024-12-31", ""],
    ["009", "two\nlines", "", "2023-01-02", "-20.25"],
]
EXPECTED = [
    dict(zip(NAMES, [*row[:4], float(row[4]) if row[4] else None], strict=True)) for row in ROWS
]
EMPTY = [""] * len(NAMES)
PLAIN = [NAMES, *ROWS]
TITLE = "Members as of 2024-05-02"


def copy(project, source, sink="path: out.jsonl", **options):
    pipeline = f"""
        sources:
          data: {{{source}}}
        sinks:
          out: {{input: data, {sink}}}
    """
    return project.run(pipeline, **options)


def saved(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def assert_reads_as_the_clean_table(project, content, options=""):
    project.write("in.csv", content)
    schema = "{id: string, joined: date, score: float64}"
    copy(project, f"path: in.csv, schema: {schema}, {options}")
    assert project.rows() == EXPECTED


SHEETS = {
    "plain": PLAIN,
    "title": [[TITLE], *PLAIN],
    "one-word title": [["Members"], *PLAIN],
    "title and gap": [[TITLE], [], *PLAIN],
    "title with a comma": [["Members, all towns"], [], *PLAIN],
    "padded titles": [[TITLE, *EMPTY[1:]], ["Source: CRM", *EMPTY[1:]], EMPTY, *PLAIN],
    "centred title": [["", "", TITLE, "", ""], *PLAIN],
    "labelled facts": [["Exported", "2024-05-02"], ["By", "ops"], [], *PLAIN],
    "empty rows": [EMPTY, NAMES, EMPTY, ROWS[0], [], *ROWS[1:], EMPTY, EMPTY, []],
    "empty columns on the right": [[*row, "", ""] for row in PLAIN],
    "header in another case": [[" ID ", "name", "town", "Joined", "SCORE "], *ROWS],
}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_table_as_a_spreadsheet_saves_it(project, sheet, delimiter):
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        text = saved(sheet, delimiter=delimiter, quoting=quoting)
        assert_reads_as_the_clean_table(project, text.encode())


MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16le": codecs.BOM_UTF16_LE,
    "utf-16be": codecs.BOM_UTF16_BE,
}


@pytest.mark.parametrize("encoding", MARKS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_table_as_each_system_saves_it(project, encoding, line_end):
    text = saved(PLAIN, delimiter=";", lineterminator=line_end, quoting=csv.QUOTE_ALL)
    for top, end in itertools.product(["", f"sep=;{line_end}"], ["", line_end * 2]):
        content = (top + text.removesuffix(line_end) + end).encode(encoding)
        assert_reads_as_the_clean_table(project, MARKS[encoding] + content)


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "ISO-8859-15", "macintosh", "utf_8_sig"])
def test_a_table_in_a_named_encoding(project, encoding):
    content = saved(PLAIN).encode(encoding)
    assert_reads_as_the_clean_table(project, content, f"encoding: {encoding}")


def test_a_glob_joins_columns_by_name_in_name_order(project):
    project.write("in/b.csv", b"Title of the second\n\nTown;ID\nLund;2\n")
    project.write("in/a.csv", b"id,town\n1,Oslo\n")
    project.write("in/c.csv", b"")
    project.write("in/d.csv.gz", gzip.compress(b"id,via\n3,Bod\xc3\xb8\n"))
    project.write("in/._a.csv", b"\0\5\26\7")
    copy(project, "path: in/*.csv*, format: csv", "path: out.csv")
    assert (project / "out.csv").read_text() == "id,town,via\n1,Oslo,\n2,Lund,\n3,,Bodø\n"


def test_a_double_star_goes_into_folders(project):
    for number, name in enumerate(["in/1.jsonl", "in/x/2.jsonl", "in/x/y/3.jsonl"]):
        project.write_rows(name, [{"n": number}])
    copy(project, "path: in/**/*.jsonl")
    assert project.rows() == [{"n": 0}, {"n": 1}, {"n": 2}]


def test_an_existing_name_is_not_a_pattern(project):
    project.write("Export [1].CSV", b"a\n1\n")
    copy(project, "path: 'Export [1].CSV'")
    assert project.rows() == [{"a": "1"}]


def test_a_bad_row_names_its_own_file(project):
    project.write("in/1.csv", b"a,b\n1,2\n")
    project.write("in/2.csv", b"a,b\n1,2\n3\n")
    assert "in/2.csv:3" in copy(project, "path: in/*.csv", status=1).stderr


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("in/*.tsv", "no file matches"),
        ("in/order.csv", "did you mean `orders.csv`"),
        ("in, format: csv", "it is a folder"),
        ("in/orders.dat", "set `format`"),
        ("in/orders.csv, records_path: x", "does not apply to csv"),
    ],
)
def test_a_wrong_path_is_explained(project, path, message):
    project.write("in/orders.csv", b"a\n1\n")
    assert message in copy(project, f"path: {path}", status=2).stderr


def test_a_file_can_be_its_own_output(project):
    project.write("data.csv", b"a;b\n" + b"1;2\n" * 50_000)
    copy(project, "path: data.csv", "path: data.csv")
    assert (project / "data.csv").read_bytes() == b"a,b\n" + b"1,2\n" * 50_000


@pytest.mark.parametrize("kind", ["csv", "tsv", "json", "jsonl.gz", "csv.zst", "parquet", "arrows"])
def test_formats_pass_through_pipes(project, kind):
    def piped(content, source, sink):
        project.write(
            "pipeline.yaml",
            f"sources: {{data: {{path: '-', format: {source}}}}}\n"
            f"sinks: {{out: {{input: data, path: '-', format: {sink}}}}}\n",
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with project.start("run", "pipeline.yaml", **pipes) as run:
            output, _ = run.communicate(content, timeout=60)
        assert run.returncode == 0
        return output

    lines = piped(piped(saved(PLAIN).encode(), "csv", kind), kind, "jsonl").splitlines()
    assert [list(json.loads(line).values()) for line in lines] == ROWS


def test_stdin_needs_a_format(project):
    assert "set `format`" in copy(project, "path: '-'", status=2).stderr


@pytest.mark.parametrize("other", ["", ", file: {input: rows, path: out.csv}"])
def test_a_closed_stdout_fails_the_run_only_if_another_sink_suffers(project, other):
    project.write("in.csv", b"a\n1\n")
    sinks = f"sinks: {{shown: {{input: rows, path: '-', format: csv}}{other}}}"
    project.write("pipeline.yaml", "sources: {rows: {path: in.csv}}\n" + sinks)
    reader, writer = os.pipe()
    os.close(reader)
    with project.start("run", "pipeline.yaml", stdout=writer, stderr=subprocess.PIPE) as run:
        os.close(writer)
        assert (b"closed the pipe" in run.stderr.read()) == bool(other)
    assert run.returncode == bool(other)


CODECS = {"gz": "gzip", "zst": "zstd"}
LONG = b"id,text\n" + b"".join(b"%d,some text\n" % number for number in range(20_000))


@pytest.mark.parametrize("extension", CODECS)
def test_compressed_pieces_are_all_read_and_written(project, extension):
    pieces = [LONG[:1001], b"", LONG[1001:]]
    packed = [pa.compress(piece, CODECS[extension], asbytes=True) for piece in pieces]
    project.write(f"in.csv.{extension}", b"".join(packed))
    copy(project, f"path: in.csv.{extension}", f"path: out.csv.{extension}")
    with pa.input_stream(project / f"out.csv.{extension}", compression=CODECS[extension]) as out:
        assert out.read() == LONG


@pytest.mark.parametrize("extension", CODECS)
@pytest.mark.parametrize("kept", [slice(-3), slice(2000), slice(4, None)], ids=str)
def test_a_cut_compressed_file_fails(project, extension, kept):
    project.write(f"in.csv.{extension}", pa.compress(LONG, CODECS[extension], asbytes=True)[kept])
    assert "cut short" in copy(project, f"path: in.csv.{extension}", status=1).stderr
    assert not (project / "out.jsonl").exists()


def test_compression_must_agree_with_the_name(project):
    project.write("in.csv", b"a\n1\n")
    failed = copy(project, "path: in.csv", "path: out.csv.gz, compression: zstd", status=2)
    assert "contradicts" in failed.stderr


def test_a_replaced_file_keeps_its_permissions_and_its_link(project):
    project.write("in.csv", b"a\n1\n")
    project.write("real.jsonl", b"").chmod(0o640)
    (project / "out.jsonl").symlink_to("real.jsonl")
    copy(project, "path: in.csv")
    assert project.rows("real.jsonl") == [{"a": "1"}]
    assert (project / "real.jsonl").stat().st_mode & 0o777 == 0o640


FOLDER = "sources: {a: {path: in.jsonl}}\nsinks: {b: {input: a, path: out/, format: %s}}"


def test_a_folder_of_parts_is_replaced_whole(project):
    project.write_rows("in.jsonl", [{"n": 1}])
    project.write("out/part-00007.parquet", "from an earlier run")
    project.run(FOLDER % "csv.gz")
    project.write("in.jsonl", "{")
    project.run(FOLDER % "jsonl", status=1)
    [part] = (project / "out").iterdir()
    assert (part.name, gzip.decompress(part.read_bytes())) == ("part-00000.csv.gz", b"n\n1\n")
    assert not list(project.folder.glob(".*"))


def test_a_folder_that_holds_other_files_is_left_alone(project):
    project.write_rows("in.jsonl", [{"n": 1}])
    notes = project.write("out/notes.txt", "mine")
    assert "it holds `notes.txt`" in project.run(FOLDER % "csv", status=1).stderr
    assert list((project / "out").iterdir()) == [notes]
