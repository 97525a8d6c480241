"""What Veza checks in a payload before it accepts a push."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .messages import Json

Violations = Iterator[tuple[str, str]]

RFC3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")
PROPERTY_TYPES: dict[str, Callable[[Any], bool]] = {
    "STRING": lambda v: isinstance(v, str) and len(v) <= 4096,
    "NUMBER": lambda v: type(v) in (int, float),
    "BOOLEAN": lambda v: isinstance(v, bool),
    "TIMESTAMP": lambda v: isinstance(v, str) and bool(RFC3339.fullmatch(v)),
    "STRING_LIST": lambda v: isinstance(v, list) and all(isinstance(s, str) for s in v),
}


def key(item: Any) -> str:
    """What an entity is known by, or what a reference names; case is ignored, as in oaaclient."""
    if isinstance(item, dict):
        item = item.get("id") or item.get("identity") or item.get("name") or ""
    return str(item).lower()


def check_entities(where: str, entities: list[Json], defined: Json | None) -> Violations:
    for name, times in Counter(map(key, entities)).items():
        if times > 1 or not name:
            yield f"{where}.id", f"Duplicate or empty id ({name})"
    types = {name.lower(): kind for name, kind in (defined or {}).items()}
    for entity in entities:
        for name, value in (entity.get("custom_properties") or {}).items():
            if (kind := types.get(name.lower())) is None:
                yield (
                    f"{where}.custom_properties",
                    f"Property {name} is not defined ({key(entity)})",
                )
            elif value is not None and not PROPERTY_TYPES[kind](value):
                yield (
                    f"{where}.custom_properties",
                    f"Property {name} is not a valid {kind} ({key(entity)})",
                )


def check_references(
    where: str, entities: list[Json], member: str, targets: list[Json]
) -> Violations:
    known = set(map(key, targets))
    for entity in entities:
        value = entity.get(member) or []
        for reference in value if isinstance(value, list) else [value]:
            if key(reference) not in known:
                yield (
                    f"{where}.{member}",
                    f"{key(reference)} not found (referenced by {key(entity)})",
                )


def check_payload(payload: Json) -> Violations:
    """Duplicate ids, undefined or mistyped properties and dangling references."""
    definitions = payload.get("custom_property_definition") or {}
    for kind in ("user", "group", "employee"):
        entities = payload.get(f"{kind}s") or []
        yield from check_entities(f"{kind}s", entities, definitions.get(f"{kind}_properties"))
        yield from check_references(f"{kind}s", entities, "groups", payload.get("groups") or [])
    permissions = payload.get("permissions") or []
    for app in payload.get("applications") or []:
        defined: Json = next(
            (
                d
                for d in definitions.get("applications") or []
                if d.get("application_type") == app.get("application_type")
            ),
            {},
        )
        local = {
            kind: app.get(f"{kind}s") or [] for kind in ("local_user", "local_group", "local_role")
        }
        yield from check_entities("applications", [app], defined.get("application_properties"))
        yield from check_entities("permissions", permissions, None)
        for kind, entities in local.items():
            yield from check_entities(f"{kind}s", entities, defined.get(f"{kind}_properties"))
            yield from check_references(f"{kind}s", entities, "groups", local["local_group"])
        yield from check_references(
            "local_roles", local["local_role"], "roles", local["local_role"]
        )
        yield from check_references("local_roles", local["local_role"], "permissions", permissions)
        by_type = {d["resource_type"]: d["properties"] for d in defined.get("resources") or []}
        levels = [app.get("resources") or []]
        for siblings in levels:  # grows while it is walked
            levels += [r["sub_resources"] for r in siblings if r.get("sub_resources")]
            for kind in sorted({r.get("resource_type", "") for r in siblings}):
                same = [r for r in siblings if r.get("resource_type", "") == kind]
                yield from check_entities("resources", same, by_type.get(kind))
        where, grants = "identity_to_permissions", payload.get("identity_to_permissions") or []
        for kind in ("local_user", "local_group"):
            holders = [g for g in grants if g.get("identity_type") == kind]
            yield from check_references(where, holders, "identity", local[kind])
        for section, member, targets in (
            ("role_assignments", "role", local["local_role"]),
            ("application_permissions", "permission", permissions),
        ):
            uses = [
                {**use, "id": key(g)}
                for g in grants
                for use in g.get(section) or []
                if use.get("application") == app.get("name")
            ]
            yield from check_references(f"{where}.{section}", uses, member, targets)
