"""The values that are not JSON's own. The engine calls these for cells that it does not know."""

import base64
import dataclasses
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from typing import Any

_MICROSECOND = timedelta(microseconds=1)


def as_dict(row: Any) -> dict[Any, Any]:
    found = None if isinstance(row, str | bytes | int | float | None) else plain(row)
    if not isinstance(found, dict):
        raise TypeError(f"a row must be a dict to be written, not {type(row).__name__}")
    return found


def plain(value: Any) -> object:
    """One step nearer to JSON."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value) + ""
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if type(value).__name__ in ("datetime64", "timedelta64") and isinstance(value.tolist(), int):
        return str(value)
    # pydantic's models, and numpy's numbers and arrays.
    for method in ("model_dump", "tolist"):
        if hasattr(type(value), method):
            return getattr(value, method)()
    return str(value)


def typed(value: object) -> tuple[str, int | bytes, int] | None:
    """The kind of Arrow column that holds `value`, the cell, and a decimal's scale."""
    # What pandas keeps finer than a microsecond stays text.
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return None
    if isinstance(value, datetime):
        zone = None if value.utcoffset() is None else timezone.utc
        since = value - datetime(1970, 1, 1, tzinfo=zone)
        return "aware" if zone else "naive", since // _MICROSECOND, 0
    if isinstance(value, date):
        return "date", (value - date(1970, 1, 1)).days, 0
    if isinstance(value, time) and value.tzinfo is None:
        return "time", (datetime.combine(date.min, value) - datetime.min) // _MICROSECOND, 0
    if isinstance(value, timedelta):
        return "duration", value // _MICROSECOND, 0
    if isinstance(value, bytes | bytearray):
        return "bytes", bytes(value), 0
    if isinstance(value, Decimal) and value.is_finite():
        sign, digits, power = value.as_tuple()
        if isinstance(power, int) and abs(power) <= 38:
            whole = int("".join(map(str, digits))) * 10 ** max(power, 0)
            return "decimal", -whole if sign else whole, max(-power, 0)
    return None
