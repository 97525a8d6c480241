"""Paged APIs end in the complete snapshot, or in a failure that pushes nothing."""

import json
from pathlib import Path

import pytest

CASE = Path(__file__).parent / "cases" / "servicenow"
SECRETS = ["client-secret", "bt-key", "veza-key"]


def variables(fake):
    env = {name: value for name, value in fake.env.items() if name != "VEZA_API_KEY"}
    return env | {
        "SN_BASE_URL": fake.url,
        "SN_CLIENT_ID": "client-id",
        "SN_CLIENT_SECRET": "client-secret",
        "BT_BASE_URL": f"{fake.url}/BeyondTrust/api/public/v3",
        "BT_API_USER": "bt-user",
        "BT_API_KEY": "bt-key",
        "BT_SYSTEM_ID": "1",
        "BT_ACCOUNT_ID": "2",
    }


def sync(project, fake, *flags, option="retries: 2", without="", env=None, status=0):
    config = (CASE / "config.yaml").read_text().replace(without, "")
    config = config.replace("max_workers: 4", f"max_workers: 4\n          {option}")
    return project.run(config, *flags, env=variables(fake) | (env or {}), status=status)


def users(fake):
    [payload] = fake.payloads()
    return payload["applications"][0]["local_users"]


def test_servicenow_over_https(project, services):
    fake = services(tls=True)
    sync(project, fake)
    assert fake.payloads() == [json.loads((CASE / "expected.json").read_text())]
    assert not any(value for name, value in fake.stats().items() if name.startswith("open_"))


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("--max-page 20", 230),
        ("--max-page 20 --no-count", 230),
        ("--max-page 20 --no-count --no-link", 230),
        ("--hide 60:61 --no-count", 229),
        ("--hide 50:100", 180),
        ("--no-count", 230),
        ("--fault error:once=100", 230),
        ("--fault error:once=0 --no-count", 230),
        ("--fault drop:once=100", 230),
        ("--fault cut:once=100", 230),
        ("--fault cancel:once=100", 230),
        ("--fault 429:every=3", 230),
        ("--fault 500:every=3", 230),
        ("--client-auth basic", 230),
        ("--bare-secret", 230),
        ("--push-fault 503 1", 230),
    ],
)
def test_gets_every_user_despite(project, services, flags, count):
    fake = services(*flags.split())
    sync(project, fake, option="retries: 5")
    assert len({user["id"] for user in users(fake)}) == count


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--fault 500:at=100", ["500", "sys_user", "100"]),
        ("--fault 429:at=100", ["429", "sys_user", "100"]),
        ("--fault cancel:at=100", ["cancelled", "100"]),
        ("--fault html:every=1", ["JSON"]),
        ("--users 0 --members 0", ["allow_empty"]),
        ("--push-fault 400 1", ["400"]),
    ],
)
def test_pushes_nothing_and_says_why(project, services, flags, named):
    fake = services(*flags.split())
    error = sync(project, fake, status=1).stderr
    assert all(part in error for part in named), error
    assert not fake.payloads()


def test_overlapping_pages_are_reported_and_with_id_field_fail(project, services):
    fake, unordered = services("--unstable-order"), "sysparm_query: ORDERBYsys_id"
    sync(project, fake, option="id_field: sys_id", without=unordered, status=1)
    assert not fake.payloads()
    assert "repeat" in sync(project, fake, without=unordered).stderr


def test_a_count_that_differs_warns_and_with_require_total_fails(project, services):
    fake = services("--hide", "50:100")
    sync(project, fake, option="require_total: true", status=1)
    assert not fake.payloads()
    warning = sync(project, fake).stderr
    assert "180" in warning and "230" in warning


def test_required_variables_are_all_named_before_any_request(project, services):
    fake = services()
    error = sync(project, fake, env={"SN_CLIENT_ID": "", "SN_CLIENT_SECRET": ""}, status=2).stderr
    assert "SN_CLIENT_ID" in error and "SN_CLIENT_SECRET" in error
    assert not any(fake.stats()["requests"].get(route) for route in ("table", "token"))


@pytest.mark.parametrize(
    ("flags", "most"),
    [("--users 1000 --token-uses 8 --latency-ms 30", 4), ("--token-ttl 60", 1)],
)
def test_workers_share_their_tokens(project, services, flags, most):
    fake = services(*flags.split())
    sync(project, fake, option="timeout: [5, 30]")
    assert fake.stats()["token_grants"] <= most


def test_a_dry_run_creates_no_provider(project, services):
    fake = services()
    sync(project, fake, "--dry-run")
    assert not fake.stats()["providers"]


@pytest.mark.parametrize("fault", ["", "--fault 500:at=100", "--push-fault 400 2"])
def test_no_secret_is_shown(project, services, fault):
    fake = services(*fault.split())
    for flags in (["-vv"], ["-vv", "--log-format", "json", "--profile"]):
        done = sync(project, fake, *flags, "--report", "report.json", status=int(bool(fault)))
        shown = done.stdout + done.stderr + (project / "report.json").read_text()
        assert not [secret for secret in SECRETS if secret in shown]


def to_file(fake, options, auth="{type: bearer, token: static-token}"):
    return f"""
    sources:
      users:
        params: {{table: sys_user}}
        common_hooks:
          - name: concurrent_fetch
            options: {{base_url: "{fake.url}", page_size: 40, auth: {auth}, {options}}}
    sinks: {{out: {{input: users, path: out.jsonl}}}}
    """


@pytest.mark.parametrize("cap", [1000, 25])
@pytest.mark.parametrize(
    "options",
    [
        'path: "/api/offset/{table}", results_path: result, count_path: total, max_workers: 3',
        'path: "/api/pages/{table}", pagination: page, results_path: result, count_path: total',
        'path: "/api/cursor/{table}", pagination: cursor, results_path: result',
        'path: "/api/link/{table}", pagination: link, rate_limit: 200',
    ],
    ids=["offset", "page", "cursor", "link"],
)
def test_every_kind_of_paging_keeps_the_order(project, services, options, cap):
    project.run(to_file(services("--max-page", cap), options))
    assert [row["user_name"] for row in project.rows()] == [f"user{n}" for n in range(230)]


def test_a_connection_without_auth_gets_no_other_connections_token(project, services):
    fake = services()
    options = f'base_url: "{fake.url}", path: /api/offset/sys_user, results_path: result'
    login = "username: api-user, password: api-password"
    pipeline = f"""
    connections:
      signed:
        common_hooks:
          - name: concurrent_fetch
            options: {{{options}, auth: {{type: basic, {login}}}}}
      open:
        common_hooks: [{{name: concurrent_fetch, options: {{{options}}}}}]
    sources: {{first: {{connection: signed}}, second: {{connection: open}}}}
    sinks: {{out: {{input: [first, second], path: out.jsonl}}}}
    """
    assert "401" in project.run(pipeline, status=1).stderr
    assert not (project / "out.jsonl").exists()
