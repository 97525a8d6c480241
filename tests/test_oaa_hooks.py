"""An integration's Python: each event, each kind of extension, and their mistakes."""

import json
import sqlite3
import textwrap
import zipfile
from contextlib import closing

import pytest

CONFIG = """
app: {name: Wiki, application_type: Wiki}
module_directory: modules
logic_modules: [logic]
sources:
  users:
    destination: LocalUser
    source_type: csv
    csv_filepath: users.csv
    field_mapping: {id: unique_id, name: name, mail: email, team: {custom_type: STRING}}
"""
GROUPS = "  groups: {destination: LocalGroup, source_type: csv, csv_filepath: groups.csv}\n"
FETCHED = """
app: {name: Wiki, application_type: Wiki}
module_directory: modules
logic_modules: [logic]
connections:
  api: {connection_type: custom, custom_module: logic, params: {token: "${TOKEN:-none}"}}
sources:
  users:
    destination: LocalUser
    source_type: custom
    connection: api
    field_mapping: {id: unique_id, name: name}
"""
IMPORTS = """
import datetime, os, petl
from oaa.hooks import hook, record_transform, OAAHookEvent as On
from oaa.hooks.common_hooks import common_hook
"""


@pytest.fixture
def wiki(python_project):
    python_project.write("users.csv", "id,name,mail,team,boss\nu1,Ann,a@x,ops,\nu2,Bo,b@x,dev,u1\n")
    python_project.write("groups.csv", "unique_id,name\ng1,ops\n")
    python_project.logic = lambda code: python_project.write(
        "modules/logic.py", IMPORTS + textwrap.dedent(code)
    )
    return python_project


def users(payload, key="id"):
    return [user.get(key) for user in payload["applications"][0]["local_users"]]


def test_streams_are_filtered_checked_and_wired(wiki):
    wiki.logic("""
        @hook(event=On.PRE_TRANSFORM, target="users")
        def keep_ops(source=None, **kwargs):
            source._stream = petl.select(source.stream, lambda row: row.get("team") == "ops")

        @hook(event=On.POST_TRANSFORM, target="users")
        def mapped(source=None, **kwargs):
            assert {"unique_id", "email", "mail"} <= set(source.stream.header())

        @hook(event=On.PRE_CREATE_OAA)
        def count(sources=None, **kwargs):
            print("counts", len(sources["users"].records), len(sources["groups"].records))
            os.system("echo from a child")

        @hook(event=On.PRE_PUSH_OAA)
        def wire(provider=None, **kwargs):
            for user in provider.local_users.values():
                for group in provider.local_groups.values():
                    if group.name == user.properties.get("team"):
                        user.add_group(group.unique_id)
                user.created_at = datetime.datetime(2024, 1, 2, 3, 4, 5)
    """)
    done = wiki.run(CONFIG + GROUPS, "--no-push", "--print-json")
    payload = json.loads(done.stdout)
    assert (users(payload), users(payload, "groups")) == (["u1"], [["g1"]])
    assert users(payload, "created_at") == ["2024-01-02T03:04:05Z"]
    assert "counts 1 1" in done.stderr and "from a child" in done.stderr


def test_record_hooks_see_the_row_and_the_entity(wiki):
    wiki.logic("""
        @hook(event=On.RECORD_TRANSFORM_STREAM)
        def shout(record, **kwargs):
            record["name"] = record["name"].upper()

        @hook(event=On.RECORD_TRANSFORM)
        def link(record=None, source=None, provider=None, **kwargs):
            record.custom_team = source.records.get("team", "Unknown")
            if boss := provider.local_users.get(record.get("boss")):
                record.email = f"{record.custom_team}+{boss.email}"
            return record
    """)
    payload = wiki.payload(CONFIG)
    assert (users(payload, "name"), users(payload, "email")) == (["ANN", "BO"], ["a@x", "dev+a@x"])


def test_a_fetch_runs_once_after_its_hooks_and_keeps_python_values(wiki):
    wiki.logic("""
        CALLS = []
        ODD = [(1, 2), {"a": datetime.date(2024, 1, 2)}, object(), 2**70, 1.0, True, b"x"]

        @hook(event=On.PRE_RUN)
        def supply(**kwargs):
            os.environ["TOKEN"] = "late"

        @hook(event=On.PRE_FETCH, target_connection="api")
        def sign(connection=None, **kwargs):
            connection.auth = {"token": connection.params["token"]}

        @hook(event=On.PRE_FETCH, target_connection="api", target="other")
        def elsewhere(**kwargs):
            raise AssertionError

        def fetch(connection=None, source=None):
            CALLS.append(connection.name)
            name = connection.auth["token"]
            return [{"id": n + 1, "name": name, "odd": odd} for n, odd in enumerate(ODD)]

        def run(provider, sources, config):
            cells = [row.odd for row in sources["users"].records]
            assert cells == ODD and list(map(type, cells)) == list(map(type, ODD)), cells
            assert CALLS == ["api"] and list(provider.local_users)[0] == 1
            provider.local_users[1].name = "first"
    """)
    assert users(wiki.payload(FETCHED), "name")[:2] == ["first", "late"]


