"""What every output adapter has."""

import copy
import os
import posixpath
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from headrace import _native
from headrace.hooks.base import BaseHook

if TYPE_CHECKING:
    from headrace.coordinators.base import BaseCoordinator

_Self = TypeVar("_Self", bound="BaseOutputAdapter")
_File = TypeVar("_File", bound="_FileOutputAdapter")
_Path = str | os.PathLike[str]


class BaseOutputAdapter:
    """To write a sink, implement `write`, and `commit` to publish only after a whole run.

    To wrap another adapter, return its `get_native_writer()`.
    """

    streams = False
    """True if rows are safe once `write` returns, so that it can follow a topic."""

    def open(self) -> None:
        """Runs before any data."""

    def write(self, rows: list[Any]) -> None:
        """Takes the batches in order, on a thread of its own."""
        raise NotImplementedError(f"{type(self).__name__} must implement `write`")

    def commit(self) -> None:
        """Runs once everything has succeeded."""

    def abort(self) -> None:
        """Runs in place of `commit` after a failure, or if `commit` fails."""

    def get_native_writer(self) -> _native.Writer:
        return _native.Writer.objects(self)

    def get_hooks(self) -> list[BaseHook]:
        """Hooks that run after validation, before the pipe's own."""
        return []

    @property
    def can_split(self) -> bool:
        return type(self).split is not BaseOutputAdapter.split

    def split(self: _Self, workers: int) -> list[_Self]:
        """An adapter for each worker's part of the output."""
        return [self]

    def get_coordinator(self) -> "BaseCoordinator":
        from headrace.coordinators.default import DefaultShardingCoordinator

        return DefaultShardingCoordinator()


class _FileOutputAdapter(BaseOutputAdapter):
    output_path: str
    _layout: str

    def _settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def _read_back(self) -> dict[str, Any]:
        """The settings that read what this writes."""
        return {"format": self._settings()["format"]}

    def get_native_writer(self) -> _native.Writer:
        return _native.Writer.file(self.output_path, self._settings(), self._layout)

    def _at(self: _File, path: str) -> _File:
        moved = copy.copy(self)
        moved.output_path = path
        return moved

    def split(self: _File, workers: int) -> list[_File]:
        stem, suffix = posixpath.splitext(self.output_path)
        return [self._at(f"{stem}_part_{number}{suffix}") for number in range(1, workers + 1)]

    def _can_join(self, parts: Sequence[str]) -> bool:
        """Whether the parts and this output are ordinary files, whose bytes can be joined."""
        target = self.output_path
        is_special = target == "-" or (os.path.exists(target) and not os.path.isfile(target))
        return not is_special and not any("://" in path for path in (target, *parts))

    def _merge(self, parts: Sequence[str], *, spent: bool) -> None:
        """Publish as this output what adapters like it wrote. `spent` parts may be used up."""
        from headrace._publication import copy_files

        copy_files(parts, self._read_back(), self)
