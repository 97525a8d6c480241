"""One table, one pipeline and its variables, saved as people and their programs save them.

Each gives the clean files' result, in an ordinary pipeline and in an OAA one, or a message that
names the cause.
"""

import codecs
import datetime
import io
import json

import openpyxl
import pytest

NAMES = ["id", "name", "active", "hired", "salary"]
ROWS = [
    ["u1", "Zoë O'Neil", "true", "2024-03-05", "1200.5"],
    ["u2", "Al Roy", "false", "2023-12-31", "980"],
]
SOURCE = """\
sources:
  people:
    path: ${FILE}
    schema: {id: string, name: string, active: bool, hired: date, salary: float64}
"""
PIPELINES = {
    "ordinary": SOURCE + "sinks:\n  out: {input: people, path: '-', format: jsonl}\n",
    "oaa": """\
app: {name: Staff, application_type: Staff}
sources:
  people:
    path: ${FILE}
    destination: LocalUser
    field_mapping:
      id: {destination_field: unique_id}
      name: {destination_field: name}
      active: {destination_field: is_active}
      hired: {destination_field: created_at, transforms: [{name: date_convert}]}
      salary: {destination_field: salary, custom_type: NUMBER}
""",
}


def table(rows=ROWS, names=NAMES, between=",", end="\n", above=""):
    return above + "".join(between.join(row) + end for row in [names, *rows])


def with_column(name, *cells):
    at = NAMES.index(name)
    return [[*row[:at], cell, *row[at + 1 :]] for row, cell in zip(ROWS, cells, strict=True)]


def workbook(*rows, edit=None):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    edit and edit(book)
    book.save(saved)
    return saved.getvalue()


def hide_a_first_sheet(book):
    book.create_sheet("Old", 0).sheet_state = "hidden"
    book.active = 1


def utf16(text):
    return codecs.BOM_UTF16_LE + text.encode("utf-16le")


QUOTED = [[f'"{cell}"' for cell in row] for row in [NAMES, *ROWS]]
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
TYPED = [
    row | {"active": row["active"] == "true", "salary": float(row["salary"])} for row in OBJECTS
]
SHOUTED = [{key.upper(): value for key, value in row.items()} for row in OBJECTS]
LINES = [json.dumps(row) for row in TYPED]
CELLS = [[*(row | {"hired": datetime.date.fromisoformat(row["hired"])}).values()] for row in TYPED]
SAME = {
    "semicolons.csv": table(between=";", end="\r\n"),
    "tabs.csv": table(between="\t", end="\r"),
    "UPPER.CSV": table(names=[name.upper() for name in NAMES]),
    "padded header.csv": table(names=[f" {name.title()} " for name in NAMES]),
    "space after comma.csv": table(between=", "),
    "space before quote.csv": table(QUOTED[1:], QUOTED[0], between=", "),
    "spaced pipes.csv": table(between=" | "),
    "spaced under a title.csv": table(between=", ", above="Staff list\n\n"),
    "excel utf8.csv": codecs.BOM_UTF8 + table(end="\r\n", above="sep=,\r\n").encode(),
    "excel unicode.csv": utf16(table(between="\t", end="\r\n")),
    "title.csv": table([ROWS[0], [""] * 5, ROWS[1], [""]], above="Staff list,,,,\n,,,,\n"),
    "powershell.csv": table(QUOTED[1:], QUOTED[0], above="#TYPE System.Management.PSObject\n"),
    "yes and no.csv": table(with_column("active", "YES", "n")),
    "spelled dates.csv": table(with_column("hired", "5 Mar 2024", "2023/12/31")),
    "spelled numbers.csv": table(with_column("salary", "1.2005E+03", " 980.00")),
    "indented.json": json.dumps(TYPED, indent=2).replace("\n", "\r\n"),
    "all text.json": codecs.BOM_UTF8 + json.dumps(OBJECTS, ensure_ascii=False).encode(),
    "upper keys.json": json.dumps(SHOUTED),
    "powershell.json": utf16(json.dumps(TYPED, indent=4)),
    "really lines.json": "\n".join(LINES),
    "blank lines.jsonl": "\r\n\r\n".join(["", *LINES, ""]),
    "really an array.jsonl": json.dumps(TYPED),
    "typed.xlsx": workbook(NAMES, *CELLS),
    "all text.xlsx": workbook([name.title() for name in NAMES], *ROWS),
    "hidden sheet.xlsx": workbook(NAMES, *CELLS, edit=hide_a_first_sheet),
    "zero width.csv": table(names=["\u200bid", *NAMES[1:]]),
    "title.xlsx": workbook(["Staff list"], [], *([None, *row] for row in [NAMES, *CELLS])),
}
NAMED = {
    "ansi.csv": (table().encode("cp1252"), "encoding"),
    "day first.csv": (table(with_column("hired", "05/03/2024", "31/12/2023")), "`format`"),
    "serial dates.csv": (table(with_column("hired", "45356", "45291")), "hired"),
    "decimal comma.csv": (table(with_column("salary", "1200,5", "980"), between=";"), "salary"),
    "currency.csv": (table(with_column("salary", "$1200.50", "$980")), "salary"),
    "unquoted comma.csv": (table(with_column("name", "O'Neil, Zoë", "Al")), "needs quotes"),
    "wide title.csv": (table(above="Staff,list,as,of,today\n"), "`Staff`, `list`"),
    "renamed workbook.csv": (workbook(NAMES, *ROWS), "workbook"),
    "single quotes.json": (str(OBJECTS), "single quotes.json:1"),
    "formula.xlsx": (workbook(NAMES, *with_column("salary", "=1+1", 2)), "no saved result"),
}


