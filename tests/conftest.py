"""Fixtures that drive the real `headrace` command in a scratch folder."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from decimal import Decimal
from pathlib import Path

import pytest
from fake_services import FakeServices
from sharding import job as job

ROOT = Path(__file__).resolve().parent.parent
HEADRACE = os.path.abspath(os.environ.get("HEADRACE", ROOT / "target" / "debug" / "headrace"))
PYTHON_HEADRACE = [sys.executable, "-m", "headrace"]

# Tiny batches expose boundary faults, several threads ordering faults, one byte spilling faults.
TUNINGS = {
    "default": (),
    "tiny": ("--threads", "1", "--batch-rows", "1", "--memory", "1"),
    "parallel": ("--threads", "4", "--batch-rows", "3"),
}


class Project:
    """A folder with a pipeline and its files."""

    def __init__(self, folder, program=(HEADRACE,)):
        self.folder, self.program = folder, program

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, content):
        """Write bytes as they are, or text without its common indentation."""
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows).encode())

    def copy(self, source):
        shutil.copytree(source, self.folder, dirs_exist_ok=True)

    def rows(self, name="out.jsonl", exact=False):
        """The rows of a JSON Lines file; `exact` reads fractions as decimals."""
        lines = (self / name).read_bytes().splitlines()
        return [json.loads(line, parse_float=Decimal if exact else float) for line in lines]

    def start(self, *args, env=None, **options):
        command = [*self.program, *map(str, args)]
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | (env or {}), **options)

    def command(self, *args, status=0, env=None, stdin=""):
        """Run `headrace ARGS` and check its exit status."""
        done = subprocess.run(
            [*self.program, *map(str, args)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        assert status != 0 or "panicked" not in done.stderr
        return done

    def run(self, pipeline, *args, **options):
        """Save `pipeline` as pipeline.yaml and run it."""
        self.write("pipeline.yaml", pipeline)
        return self.command("run", "pipeline.yaml", *args, **options)

    def payload(self, pipeline, *args, **options):
        """The OAA payload that `pipeline` builds offline."""
        return json.loads(self.run(pipeline, "--no-push", "--print-json", *args, **options).stdout)

    def script(self, code, status=0):
        """Run a Python program in the folder."""
        self.write("program.py", code)
        command = [sys.executable, "program.py"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=200)
        assert done.returncode == status, done.stderr
        return done


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def python_project(tmp_path):
    """A project whose `headrace` is the wheel's, with Python enabled."""
    return Project(tmp_path, PYTHON_HEADRACE)


@pytest.fixture(params=TUNINGS.values(), ids=TUNINGS.keys())
def tuning(request):
    """Flags that must never change a result."""
    return request.param


@pytest.fixture
def services(tmp_path_factory):
    """Starts fake services for one test: `services("--users", 5, tls=True)`."""
    started = []

    def start(*flags, tls=False):
        started.append(FakeServices(tmp_path_factory.mktemp("services"), *flags, tls=tls))
        return started[-1]

    yield start
    for fake in started:
        fake.stop()
