"""`headrace diff` on payloads of every kind."""

import copy
import json
import random

import pytest


def application():
    return {
        "custom_property_definition": {
            "applications": [{"application_type": "crm", "local_user_properties": {"n": "NUMBER"}}]
        },
        "applications": [
            {
                "name": "CRM",
                "application_type": "crm",
                "description": None,
                "local_users": [
                    {"id": "u1", "name": "Ann", "groups": ["g1"], "custom_properties": {"n": 1}},
                    {"id": "u2", "name": "Bob", "groups": ["g1", "g2"], "is_active": True},
                ],
                "local_groups": [{"id": "g1", "name": "Sales"}, {"id": "g2", "name": "Ops"}],
                "local_roles": [{"id": "r1", "name": "Admin", "permissions": ["read", "write"]}],
                "resources": [
                    {"id": "db", "name": "db", "sub_resources": [{"id": "t", "name": "t"}]},
                    {"id": "lake", "name": "lake", "sub_resources": [{"id": "t", "name": "t"}]},
                ],
            }
        ],
        "permissions": [
            {"name": "read", "permission_type": ["DataRead", "MetadataRead"]},
            {"name": "write", "permission_type": ["DataWrite"]},
        ],
        "identity_to_permissions": [
            {
                "identity": "u1",
                "identity_type": "local_user",
                "role_assignments": [
                    {"application": "CRM", "role": "r1", "apply_to_application": True}
                ],
                "application_permissions": [
                    {"application": "CRM", "permission": "read", "resources": ["db", "lake"]}
                ],
            }
        ],
    }


def idp():
    return {
        "name": "Login",
        "users": [
            {"identity": "a", "name": "a", "groups": [{"identity": "g"}]},
            {"identity": "b", "name": "b", "email": "b@example.com"},
        ],
        "groups": [{"identity": "g", "name": "G"}],
    }


def hris():
    return {
        "system": {"id": "HR", "url": "https://hr.example"},
        "employees": [
            {"id": "1", "name": "Ann", "groups": [{"id": "d"}], "managers": [{"id": "2"}]},
            {"id": "2", "name": "Bob", "department": {"id": "d"}},
        ],
        "groups": [{"id": "d", "name": "D"}],
    }


def enrichment():
    return {
        "enriched_entity_property_definitions": [
            {"entity_type": "Role", "enriched_properties": {"owner": "STRING"}}
        ],
        "enriched_entities": [
            {"type": "Role", "id": "x", "data_source_id": "one", "properties": {"owner": "Ann"}},
            {"type": "Role", "id": "x", "data_source_id": "two", "properties": {"owner": "Bob"}},
        ],
    }


KINDS = [application, idp, hris, enrichment]


def diff(project, old, new, *flags, status=1):
    project.write("old.json", json.dumps(old).encode())
    project.write("new.json", json.dumps(new, indent=1).encode())
    printed = project.command("diff", "old.json", "new.json", *flags, status=status).stdout
    return json.loads(printed) if flags else printed


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        return [shuffled(item, rng) for item in rng.sample(value, len(value))]
    return value