def test_pages_are_fetched_side_by_side_and_kept_in_order(wiki):
    wiki.logic("""
        from oaa.modules.concurrent_fetch import concurrent_paginate
        from oaa.modules.lazy_dicts import lazy_dict_table

        def page(offset, page_size):
            return [{"id": f"u{n}", "name": "x"} for n in range(95)[offset:][:page_size]]

        def fetch(connection=None, source=None, **kwargs):
            return lazy_dict_table(concurrent_paginate(page, 95, 10, 4, first_page=page(0, 10)))
    """)
    assert users(wiki.payload(FETCHED)) == [f"u{n}" for n in range(95)]


def test_common_hooks_in_all_three_phases(wiki):
    wiki.logic("""
        @common_hook(name="rows", phase="fetch")
        def rows(connection=None, source=None, options=None):
            return petl.wrap([("id", "name"), *((n, n) for n in options["ids"])])

        @common_hook(event=On.PRE_TRANSFORM)
        def newest(source=None, options=None, **kwargs):
            source.stream = source.stream.tail(options["count"])

        @common_hook(phase="push")
        def tell(runner=None, provider=None, datasource_name=None, options=None):
            return datasource_name, {"users": list(provider.local_users), "offline": runner.no_push}

        @hook(event=On.POST_PUSH_OAA)
        def after(datasource_id, response):
            print(datasource_id, response)
    """)
    hooks = """
        common_hooks:
          - {name: rows, options: {ids: [a, b, c, d]}}
          - {name: filter_stream_by_field, options: {field: id, value: d, action: drop}}
          - {name: newest, options: {count: 2}}
          - tell
    """
    printed = wiki.run(FETCHED + textwrap.dedent(hooks), "--no-push").stdout
    assert printed == "Wiki Datasource {'users': ['b', 'c'], 'offline': True}\n"


def test_post_push_gets_vezas_answer_but_never_a_refusal(wiki, services):
    wiki.logic("""
        @hook(event=On.POST_PUSH_OAA)
        def after(provider=None, **kwargs):
            assert kwargs["veza_response"] is kwargs["response"] is not None
            print("pushed", len(provider.local_users), bool(kwargs["datasource_id"]))
    """)
    veza = services("--push-fault", 400, 1)
    assert wiki.run(CONFIG, env=veza.env, status=1).stdout == ""
    assert wiki.run(CONFIG, env=veza.env).stdout == "pushed 2 True\n"
    assert users(*veza.payloads()) == ["u1", "u2"]


def test_false_leaves_out_one_source_only(wiki):
    wiki.logic('hook(event=On.PRE_CREATE_OAA, target="users")(lambda **_: False)')
    [app] = wiki.payload(CONFIG + GROUPS)["applications"]
    assert (len(app["local_users"]), len(app["local_groups"])) == (0, 1)


def test_sql_runs_in_the_sources_session_before_its_query(wiki):
    with closing(sqlite3.connect(wiki / "hr.db")) as database, database:
        database.execute("create table people as select 'u9' as id")
    wiki.logic("""
        @hook(event=On.POST_DB_CONNECT)
        def prepare(connection=None, **kwargs):
            connection.execute("create temp view staff as select id unique_id, id name from people")
    """)
    sql = "  staff: {destination: LocalUser, url: 'sqlite:hr.db', query: select * from staff}"
    assert users(wiki.payload(CONFIG + sql)) == ["u1", "u2", "u9"]


