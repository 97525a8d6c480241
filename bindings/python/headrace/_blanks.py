"""The dicts that the engine copies for each row.

Each starts as an instance's `__dict__`, because copies of that are ordinary dicts that share one
table of keys. A batch of them takes half the memory, and so stays in the processor's cache.
"""

import functools
from typing import Any

from headrace.structs import EntryStatus

_MOST_SHARED_KEYS = 30


def _sharing_keys(items: dict[str, Any], spare: int) -> dict[str, Any]:
    holder = type("Keys", (), {})
    # Python reserves room for one key fewer with each instance that is made.
    for _ in range(_MOST_SHARED_KEYS - 1 - len(items) - spare):
        holder()
    blank: dict[str, Any] = vars(holder())
    for key, value in items.items():
        blank[key] = value
    return blank


@functools.lru_cache(maxsize=256)
def row(*keys: str) -> dict[str, Any]:
    return _sharing_keys(dict.fromkeys(keys), spare=8)


# The engine counts on this order.
ENTRY = _sharing_keys(
    dict(
        id=None,
        position=None,
        status=EntryStatus.PENDING,
        raw_data=None,
        errors=None,
        metadata=None,
    ),
    spare=1,
)