def leaves(value):
    """Each container of a scalar, with the scalar's key."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item) if isinstance(item, dict | list) else [(value, key)]


@pytest.mark.parametrize("make", KINDS)
def test_order_and_layout_do_not_count(project, make):
    for seed in range(3):
        new = shuffled(make(), random.Random(seed))
        assert diff(project, make(), new, status=0) == "The payloads are equal.\n"


@pytest.mark.parametrize("make", KINDS)
def test_every_single_value_counts(project, make):
    new = make()
    for container, key in list(leaves(new)):
        value = container[key]
        container[key] = not value if isinstance(value, bool) else f"{value}x"
        assert not diff(project, make(), new, "--json")["equal"]
        container[key] = value


def test_entities_and_access_are_listed_for_people(project):
    new = application()
    app = new["applications"][0]
    app["local_users"][0] |= {"groups": ["g2"], "custom_properties": {"n": 2}, "email": "a@b.co"}
    app["local_users"][1] = {"id": "u3", "name": "Cy\n", "groups": ["g1"]}
    app["local_roles"][0]["permissions"].pop()
    app["resources"][1]["sub_resources"] = []
    new["identity_to_permissions"][0]["application_permissions"][0]["resources"] = ["db"]
    new["custom_property_definition"]["applications"][0]["local_user_properties"]["m"] = "STRING"
    assert diff(project, application(), new).splitlines() == [
        "Added",
        "  + local_user u3 (Cy\\n)",
        "",
        "Removed",
        "  - local_user u2 (Bob)",
        "  - resource t in lake",
        "",
        "Changed",
        "  ~ local_user u1 (Ann)",
        "      custom_properties.n: 1 -> 2",
        '      email: nothing -> "a@b.co"',
        "  ~ payload",
        "      custom_property_definition.applications.crm.local_user_properties.m:"
        ' nothing -> "STRING"',
        "",
        "Access gained",
        "  + local_user u1 (Ann): group g2",
        "  + local_user u3 (Cy\\n): group g1",
        "",
        "Access lost",
        "  - local_role r1 (Admin): permission write",
        "  - local_user u1: permission read on lake in CRM",
        "  - local_user u1 (Ann): group g1",
        "  - local_user u2 (Bob): group g1",
        "  - local_user u2 (Bob): group g2",
        "",
        "1 added, 2 removed, 2 changed, 2 access gained, 5 access lost",
    ]


def test_json_holds_the_same_for_tools(project):
    new = idp()
    new["users"][1] |= {"email": "", "groups": [{"identity": "g"}]}
    new["groups"].append({"identity": "h", "name": "H"})
    assert diff(project, idp(), new, "--json") == {
        "version": 1,
        "equal": False,
        "added": [{"type": "group", "id": "h", "name": "H"}],
        "removed": [],
        "changed": [
            {
                "type": "user",
                "id": "b",
                "fields": [{"field": "email", "old": "b@example.com", "new": ""}],
            }
        ],
        "access_gained": [{"type": "user", "id": "b", "access": "group", "target": "g"}],
        "access_lost": [],
    }


def test_other_ways_to_say_the_same_are_equal(project):
    new = application()
    app = new["applications"][0]
    del app["description"]
    app["tags"] = []
    app["local_users"][0]["custom_properties"]["n"] = 1.0
    whole = new["identity_to_permissions"][0]
    split = copy.deepcopy(whole)
    whole["application_permissions"][0]["resources"] = ["lake"]
    split["application_permissions"][0]["resources"] = ["db"]
    new["identity_to_permissions"].append(split)
    assert diff(project, application(), new, "--json", status=0)["equal"]


def test_an_id_in_another_case_is_the_same_entity(project):
    new = hris()
    new["groups"][0]["id"] = "D"
    found = diff(project, hris(), new, "--json")
    assert (found["added"], found["removed"]) == ([], [])
    assert found["changed"][0]["fields"] == [{"field": "id", "old": "d", "new": "D"}]


def test_a_repeated_id_is_not_hidden_by_its_twin(project):
    old, new = hris(), hris()
    new["groups"].insert(0, {"id": "d", "name": "Other"})
    assert diff(project, old, new, "--json")["added"] == [
        {"type": "group", "id": "d", "name": "Other"}
    ]
    assert diff(project, new, new | {"groups": new["groups"][::-1]}, "--json", status=0)["equal"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_powershell_saved_is_read(project, encoding):
    project.write("a.json", json.dumps(idp()).encode())
    project.write("b.json", json.dumps(idp()).encode(encoding))
    assert "equal" in project.command("diff", "a.json", "b.json").stdout


@pytest.mark.parametrize(
    "content, reason",
    [
        (None, "No such file"),
        (b"", "not a JSON object"),
        (b'{"users": [', "line 1"),
        (b"[]", "not a JSON object"),
        (b'{"rows": []}', "not an OAA payload"),
        (b'{"users": 5}', "`users`: it is not a list"),
        (b'{"users": [5]}', "not an object"),
        (b'{"users": ["\xff"]}', "not UTF-8"),
        (
            b'{"applications":[{"resources":[%s%s]}]}' % (b'{"sub_resources":[' * 999, b"]}" * 999),
            "nest more than",
        ),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_exits_2(project, content, reason):
    project.write("good.json", json.dumps(idp()).encode())
    if content is not None:
        project.write("bad.json", content)
    done = project.command("diff", "good.json", "bad.json", status=2)
    assert "bad.json" in done.stderr and reason in done.stderr
    assert done.stdout == ""
