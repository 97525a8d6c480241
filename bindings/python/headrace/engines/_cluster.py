"""What Ray and Dask have in common here, for pipes and for pipeline files alike.

They place the tasks, and repeat those whose worker dies. A task returns its failure as a value, so
that only a death is repeated.
"""

import copy
import os
import re
import secrets
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from headrace import _native
from headrace._native import PipelineError
from headrace.engines._watched import WatchedEngine, run_in_worker
from headrace.input_adapter.base import _is_glob
from headrace.pipe import _ROLES, Pipe
from headrace.report import PipeReport

Task = Callable[[Callable[[Any], None]], Any]
"""Gets a way to post its progress, which raises `KeyboardInterrupt` if the task is to stop."""
Post = tuple[str, int, Any]
"""The run, the task's index and its progress."""

_COUNTS = ("total_processed", "success_count", "error_count", "ram_bytes")
#: The attributes in which the built-in adapters keep a path.
_PATHS = ("source_path", "output_path", "table_uri", "table_location")
_RELATIVE_SQLITE = re.compile(r"^sqlite:(?://)?(?![/:])", re.IGNORECASE)


def expect_listener(address: str) -> None:
    """Both clients keep trying for minutes, and then say little."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port is not None:
            socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise PipelineError(f"cannot reach the cluster at {address}: {error}") from None


class Cluster(ABC):
    @abstractmethod
    def capacity(self) -> int:
        """How many tasks it runs at once."""

    @abstractmethod
    def on_each_worker(self, task: Callable[[], Any]) -> list[Any]: ...

    @abstractmethod
    def submit(self, task: Task, run: str, index: int) -> Any: ...

    @abstractmethod
    def posts(self) -> list[Post]:
        """What has been posted since the last call. It does not wait."""

    @abstractmethod
    def finished(self, futures: list[Any]) -> list[Any]:
        """Some of `futures` that have ended, after a short wait."""

    @abstractmethod
    def result(self, future: Any) -> Any: ...

    @abstractmethod
    def cancel(self, futures: list[Any], run: str) -> None: ...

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
        self,
        tasks: dict[int, Task],
        is_stopping: Callable[[], bool],
        on_progress: Callable[[int, Any], None],
    ) -> Generator[tuple[int, Any], None, None]:
        """Each task's result as it ends, or the exception if the cluster has given up on it."""
        run = secrets.token_hex(8)
        pending = {self.submit(task, run, index): index for index, task in tasks.items()}
        try:
            while pending and not is_stopping():
                for of_run, index, progress in self.posts():
                    if of_run == run and index in pending.values():
                        on_progress(index, progress)
                for future in self.finished(list(pending)):
                    index = pending.pop(future)
                    try:
                        outcome = self.result(future)
                    except Exception as error:
                        outcome = PipelineError(f"task {index} kept failing: {error}")
                    yield index, outcome
        finally:
            if pending:
                self.cancel(list(pending), run)


def _anchored(pipe: Pipe) -> tuple[Pipe, list[str]]:
    """The pipe with absolute paths, and what must exist for it. A worker has another folder."""
    pipe, needed = copy.copy(pipe), []
    for role in _ROLES:
        adapter = copy.copy(getattr(pipe, role))
        setattr(pipe, role, adapter)
        if isinstance(uri := getattr(adapter, "uri", None), str):
            adapter.uri = _RELATIVE_SQLITE.sub(f"sqlite://{quote(os.getcwd())}/", uri)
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


def _run_pipe(pipe: Pipe, post: Callable[[Any], None]) -> PipeReport:
    return run_in_worker(pipe, lambda now: post({name: getattr(now, name) for name in _COUNTS}))


class ClusterEngine(WatchedEngine):
    def __init__(self, address: str | None = None, **kwargs: Any) -> None:
        super().__init__()
        self.address = address
        self._settings = kwargs
        self._cluster: Cluster | None = None
        self._tasks: dict[int, Task] = {}

    @abstractmethod
    def _connect(self) -> Cluster: ...

    def _launch(self, pipes: dict[int, Pipe]) -> None:
        self._cluster = self._cluster or self._connect()
        anchored = {index: _anchored(pipe) for index, pipe in pipes.items()}
        self._cluster.probe(sorted({path for _, needed in anchored.values() for path in needed}))
        self._tasks = {index: partial(_run_pipe, pipe) for index, (pipe, _) in anchored.items()}

    def _gather(self) -> None:
        assert self._cluster is not None
        outcomes = self._cluster.outcomes(self._tasks, self._stopping.is_set, self._update)
        for index, outcome in outcomes:
            if isinstance(outcome, BaseException):
                self._fail(index, outcome)
            else:
                self._record(index, outcome)

    def _update(self, index: int, counts: dict[str, Any]) -> None:
        self._record(index, replace(self._reports[index], **counts))

    def _release(self) -> None:
        self._tasks = {}

    def shutdown(self, timeout: float = 5.0) -> None:
        """Stop the tasks and leave the cluster, which ends it if this engine started it."""
        super().shutdown(timeout)
        if self._cluster is not None:
            self._cluster.close()
            self._cluster = None
