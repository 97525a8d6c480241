"""Everyday files that tools tend to misread, from cases/files."""

import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "cases" / "files").iterdir())
FAILING = [case for case in CASES if (case / "error").exists()]
PASSING = [case for case in CASES if case not in FAILING]


def comparable(value):
    """A null counts as an absent key, and true never equals 1."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return value, isinstance(value, bool)


@pytest.mark.parametrize("case", PASSING, ids=lambda case: case.name)
@pytest.mark.parametrize("flags", [(), ("--threads", 3, "--batch-rows", 7, "--memory", 1)], ids=len)
def test_gives_the_expected_rows(project, case, flags):
    project.copy(case)
    if (case / "make_input.py").exists():
        subprocess.run([sys.executable, "make_input.py"], cwd=project.folder, check=True)
    project.command("run", "pipeline.yaml", *flags)
    expected = project.rows("expected.jsonl", exact=True)
    assert comparable(project.rows(exact=True)) == comparable(expected)
    if (case / "rejected").exists():
        assert len(project.rows("rejects.jsonl")) == int((case / "rejected").read_text())


@pytest.mark.parametrize("case", FAILING, ids=lambda case: case.name)
def test_fails_naming_the_cause(project, case, tuning):
    project.copy(case)
    message = project.command("run", "pipeline.yaml", *tuning, status=1).stderr.lower()
    for text in (case / "error").read_text().splitlines():
        assert text in message
    assert not (project / "out.jsonl").exists()