@pytest.mark.parametrize(
    ("code", "key", "named"),
    [
        (
            'hook(event="PRE_TRANSFORM")(lambda **_: 1 / 0)',
            "",
            ["PRE_TRANSFORM", "users", "logic.py"],
        ),
        ('hook(event="PRE_PUSH_OAA")(lambda **_: exit(0))', "", ["PRE_PUSH_OAA"]),
        (
            "@record_transform\ndef fix(row, **_): return row | {'extra': 1}",
            "    record_transforms: [fix]",
            ["fix", "row 1", "add_field"],
        ),
        ("@record_transform\ndef fix(row, **_): pass", "    record_transforms: [fix]", ["return"]),
        (
            "def run(provider, **_): provider.local_users['u2'].email = {1}",
            "",
            ["u2", "email", "set"],
        ),
    ],
)
def test_a_failure_says_where_and_pushes_nothing(wiki, services, code, key, named):
    wiki.logic(code)
    veza = services()
    error = wiki.run(CONFIG + key, env=veza.env, status=1).stderr
    assert all(part in error for part in named), error
    assert not veza.payloads()


def test_reordered_keys_stay_in_their_columns(wiki):
    wiki.logic("@record_transform\ndef flip(row, **_): return dict(reversed(row.items()))")
    assert users(wiki.payload(CONFIG + "    record_transforms: [flip]")) == ["u1", "u2"]


def test_misnamed_parameters_and_targets_are_reported(wiki):
    wiki.logic("""
        @hook(event=On.PRE_PUSH_OAA)
        def wire(app=None, **kwargs): ...

        @hook(event=On.PRE_TRANSFORM, target="usres")
        def trim(table=None, **kwargs): ...
    """)
    warnings = wiki.run(CONFIG, "--no-push").stderr
    assert all(part in warnings for part in ("name it `provider`", "name it `source`", "usres"))


def test_modules_and_transforms_that_cannot_be_found(wiki):
    wiki.logic("")
    wiki.write("modules/calendar.py", "")
    for config, named in [
        (CONFIG.replace("[logic]", "[lgoic]"), "lgoic"),
        (CONFIG.replace("[logic]", "[calendar]"), "rename"),
        (CONFIG + "    record_transforms: [nope]", "nope"),
    ]:
        assert named in wiki.run(config, "--no-push", status=2).stderr


def test_the_plain_binary_says_how_to_get_python(project):
    assert "wheel" in project.run(CONFIG, "--no-push", status=2).stderr


def test_lifecycle_commands_answer_once_in_json(wiki):
    wiki.write("config.yaml", CONFIG)
    wiki.logic("""
        @hook(event=On.LCM_CREATE_USER)
        def create(user=None, provider=None, **kwargs):
            print("noise")
            return user["name"]

        hook(event=On.LCM_WRITE_BACK_EMAIL)(lambda email, **_: email == "a@x")
        hook(event=On.LCM_GET_METADATA)(lambda **_: {"old": 1})
        hook(event=On.LCM_GET_METADATA)(lambda **_: {"new": 2})
    """)

    def ask(command, request, status=0):
        line = ["app", "--config_file", "config.yaml", command]
        return json.loads(wiki.command(*line, stdin=json.dumps(request), status=status).stdout)

    assert ask("lcm_create_user", {"user": {"name": "Cy"}}) == {"success": True, "results": ["Cy"]}
    assert ask("lcm_create_user", {"user": {}}, 1) == {"success": False, "error": "'name'"}
    assert ask("lcm_modify_user", {"user": {}}, 1)["success"] is False
    assert ask("lcm_write_back_email", {"entity_id": "u1", "email": "a@x"}) == {"success": True}
    assert ask("lcm_get_metadata", None) == {"new": 2}


def test_preflight_lists_problems_that_a_run_ignores(wiki):
    wiki.logic("""
        from oaa.hooks.preflight_checks import preflight

        @preflight
        def licensed(runner, config=None, **kwargs):
            return [f"{config.app.name} has no licence"]
    """)
    wiki.run(CONFIG, "--no-push")
    done = wiki.command("app", "preflight", "--config_file=pipeline.yaml", status=2)
    assert "Wiki has no licence" in done.stderr


def test_a_bundle_leaves_secrets_out(wiki):
    wiki.write("config.yaml", CONFIG)
    wiki.write(".env", "KEY=secret")
    wiki.logic("")
    wiki.command("bundle", "--zip", "--output", "wiki.zip")
    with zipfile.ZipFile(wiki / "wiki.zip") as bundle:
        assert bundle.namelist() == ["config.yaml", "groups.csv", "modules/logic.py", "users.csv"]


def test_two_runs_in_one_process_each_register_their_hooks(wiki):
    wiki.write("config.yaml", CONFIG)
    wiki.logic('hook(event=On.PRE_PUSH_OAA)(lambda **_: print("once"))')
    done = wiki.script("""
        import headrace
        for _ in range(2):
            headrace.run("config.yaml", no_push=True)
    """)
    assert done.stdout == "once\nonce\n"
