"""Writes a provider's payload in pieces, so that its people never exist twice in memory."""

import copy
import datetime
import decimal
import json
import uuid
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from headrace._native import PipelineError

#: The provider's largest table, and its key in the payload.
_PEOPLE = {
    "local_users": "local_users",
    "users": "users",
    "employees": "employees",
    "_enriched_entities": "enriched_entities",
}


def _plain(value: object) -> object:
    if isinstance(value, datetime.datetime):
        return value.isoformat().replace("+00:00", "Z") + ("" if value.tzinfo else "Z")
    if isinstance(value, datetime.date):
        return f"{value.isoformat()}T00:00:00Z"
    if isinstance(value, decimal.Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    raise TypeError(type(value).__name__)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


def _json(value: Any, owner: str = "the payload", field: str = "") -> str:
    try:
        return _encode(value)
    except (TypeError, ValueError) as error:
        if isinstance(value, dict):
            name = value.get("id") or value.get("identity") or value.get("name")
            for key, item in value.items():
                _json(item, f"`{name}`" if name else owner, str(key))
        elif isinstance(value, list | tuple):
            for item in value:
                _json(item, owner, field)
        problem = f"`{field}` of {owner} is a {type(value).__name__} that JSON cannot hold"
        raise PipelineError(f"{problem}: {value!r:.80}") from error


def _items(items: Iterable[Any]) -> Iterator[str]:
    rest, opening = iter(items), "["
    while some := list(islice(rest, 500)):
        yield opening + _json(some)[1:-1]
        opening = ","
    yield "[]" if opening == "[" else "]"


def _grants(provider: Any, others: list[Any]) -> Iterator[Any]:
    for user in provider.local_users.values():
        if user.role_assignments or user.application_permissions or user.resource_permissions:
            entry = user.get_identity_to_permissions(application_name=provider.name)
            if "application_permissions" in entry or "role_assignments" in entry:
                yield entry
    yield from others


def pieces(provider: Any) -> Iterator[str]:
    # A hook may have replaced a method, to change the payload as a whole.
    if any(map(callable, vars(provider).values())):
        yield _json(provider.get_payload())
        return
    table = next(name for name in _PEOPLE if hasattr(provider, name))
    hollow, mark = copy.copy(provider), uuid.uuid4().hex
    setattr(hollow, table, {})
    payload = hollow.get_payload()
    payload.get("applications", [payload])[0][_PEOPLE[table]] = mark
    lists: list[Iterable[Any]] = [(each.to_dict() for each in getattr(provider, table).values())]
    if "identity_to_permissions" in payload:
        lists.append(_grants(provider, payload.pop("identity_to_permissions")))
        payload["identity_to_permissions"] = mark
    *heads, tail = _json(payload).split(f'"{mark}"')
    for head, items in zip(heads, lists, strict=True):
        yield head
        yield from _items(items)
    yield tail
