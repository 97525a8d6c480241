"""oaa-runner's integrations in cases/oaa give oaa-runner's payloads."""

import json
import shlex
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases" / "oaa"
DECLARED, WITH_PYTHON = (sorted(CASES.glob(f"{kind}-*")) for kind in ("decl", "py"))


def check(project, case, *flags):
    def text(name):
        return (case / name).read_text() if (case / name).exists() else ""

    env = dict(line.split("=", 1) for line in text("env").splitlines() if line)
    flags = ["--no-push", "--print-json", *shlex.split(text("args")), *flags]
    done = project.command("run", "config.yaml", *flags, env=env)
    assert json.loads(done.stdout) == json.loads(text("expected.json"))


@pytest.mark.parametrize("case", DECLARED, ids=lambda case: case.name)
def test_yaml_alone(project, case, tuning):
    project.copy(case)
    check(project, case, *tuning)


@pytest.mark.parametrize("case", WITH_PYTHON, ids=lambda case: case.name)
def test_with_modules(python_project, case):
    python_project.copy(case)
    python_project.write("oaa/__init__.py", "raise ImportError('this stands for oaa-runner')")
    check(python_project, case, "--batch-rows", 2)


@pytest.mark.parametrize("case", DECLARED, ids=lambda case: case.name)
def test_a_live_provider_holds_what_the_compact_model_does(python_project, case):
    python_project.copy(case)
    python_project.write("onlooker.py", "def run(provider, **_): pass")
    with (python_project / "config.yaml").open("a") as config:
        config.write("\nlogic_modules: [onlooker]\n")
    check(python_project, case)
