"""The one way in which shards publish, on any engine: each writes aside, and the driver publishes
when all have succeeded. A shard that is run again replaces what it staged."""

import contextlib
import copy
import itertools
import os
import pickle
import posixpath
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from headrace import _native
from headrace.input_adapter.base import BaseInputAdapter
from headrace.output_adapter.base import BaseOutputAdapter, _FileOutputAdapter
from headrace.pipe import Pipe

_ROLES = ("error_output_adapter", "output_adapter")


def remove_files(paths: Sequence[str]) -> None:
    for path in paths:
        if "://" in path:
            _native.remove_object(path)
        else:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)


def _remove_later_parts(last: str, count: int) -> None:
    """An earlier run with more shards has left parts whose rows a glob would read again."""
    stem, found, suffix = last.rpartition(f"_part_{count}")
    for number in itertools.count(count + 1) if found else ():
        try:
            _native.describe_file(stale := f"{stem}_part_{number}{suffix}", "csv")
        except _native.PipelineError:
            return
        remove_files([stale])


class _Files(BaseInputAdapter):
    def __init__(self, paths: Sequence[str], settings: dict[str, Any] | None) -> None:
        self._paths, self._settings = paths, settings

    def read(self) -> Iterator[Any]:
        for path in self._paths:
            with open(path, "rb") as file:
                while file.peek(1):
                    yield from pickle.load(file)

    def get_native_reader(self) -> _native.Reader:
        if self._settings is None:
            return super().get_native_reader()
        # A shard with no rows may have written nothing at all.
        filled = [path for path in self._paths if _native.describe_file(path, "csv")[0]]
        return _native.Reader.files(filled, self._settings)


class _Unhooked(BaseOutputAdapter):
    """An output without its hooks, which the shards have run."""

    def __init__(self, adapter: BaseOutputAdapter) -> None:
        self._adapter = adapter

    def get_native_writer(self) -> _native.Writer:
        return self._adapter.get_native_writer()


def copy_files(
    paths: Sequence[str], settings: dict[str, Any] | None, to: BaseOutputAdapter
) -> None:
    """With no `settings`, the files hold pickled rows."""
    Pipe(_Files(paths, settings), _Unhooked(to)).run(on_report_update=None)


class _Staged(BaseOutputAdapter):
    """Keeps a shard's rows as the real output would be given them."""

    def __init__(self, path: str, real: BaseOutputAdapter) -> None:
        self.path, self._hooks = path, real.get_hooks()
        self._layout = real.get_native_writer().layout
        self.is_pickled = self._layout in ("objects", "messages")
        if self.is_pickled and "://" in path:
            name = type(real).__name__
            raise _native.ConfigError(f"`{name}` needs `staging=` to be a folder, not a bucket")

    def get_hooks(self) -> list[Any]:
        return self._hooks

    def get_native_writer(self) -> _native.Writer:
        if self.is_pickled:
            return super().get_native_writer()
        return _native.Writer.file(self.path, {}, self._layout)

    def open(self) -> None:
        self._aside = f"{self.path}.{secrets.token_hex(4)}"
        open(self._aside, "wb").close()

    def write(self, rows: list[Any]) -> None:
        with open(self._aside, "ab") as file:
            pickle.dump(rows, file)

    def commit(self) -> None:
        os.replace(self._aside, self.path)


class Publication:
    """One run of some shards. `pipes` are what the engine is to run in their place."""

    def __init__(self, shards: Sequence[Pipe], place: str) -> None:
        self._shards = shards
        self._workspace = _native.Workspace(place)
        self.pipes = [copy.copy(shard) for shard in shards]
        for index, pipe in enumerate(self.pipes):
            for role in _ROLES:
                if (real := getattr(pipe, role)) is not None:
                    setattr(pipe, role, self._stand_in(role, real, index))

    def _is_shared(self, role: str) -> bool:
        return getattr(self._shards[0], role) is getattr(self._shards[-1], role)

    def _stand_in(self, role: str, real: BaseOutputAdapter, index: int) -> BaseOutputAdapter:
        if self._is_shared(role):
            return _Staged(f"{self._workspace.path}/{role}-{index}.headrace-part", real)
        if not isinstance(real, _FileOutputAdapter):
            return real
        return real._at(f"{self._workspace.path}/{posixpath.basename(real.output_path)}")

    def publish(self) -> None:
        for role in _ROLES:
            staged = [getattr(pipe, role) for pipe in self.pipes]
            real = [getattr(shard, role) for shard in self._shards]
            if isinstance(staged[0], _Staged):
                copy_files(
                    [part.path for part in staged], None if staged[0].is_pickled else {}, real[0]
                )
            elif isinstance(staged[0], _FileOutputAdapter):
                for part, final in zip(staged, real, strict=True):
                    self._move(part.output_path, final)
                _remove_later_parts(real[-1].output_path, len(real))

    @staticmethod
    def _move(path: str, final: _FileOutputAdapter) -> None:
        if "://" not in path + final.output_path:
            os.makedirs(os.path.dirname(os.path.abspath(final.output_path)), exist_ok=True)
            # It fails across file systems.
            with contextlib.suppress(OSError):
                return os.replace(path, final.output_path)
        final._merge([path], spent=True)

    def discard(self) -> None:
        self._workspace.remove()
