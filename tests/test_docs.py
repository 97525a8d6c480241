"""The examples in the README and the manual work, and what is generated is up to date."""

import json
import re
import subprocess
import sys

import jsonschema
import pytest
import yaml
from conftest import HEADRACE, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCHEMA = subprocess.run([HEADRACE, "schema"], capture_output=True, text=True, check=True).stdout
ADDRESSES = ["ITSM_URL", "BT_BASE_URL"]
SECRETS = ["ITSM_TOKEN", "BT_API_USER", "BT_API_KEY", "CRM_PASSWORD", "MART_PASSWORD"]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
        )
    ]


@pytest.mark.parametrize("pipeline", blocks("yaml"))
def test_a_pipeline_has_no_mistake_but_its_missing_data(python_project, pipeline):
    jsonschema.validate(yaml.safe_load(pipeline), json.loads(SCHEMA))
    python_project.copy(ROOT / "examples/python")
    (python_project / "orders.csv").unlink()
    python_project.write("pipeline.yaml", pipeline)
    env = dict.fromkeys(ADDRESSES, "http://127.0.0.1:9") | dict.fromkeys(SECRETS, "made-up")
    with python_project.start(
        "check", "pipeline.yaml", env=env, stderr=subprocess.PIPE, text=True
    ) as check:
        problems = re.findall("^(?:error|warning): .*", check.stderr.read(), re.M)
    assert [each for each in problems if not re.search(MISSING, each)] == []


MISSING = r"No such file|no file matches|\d+ mistakes"


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(python_project, code):
    python_project.copy(ROOT / "examples/python")
    python_project.script(code.replace("from oaa.", "from headrace.oaa."))


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*/*.yaml")), ids=lambda path: path.name)
def test_an_example_fits_the_schema(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(SCHEMA))


def test_the_reference_is_up_to_date():
    command = [sys.executable, ROOT / "docs/make_reference.py"]
    made = subprocess.run(command, input=SCHEMA, capture_output=True, text=True, check=True)
    assert made.stdout == (ROOT / "docs/reference.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