@pytest.fixture(params=PIPELINES)
def pipeline(request):
    return PIPELINES[request.param]


def run(project, pipeline, file=None, status=0):
    project.write("pipeline.yaml", pipeline)
    is_oaa = b"app" in (project / "pipeline.yaml").read_bytes().replace(b"\0", b"")
    flags = ["--no-push", "--print-json"] if is_oaa else []
    env = {"FILE": file} if file else {}
    return project.command("run", "pipeline.yaml", *flags, env=env, status=status)


def copied(project, keys="", name="in.csv", status=0):
    source = f"sources: {{a: {{path: '{name}', {keys}}}}}"
    return project.run(source + "\nsinks: {b: {input: a, path: out.jsonl}}", status=status).stderr


def result(*arguments):
    return [json.loads(line) for line in run(*arguments).stdout.splitlines()]


@pytest.fixture
def clean(project, pipeline):
    project.write("clean file.csv", table())
    return result(project, pipeline, "clean file.csv")


def save(project, name, content):
    project.write(name, content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("name", SAME)
def test_a_table_gives_the_clean_result(project, pipeline, clean, name):
    save(project, name, SAME[name])
    assert result(project, pipeline, name) == clean


@pytest.mark.parametrize("name", NAMED)
def test_a_table_that_cannot_be_read_so_names_the_cause(project, pipeline, name):
    content, cause = NAMED[name]
    save(project, name, content)
    assert cause in run(project, pipeline, name, status=1 + ("title" in name)).stderr


@pytest.mark.parametrize(
    ("salaries", "is_doubted"),
    [(("1.200", "980"), True), (("1.200", "9.5"), False), (("0.250", "980"), False)],
)
def test_a_point_that_may_mark_thousands_is_warned_of(project, pipeline, salaries, is_doubted):
    project.write("in.csv", table(with_column("salary", *salaries), between=";"))
    assert ('`thousands: "."`' in run(project, pipeline, "in.csv").stderr) == is_doubted


def test_declared_marks_and_a_day_past_twelve_leave_no_doubt(project):
    project.write("in.csv", table(with_column("salary", "1.200", "980")))
    declared = PIPELINES["ordinary"].replace("    schema:", "    decimal: '.'\n    schema:")
    assert "thousands" not in run(project, declared, "in.csv").stderr
    project.write("in.csv", table(with_column("hired", "03/05/2024", "12/31/2023")))
    assert "month first" not in run(project, PIPELINES["oaa"], "in.csv").stderr


def test_spaces_stay_if_the_delimiter_is_given_or_a_row_lacks_them(project):
    project.write("in.csv", "a, b\n1, 2\n")
    copied(project, "delimiter: ','")
    assert project.rows() == [{"a": "1", " b": " 2"}]
    project.write("in.csv", "a,b\n1, 2\n")
    copied(project)
    assert project.rows() == [{"a": "1", "b": " 2"}]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (with_column("id", "u1 ", "u2"), "spaces around them"),
        (with_column("id", "1.0", "2.0"), "a spreadsheet has rewritten"),
        (with_column("id", "1.23E+11", "7"), "a spreadsheet has rewritten"),
        ([*ROWS, ["Total", "", "", "", "2180.5"]], "totals row"),
        (with_column("id", "#N/A", "u2"), "a spreadsheet has rewritten"),
        ([*ROWS, ["Made by HR", "", "", "", ""]], "footers"),
        (with_column("hired", "05.03.2024", "01.12.2023"), "month first"),
        (with_column("hired", "05/03/2024", "01/12/2023"), "month first"),
    ],
)
def test_what_oaa_sends_as_written_but_doubts(project, rows, warning):
    project.write("in.csv", table(rows))
    assert warning in run(project, PIPELINES["oaa"], "in.csv").stderr


