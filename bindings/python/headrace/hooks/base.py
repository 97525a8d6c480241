"""The two kinds of hook."""

from typing import Any

from headrace.structs import EntryTypedDict, HookStore

__all__ = ["ArrowHook", "BaseHook", "HookPriority", "HookStore"]


class HookPriority:
    """Lower runs first."""

    VERY_HIGH = 0
    HIGH = 25
    NORMAL = 50
    LOW = 75
    VERY_LOW = 100


class _Hook:
    needs_all_rows = False
    """True if one instance must see every row, so that its work is never sharded."""

    def __init__(self, priority: int = HookPriority.NORMAL) -> None:
        self.priority = priority

    def setup(self, store: HookStore) -> None:
        """Runs once, before any data, with the run's store."""

    def teardown(self, store: HookStore) -> None:
        """Runs once if `setup` succeeded, with the same store, before anything is published."""


class BaseHook(_Hook):
    """Works on rows as dicts."""

    def execute(self, entries: list[EntryTypedDict], store: HookStore) -> list[EntryTypedDict]:
        """Return the batch, edited at will. The store is new for each batch."""
        return entries


class ArrowHook(_Hook):
    """Works on columns, with no copy. It needs the extra `headrace[arrow]`."""

    def execute(self, batch: Any, store: HookStore) -> Any:
        """Take a `pyarrow.RecordBatch`, and return anything with the Arrow PyCapsule interface."""
        return batch
