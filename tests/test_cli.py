"""What each command prints. `SNAPSHOTS=update tests/run` rewrites the files in snapshots/."""

import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

GOOD = """\
sources:
  orders:
    path: orders.csv
    schema:
      quantity: int64
    stream_transforms:
      - select: row.quantity > 1
sinks:
  out:
    input: orders
    path: out.jsonl
"""
#: What is replaced in the good pipeline, and with what.
MISTAKES = {
    "unknown_key": ("schema:", "shema:"),
    "unknown_top_key": ("sinks:", "sink:"),
    "unknown_type": ("int64", "int46"),
    "unknown_step": ("select:", "selcet:"),
    "unknown_hook": ("    schema:", "    hooks: [stamp]\n    schema:"),
    "unknown_transform": (
        "    schema:",
        "    field_mapping: {id: {transforms: [lowercas]}}\n    schema:",
    ),
    "unknown_input": ("input: orders", "input: order"),
    "unknown_format": ("out.jsonl", "out.parquett"),
    "unknown_filter": ("row.quantity > 1", "row.id | lowr"),
    "column_without_row": ("row.quantity", "quantity"),
    "cycle": ("path: orders.csv", "source: orders"),
    "bad_expression": ("row.quantity > 1", "row.quantity >"),
    "unset_variable": ("orders.csv", "${NO_SUCH_FOLDER}/orders.csv"),
    "missing_file": ("orders.csv", "order.csv"),
    "missing_column": ("quantity: int64", "quantiy: int64"),
    "column_in_expression": ("row.quantity > 1", "row.quantiy > 1"),
    "repeated_key": ("    path: out.jsonl", "    path: out.jsonl\n    path: b.jsonl"),
    "indentation": ("    schema:", "   schema:"),
    "wrong_kind_of_value": ("sinks:", "engine: {threads: many}\nsinks:"),
    "in_an_include": ("schema:\n      quantity: int64", "schema: !include types.yaml"),
    "python_without_the_wheel": ("    schema:", "    hooks: [{class: my.Hook}]\n    schema:"),
    "several": (
        "int64\n    stream_transforms:\n      - select",
        "int46\n    stream_transforms:\n      - selct",
    ),
}
COMMANDS = {
    "run": "run pipeline.yaml",
    "check": "check pipeline.yaml",
    "preview": "preview pipeline.yaml",
    "graph": "graph pipeline.yaml",
    "graph_mermaid": "graph pipeline.yaml --format mermaid",
    "help": "--help",
}


@pytest.fixture(autouse=True)
def files(project):
    project.write("orders.csv", "id,zip,quantity\n1,10001,1\n2,94110,2\n3,00501,3\n")
    project.write("types.yaml", "quantity: integr\n")
    project.write("pipeline.yaml", GOOD)


def assert_snapshot(name, text):
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    text = re.sub(r"\b[\d.,]+ ?(ms|s|[kM]? ?rows/s)\b", "TIME", text)
    if os.environ.get("SNAPSHOTS") == "update":
        path.write_text(text)
    assert text == path.read_text()


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_shown_in_place_by_check_and_by_run(project, name):
    project.write("pipeline.yaml", GOOD.replace(*MISTAKES[name]))
    shown = project.command("check", "pipeline.yaml", status=2).stderr
    assert_snapshot(f"mistake_{name}", shown)
    assert re.search(r"\.yaml:\d+:\d+", shown)
    assert project.command("run", "pipeline.yaml", status=2).stderr == shown


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints(project, name):
    done = project.command(*COMMANDS[name].split())
    assert_snapshot(name, done.stdout + done.stderr)
    assert (project / "out.jsonl").exists() == (name == "run")


def test_init_proposes_no_type_that_changes_a_value_and_overwrites_nothing(project):
    project.command("init", "orders.csv", status=2)
    assert (project / "pipeline.yaml").read_text() == GOOD
    (project / "pipeline.yaml").unlink()
    project.command("init", "orders.csv")
    assert_snapshot("init", (project / "pipeline.yaml").read_text())
    project.command("run", "pipeline.yaml")
    [written] = project.folder.rglob("*.parquet")
    assert pq.read_table(written).to_pylist()[-1] == {"id": 3, "zip": "00501", "quantity": 3}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_know_the_commands(project, shell):
    assert "preview" in project.command("completions", shell).stdout


def test_the_report_is_written_on_success_and_on_failure(project):
    def report(status):
        project.command("run", "pipeline.yaml", "--report", "report.json", status=status)
        return json.loads((project / "report.json").read_text())

    good = report(0)
    assert good["version"] == 1 and good["nodes"][0]["rows_in"] == 3
    project.write("orders.csv", "id,quantity\n1,lots\n")
    failed = report(1)
    assert failed["status"] != good["status"] and "lots" in json.dumps(failed["error"])


def test_profile_names_the_bottleneck_and_json_logs_are_json(project):
    assert "bottleneck" in project.command("run", "pipeline.yaml", "--profile").stderr.lower()
    lines = project.command(
        "run", "pipeline.yaml", "-v", "--log-format", "json"
    ).stderr.splitlines()
    assert lines and all(isinstance(json.loads(line), dict) for line in lines)


def test_a_closed_pipe_ends_the_command_quietly(project):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with project.start("schema", **pipes) as command:
        command.stdout.close()
        assert command.stderr.read() == b""
