"""What Ray and Dask have in common here, for pipes and for pipeline files alike.

They place the tasks, and repeat those whose worker dies. A task returns its failure as a value, so
that only a death is repeated.
"""

import copy
import os
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from headrace import _native
from headrace._errors import portable
from headrace._native import ConfigError, PipelineError
from headrace.engines._watched import WatchedEngine, run_in_worker
from headrace.input_adapter.base import _is_glob
from headrace.pipe import Pipe

_PATHS = ("source_path", "output_path", "path", "table_uri", "table_location")


def expect_listener(address: str) -> None:
    """Both clients keep trying for minutes, and then say little."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port is not None:
            socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise PipelineError(f"cannot reach the cluster at {address}: {error}") from None


def _run_shard(shard: str, only_probe: bool = False) -> str | BaseException:
    try:
        return _native.run_shard(shard, only_probe)
    except BaseException as error:
        return portable(error)


class Cluster(ABC):
    @abstractmethod
    def capacity(self) -> int:
        """How many tasks it runs at once."""

    @abstractmethod
    def on_each_worker(self, task: Callable[[], Any]) -> list[Any]: ...

    @abstractmethod
    def submit(self, task: Callable[[], Any]) -> Any: ...

    @abstractmethod
    def finished(self, futures: list[Any]) -> list[Any]:
        """Some of `futures` that have ended, after a short wait."""

    @abstractmethod
    def result(self, future: Any) -> Any: ...

    @abstractmethod
    def cancel(self, future: Any) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def probe(self, paths: Sequence[str] = ()) -> None:
        """Fail unless every worker has this version of headrace, and sees `paths`."""

        # Being nested, it is sent whole, and so runs where headrace is missing.
        def look() -> tuple[str, list[str]]:
            import importlib.util
            import os

            is_there = importlib.util.find_spec("headrace")
            version = importlib.import_module("headrace._native").VERSION if is_there else "none"
            return version, [path for path in paths if not os.path.exists(path)]

        for version, unseen in self.on_each_worker(look):
            if version != _native.VERSION:
                own = _native.VERSION
                raise PipelineError(f"a worker's version of headrace is {version}, not {own}")
            if unseen:
                raise PipelineError(f"a worker cannot see {unseen[0]}; use storage that all share")

    def outcomes(
        self, tasks: dict[int, Callable[[], Any]], is_stopping: Callable[[], bool]
    ) -> Iterator[tuple[int, Any]]:
        """Each task's result as it ends, or the exception if the cluster has given up on it."""
        pending = {self.submit(task): index for index, task in tasks.items()}
        try:
            while pending and not is_stopping():
                for future in self.finished(list(pending)):
                    index = pending.pop(future)
                    try:
                        outcome = self.result(future)
                    except Exception as error:
                        outcome = PipelineError(f"task {index} kept failing: {error}")
                    yield index, outcome
        finally:
            for future in pending:
                self.cancel(future)

    def probe_shard(self, shard: str) -> None:
        self.probe()
        for outcome in self.on_each_worker(partial(_run_shard, shard, True)):
            if isinstance(outcome, BaseException):
                raise PipelineError(f"a worker cannot run the pipeline: {outcome}")

    def run_shards(self, shards: list[str], control: _native.Control) -> list[str]:
        tasks: dict[int, Callable[[], Any]]
        tasks, counts = {i: partial(_run_shard, shard) for i, shard in enumerate(shards)}, []
        for _, outcome in self.outcomes(tasks, lambda: control.is_cancelled):
            if isinstance(outcome, BaseException):
                raise outcome
            counts.append(outcome)
            if sys.stderr.isatty():
                end = "\n" if len(counts) == len(shards) else ""
                print(f"\r{len(counts)} of {len(shards)} shards", end=end, file=sys.stderr)
        if len(counts) < len(shards):
            raise KeyboardInterrupt
        return counts


def connect(address: str) -> Cluster:
    """The cluster that `--cluster` names."""
    kind, _, place = address.partition("://")
    if kind == "ray":
        from headrace.engines.ray import _Ray

        return _Ray(address if place else None, {})
    if kind == "dask":
        from headrace.engines.dask import _Dask

        return _Dask(place or None, {})
    raise ConfigError("`--cluster` takes ray, dask, ray://HOST:PORT or dask://HOST:PORT")


def _anchored(pipe: Pipe) -> tuple[Pipe, list[str]]:
    """The pipe with absolute paths, and what must exist for it. A worker has another folder."""
    pipe, needed = copy.copy(pipe), []
    for role in ("input_adapter", "output_adapter", "error_output_adapter"):
        adapter = copy.copy(getattr(pipe, role))
        setattr(pipe, role, adapter)
        for name in _PATHS:
            path = getattr(adapter, name, None)
            if not path or not isinstance(path, str) or "://" in path:
                continue
            setattr(adapter, name, path := os.path.abspath(path))
            is_plain_input = role == "input_adapter" and not _is_glob(path)
            if role != "input_adapter":
                os.makedirs(os.path.dirname(path), exist_ok=True)
            needed.append(path if is_plain_input else os.path.dirname(path))
    return pipe, needed


class ClusterEngine(WatchedEngine):
    def __init__(self, address: str | None = None, **kwargs: Any) -> None:
        super().__init__()
        self.address = address
        self._settings = kwargs
        self._cluster: Cluster | None = None
        self._tasks: dict[int, Callable[[], Any]] = {}

    @abstractmethod
    def _connect(self) -> Cluster: ...

    def _launch(self, pipes: dict[int, Pipe]) -> None:
        self._cluster = self._cluster or self._connect()
        anchored = {index: _anchored(pipe) for index, pipe in pipes.items()}
        self._cluster.probe(sorted({path for _, needed in anchored.values() for path in needed}))
        self._tasks = {index: partial(run_in_worker, pipe) for index, (pipe, _) in anchored.items()}

    def _gather(self) -> None:
        assert self._cluster is not None
        for index, outcome in self._cluster.outcomes(self._tasks, self._stopping.is_set):
            if isinstance(outcome, BaseException):
                self._fail(index, outcome)
            else:
                self._record(index, outcome)

    def _release(self) -> None:
        self._tasks = {}

    def shutdown(self, timeout: float = 5.0) -> None:
        """Stop the tasks and leave the cluster, which ends it if this engine started it."""
        super().shutdown(timeout)
        if self._cluster is not None:
            self._cluster.close()
            self._cluster = None