YAML = {
    "windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": utf16,
    "marks and comments": lambda text: f"---\n# Staff\n\n{text}...\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n\n").encode(),
    "wider indent": lambda text: text.replace("  ", "    ").encode(),
    "type in capitals": lambda text: (
        text.replace("bool", "BOOL").replace("LocalU", "localu").encode()
    ),
}
WRONG_YAML = {
    "tabs": (lambda text: text.replace("  ", "\t"), "tab"),
    "key in capitals": (lambda text: text.replace("path:", "Path:"), "`path`"),
    "no space": (lambda text: text.replace("path: $", "path:$"), "pipeline.yaml:"),
    "curly quotes": (lambda text: text.replace("${FILE}", "“${FILE}”"), "“clean file.csv”"),
}


@pytest.mark.parametrize("saved", YAML.values(), ids=YAML)
def test_a_pipeline_gives_the_clean_result(project, pipeline, clean, saved):
    assert result(project, saved(pipeline), "clean file.csv") == clean


@pytest.mark.parametrize(("typed", "cause"), WRONG_YAML.values(), ids=WRONG_YAML)
def test_a_mistyped_pipeline_names_the_cause(project, pipeline, clean, typed, cause):
    assert cause in run(project, typed(pipeline), "clean file.csv", status=2).stderr


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + b"FILE=clean file.csv\r\n",
        utf16("FILE=clean file.csv\r\n"),
        b"# Input\n\n  FILE = clean file.csv  # today's\n",
        b"export FILE='clean file.csv'",
        b"SET FILE=clean file.csv\r\n",
        b'set "FILE=clean file.csv"\r\n',
        b'$env:FILE = "clean file.csv"\r\n',
    ],
)
def test_variables_give_the_clean_result(project, pipeline, clean, saved):
    project.write(".env", saved)
    assert result(project, pipeline) == clean


@pytest.mark.parametrize(("saved", "cause"), [("FILE: a.csv", ".env:1"), ("file=a.csv", "`file`")])
def test_mistyped_variables_name_the_cause(project, pipeline, saved, cause):
    project.write(".env", saved)
    assert cause in run(project, pipeline, status=2).stderr


DOUBTED = {
    "wide title.csv": (table(above="Staff,list,as,of,today\n"), "`skip_rows: 1`"),
    "short.csv": ("Staff list, March\nid,name\n1,Al\n", "`skip_rows: 1`"),
    "groups.xlsx": (workbook(["Person", None, "Job", None, "Pay"], NAMES, *CELLS), "skip_rows"),
    "no header.csv": (table(ROWS[1:], ROWS[0]), "`header: false`"),
    "two exports.csv": (table() * 2, "csv:4: the row repeats the header"),
    "ditto marks.csv": ('id,name,team\n1,A,IT\n2,B,"\n3,C,"\n', "csv:3: a quoted cell holds"),
    "two columns.csv": ('id,name\n1,"Ann\n2,Bo\n3,Cy"\n', "csv:2: a quoted cell holds"),
    "facts.csv": ("Report,Staff\nBy,Ann\n\nname,dept\nBo,Sales\n", "`skip_rows: 3`"),
    "bank.csv": ("Account:;12345\nPeriod:;March\n\nDate;Amount\n2024-03-05;1\n", "`skip_rows: 3`"),
    "commas.tsv": (table(), "one column"),
    "quoted lines.csv": ('"id,name"\n"1,A"\n', "one column"),
    "two spellings.jsonl": ('{"id": 1}\n{"ID": 2}', "`ID` where others have `id`"),
    "merged.xlsx": (
        workbook(NAMES, *CELLS, edit=lambda book: book.active.merge_cells("C2:C3")),
        "merged cells",
    ),
}


