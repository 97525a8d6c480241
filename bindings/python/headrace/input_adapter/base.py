"""What every input adapter has."""

import copy
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from headrace import _native
from headrace.hooks.base import BaseHook

if TYPE_CHECKING:
    from headrace.coordinators.base import BaseCoordinator

_Self = TypeVar("_Self", bound="BaseInputAdapter")
_Item = TypeVar("_Item")
_Path = str | os.PathLike[str]


class _DefaultText(str):
    """ZooPipe's default for an argument, which here leaves it to the file."""


class _DefaultCount(int):
    """The same for a number."""


_COMMA, _NO_ROWS = _DefaultText(","), _DefaultCount(0)


def _if_given(value: _Item) -> _Item | None:
    return None if isinstance(value, _DefaultText | _DefaultCount) else value


class BaseInputAdapter:
    """To write a source, implement `read`. To wrap another, return its `get_native_reader()`."""

    required_columns: list[str] | None = None
    generate_ids = True
    _may_not_end = False

    def read(self) -> Iterable[Any] | Any:
        """Return the rows as an iterable of dicts, or an object with the Arrow stream interface."""
        raise NotImplementedError(f"{type(self).__name__} must implement `read`")

    def get_native_reader(self) -> _native.Reader:
        rows = self.read()
        is_arrow = hasattr(rows, "__arrow_c_stream__")
        return self._with_ids(
            _native.Reader.arrow(rows) if is_arrow else _native.Reader.objects(rows)
        )

    def get_hooks(self) -> list[BaseHook]:
        """Hooks that run before the pipe's own."""
        return []

    def set_required_columns(self, columns: list[str]) -> None:
        """Note the columns for a `read` of your own. A pipe never narrows them itself."""
        self.required_columns = columns

    @property
    def can_split(self) -> bool:
        return type(self).split is not BaseInputAdapter.split

    def split(self: _Self, workers: int) -> list[_Self]:
        """Up to `workers` adapters whose rows, one after another, are this one's."""
        return [self]

    def get_coordinator(self) -> "BaseCoordinator":
        from headrace.coordinators.default import DefaultShardingCoordinator

        return DefaultShardingCoordinator()

    def _with_ids(self, reader: _native.Reader) -> _native.Reader:
        reader.generate_ids = self.generate_ids
        return reader

    def _but(self: _Self, **changes: object) -> _Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


class _TextInputAdapter(BaseInputAdapter):
    """A file of which a shard reads the records that start between two bytes."""

    source_path: str
    start_byte: int
    end_byte: int | None

    def _byte_ranges(self, workers: int) -> list[dict[str, Any]]:
        size = _native.describe_file(self.source_path, "csv")[0]
        start, end = self.start_byte, size if self.end_byte is None else self.end_byte
        inner = {start + (end - start) * index // workers for index in range(1, workers)}
        edges = [start, *sorted(edge for edge in inner if edge > start), self.end_byte]
        return [{"start_byte": start, "end_byte": end} for start, end in pairwise(edges)]

    def _is_one_plain_file(self) -> bool:
        path = self.source_path.lower()
        return not path.endswith((".gz", ".zst")) and not _is_glob(path)


def _is_glob(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def _in_runs(items: Sequence[_Item], workers: int) -> list[list[_Item]]:
    """Up to `workers` adjoining parts, and at least one."""
    edges = [len(items) * index // workers for index in range(workers + 1)]
    return [list(items[start:end]) for start, end in pairwise(edges) if end > start] or [[]]
