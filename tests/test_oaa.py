"""Junctions, guards and the push to Veza."""

import json
import random
from subprocess import PIPE

import pytest
from oaaclient.templates import CustomApplication, OAAPermission

APP = """
app: {name: Wiki, application_type: Wiki}
sources:
  users: {destination: LocalUser, path: users.csv}
"""
LINKED = """
app: {name: Wiki, application_type: Wiki}
permission_to_veza_map: {edit: {permissions: [DataWrite]}}
sources:
  members: {destination: GroupMembership, path: members.csv}
  users: {destination: LocalUser, path: users.csv}
  groups: {destination: LocalGroup, path: groups.csv}
  roles: {destination: LocalRole, path: roles.csv}
  pages: {destination: Resource, path: pages.csv, resource_type: page}
  held: {destination: RoleAssignment, path: held.csv}
  granted: {destination: PermissionAssignment, path: granted.csv}
  allowed: {destination: RolePermission, path: allowed.csv}
"""


@pytest.fixture(autouse=True)
def tables(project):
    project.write("users.csv", "unique_id,name\nu1,Ann\nu2,Bo\n")
    project.write("groups.csv", "unique_id,name\ng1,Staff\n")
    project.write("roles.csv", "unique_id,name\nr1,Editor\n")
    project.write("pages.csv", "unique_id,name\np1,Home\n")
    project.write("members.csv", "member_id,group_id\nu1,g1\nU2,g1\nu1,g1\n")
    project.write("held.csv", "identity_id,role_id,resource_id\nu1,r1,\nu2,r1,p1\n")
    project.write("granted.csv", "identity_id,permission,resource_id\nu1,edit,p1\n")
    project.write("allowed.csv", "role_id,permission\nr1,edit\n")


def by_oaaclient():
    app = CustomApplication("Wiki", "Wiki")
    ann, bo = (
        app.add_local_user(n, groups=["g1"], unique_id=i) for n, i in [("Ann", "u1"), ("Bo", "u2")]
    )
    app.add_local_group("Staff", unique_id="g1")
    app.add_local_role("Editor", ["edit"], unique_id="r1")
    home = app.add_resource("Home", "page", unique_id="p1")
    app.add_custom_permission("edit", [OAAPermission.DataWrite])
    ann.add_role("r1", apply_to_application=True)
    bo.add_role("r1", resources=[home])
    ann.add_permission("edit", resources=[home])
    return json.loads(json.dumps(app.get_payload()))


def test_junctions_give_what_oaaclient_builds(project, tuning):
    assert project.payload(LINKED, *tuning) == by_oaaclient()


def test_junctions_fill_a_live_provider_alike(python_project):
    python_project.write("onlooker.py", "def run(provider, **_): pass")
    assert python_project.payload(LINKED + "logic_modules: [onlooker]") == by_oaaclient()


GENERATED = """
app: {name: Wiki, application_type: Wiki}
sources:
  groups: {destination: LocalGroup, path: groups.csv}
  users:
    destination: LocalUser
    path: people.jsonl
    field_mapping:
      id: unique_id
      name: name
      mail: {destination_field: email, map_to_identity: true}
      desk: {destination_field: desk, custom_type: STRING}
      own: groups
    generators:
      teams: {generator_type: local_group, source_field: team, add_membership: true}
      jobs: {generator_type: local_role, source_field: job, add_membership: true}
      known:
        {generator_type: local_group, source_field: club, add_membership: true,
         create_if_missing: false}
  members: {destination: GroupMembership, path: members.jsonl}
sinks: {bad: {input: members.rejects, path: bad.jsonl}}
"""


def test_repeats_blanks_and_bad_links_give_what_a_live_provider_gives(python_project, tuning):
    project, pick = python_project, random.Random(7).choice
    groups = ["g1", "G1", "red", "Red", "nowhere"]
    people = [
        {"id": f"u{pick([number] * 9 + [3])}", "name": "Ann", "mail": pick(["", f"{number}@x"])}
        | {"desk": pick(["", "7"]), "own": pick([[], ["nowhere"]]), "team": pick([*groups[:4], ""])}
        | {"job": pick(["cook", "", "maid"]), "club": pick(groups[:2] + groups[4:])}
        for number in range(60)
    ]
    links = [{"member_id": f"U{pick(range(61))}", "group_id": pick(groups)} for _ in range(90)]
    project.write_rows("people.jsonl", people)
    project.write_rows("members.jsonl", links)
    compact = project.payload(GENERATED, *tuning)
    bad = [row["location"] for row in project.rows("bad.jsonl")]
    project.write("onlooker.py", "def run(provider, **_): pass")
    assert project.payload(GENERATED + "logic_modules: [onlooker]") == compact
    assert [row["location"] for row in project.rows("bad.jsonl")] == bad != []


def test_a_link_to_nobody_is_a_bad_row(project):
    project.write("members.csv", "member_id,group_id\nu1,g1\nghost,g1\n")
    error = project.run(LINKED, "--no-push", status=1).stderr
    assert all(part in error for part in ("members.csv:3", "member_id", "ghost"))
    project.payload(LINKED + "sinks: {bad: {input: members.rejects, path: bad.jsonl}}")
    assert [bad["location"] for bad in project.rows("bad.jsonl")] == ["members.csv:3"]