@pytest.mark.parametrize("name", DOUBTED)
def test_what_may_be_misread_is_warned_of(project, name):
    content, cause = DOUBTED[name]
    save(project, name, content)
    assert cause in copied(project, name=name)


def test_a_quoted_windows_path_keeps_its_backslashes(project):
    project.write(".env", b'A="C:\\new\\"\nB="\\\\srv\\temp"\nC="C:\\\\new"\nD="a\\nb"\n')
    project.write("in.csv", "n\n1\n")
    steps = "[{derive: {x: \"[getenv('A'), getenv('B'), getenv('C'), getenv('D')]\"}}]"
    source = f"sources: {{a: {{path: in.csv, stream_transforms: {steps}}}}}"
    project.run(source + "\nsinks: {b: {input: a, path: out.jsonl}}")
    assert project.rows()[0]["x"] == ["C:\\new\\", r"\\srv\temp", r"C:\new", "a\nb"]


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("stream_transforms: [{select: row.id != 1}]", "never equals"),
        ("stream_transforms: [{select: 'row.id in [1, 2]'}]", "never equals"),
        ("stream_transforms: [{select: row.on == true}]", "never equals"),
        ("stream_transforms: [{derive: {x: row.n | float}}]", "gave 0"),
        ("default_fields: [[zip, 01234]]", "base 8"),
    ],
)
def test_text_that_is_used_as_a_number_is_warned_of(project, keys, warning):
    project.write("in.csv", "id;on;n\n1;TRUE;1,50\n")
    assert warning in copied(project, keys)


def test_what_windows_programs_leave_is_passed_over_or_named(project):
    project.write("in.csv", '#TYPE System.Object\r\n"Name"\r\n"Ann"\r\n')
    project.write("~$in.csv", b"\xff")
    project.write(".env", 'USER="CORP\\nancy"')
    assert ".env:1" in copied(project, name="*.csv")
    assert project.rows() == [{"Name": "Ann"}]
    project.write("in.jsonl", 2 * (codecs.BOM_UTF8 + b'{"a": 1}\n'))
    assert "byte order mark" in copied(project, name="in.jsonl", status=1)


def users(name, mapping="", above=""):
    source = f"users: {{destination: LocalUser, path: {name}, {mapping}}}"
    return f"{above}\napp: {{name: W, application_type: W}}\nsources: {{{source}}}"


def test_unmapped_columns_fill_their_fields_however_they_are_spelt(project):
    project.write("in.csv", "Unique ID,Name,isActive,E-mail\na,A,false,a@x.com\n")
    [user] = project.payload(users("in.csv"))["applications"][0]["local_users"]
    assert user == {"id": "a", "name": "A", "is_active": False, "email": "a@x.com"}


@pytest.mark.parametrize("transforms", ["[]", "[date_convert]"])
def test_a_workbooks_times_are_in_the_time_zone(project, transforms):
    project.write("in.xlsx", workbook(["id", "at"], ["a", datetime.datetime(2024, 3, 5, 10)]))
    at = f"{{destination_field: created_at, transforms: {transforms}}}"
    name = "{destination_field: name, transforms: [{name: static_value, options: A}]}"
    mapping = f"field_mapping: {{id: unique_id, at: {at}, name: {name}}}"
    payload = project.payload(users("in.xlsx", mapping, "oaa_time_zone: Europe/Oslo"))
    assert payload["applications"][0]["local_users"][0]["created_at"] == "2024-03-05T10:00:00+01:00"


@pytest.mark.parametrize(
    ("cells", "transform", "warning"),
    [
        (("1.200", "1.200.000"), "make_number", "thousands"),
        (("1709640000", ""), "epoch_ms_to_iso", "look like seconds"),
        (("On", "on "), "{name: filter_by_field, options: 'On'}", "only in case"),
        (("Sales", "Sales "), "none", "spaces around them"),
    ],
)
def test_what_a_mapping_may_misread_is_warned_of(project, cells, transform, warning):
    project.write("in.csv", "id,name,x\na,A,{}\nb,B,{}\n".format(*cells))
    x = f"{{destination_field: x, custom_type: STRING, transforms: [{transform}]}}"
    groups = "generators: {g: {generator_type: local_group, source_field: x}}"
    mapping = f"field_mapping: {{id: unique_id, name: name, x: {x}}}, {groups}"
    assert warning in run(project, users("in.csv", mapping)).stderr