@pytest.mark.parametrize("tls", [False, True])
def test_pushes_what_it_prints_and_reuses_the_provider(project, services, tls):
    veza = services(tls=tls)
    project.run(APP, env=veza.env)
    project.run(APP, "--priority-push", env=veza.env)
    assert veza.payloads() == [project.payload(APP)] * 2
    assert [push["priority_push"] for push in veza.stats()["pushes"]] == [False, True]
    assert len(veza.stats()["providers"]) == 1


def test_an_unknown_certificate_is_refused(project, services):
    veza = services(tls=True)
    env = {name: value for name, value in veza.env.items() if name.startswith("VEZA")}
    assert "certificate" in project.run(APP, env=env, status=1).stderr
    assert not veza.payloads()


def test_a_closed_stdout_does_not_cost_the_push(project, services):
    veza = services()
    project.write("pipeline.yaml", APP)
    with project.start("run", "pipeline.yaml", "--print-json", env=veza.env, stdout=PIPE) as run:
        run.stdout.close()
    assert (run.returncode, len(veza.payloads())) == (0, 1)


def test_a_dry_run_changes_nothing(project, services):
    veza = services()
    project.run(APP, "--dry-run", env=veza.env)
    assert not veza.stats()["providers"] and not veza.payloads()


@pytest.mark.parametrize("hooks", ["", "common_hooks: [sqlite_streaming_push]"])
def test_a_refused_push_fails_and_a_busy_veza_is_retried(project, services, hooks):
    refusing, busy = services("--push-fault", 400, 1), services("--push-fault", 503, 1)
    assert "400" in project.run(APP + hooks, env=refusing.env, status=1).stderr
    project.run(APP + hooks, env=busy.env)
    assert (len(refusing.payloads()), len(busy.payloads())) == (0, 1)


def test_a_streamed_push_comes_in_parts_and_keeps_its_priority(project, services):
    veza = services()
    hooks = "common_hooks: [{name: sqlite_streaming_push, options: {part_size: 100}}]"
    project.run(APP + hooks, "--priority-push", env=veza.env)
    [push] = veza.stats()["pushes"]
    assert push["parts"] > 1 and push["priority_push"]
    assert veza.payloads() == [project.payload(APP)]


def test_an_empty_or_shrunken_snapshot_is_held_back(project, services):
    veza, guarded = services(), APP + "max_shrink: 20%\nbaseline: last.json"
    project.run(guarded, env=veza.env)
    project.write("users.csv", "unique_id,name\nu1,Ann\n")
    assert "max_shrink" in project.run(guarded, env=veza.env, status=1).stderr
    project.write("users.csv", "unique_id,name\n")
    assert "allow_empty" in project.run(APP, env=veza.env, status=1).stderr
    assert len(veza.payloads()) == 1
    project.run(APP + "allow_empty: true", env=veza.env)
    assert len(veza.payloads()) == 2


def test_save_json_names_the_file_after_the_data_source(project):
    project.run(APP, "--no-push", "--save-json")
    [saved] = project.folder.glob("Wiki Datasource-*.json")
    assert json.loads(saved.read_text()) == project.payload(APP)


@pytest.mark.parametrize(
    "content",
    [
        "unique_id;name\r\nu1;Ann\r\nu2;Bo\r\n".encode("utf-8-sig"),
        "unique_id\tname\r\nu1\tAnn\r\nu2\tBo\r\n".encode("utf-16"),
        b"Unique_ID, Name \nu1,Ann\n\n,\nu2,Bo\n\n",
        b"Users as of March\n\nunique_id,name\nu1,Ann\nu2,Bo",
    ],
    ids=["semicolons", "utf16", "case_and_blanks", "title"],
)
def test_a_file_as_people_save_it_gives_the_clean_payload(project, content):
    clean = project.payload(APP)
    project.write("users.csv", content)
    assert project.payload(APP) == clean


def test_oaa_runners_command_line_changes_by_one_word(project):
    expected = project.payload(APP)
    flags = ["--config_file=pipeline.yaml", "--no_push=True", "--print_json", "true"]
    assert json.loads(project.command("app", *flags, "run").stdout) == expected
    listed = project.command("app", "list_datasources", flags[0]).stdout
    assert json.loads(listed) == ["Wiki Datasource"]
    assert "ok" in project.command("validate_config", "pipeline.yaml").stdout
    assert "headrace schema" in project.command("list_transforms", status=2).stderr
    assert "no equivalent" in project.command("delete_provider", status=2).stderr
    project.command("app", "run", flags[0], "--no_pusj", status=2)


def test_make_number_keeps_a_plain_or_scientific_number(project):
    project.write("in.csv", 'n\n-5\n"$1,200.50"\n1.2345E+03\n12E45\n')
    project.run("""
        sources: {rows: {path: in.csv, field_mapping: {n: {transforms: [make_number]}}}}
        sinks: {out: {input: rows, path: out.jsonl}}
    """)
    assert [row["n"] for row in project.rows()] == [-5, 1200.5, 1234.5, 1245]
