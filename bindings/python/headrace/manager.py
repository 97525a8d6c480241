"""Runs several pipes side by side."""

import copy
import os
import posixpath
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Any, TypeVar

from headrace._native import PipelineError
from headrace._publication import Publication
from headrace.coordinators import BaseCoordinator, CompositeCoordinator, FileMergeCoordinator
from headrace.engines.base import BaseEngine
from headrace.engines.local import MultiProcessEngine
from headrace.executors import MultiThreadExecutor, SingleThreadExecutor
from headrace.output_adapter.base import _FileOutputAdapter
from headrace.output_adapter.parquet import ParquetOutputAdapter
from headrace.pipe import Pipe
from headrace.report import PipeReport
from headrace.structs import PipeStatus, WorkerResult
from headrace.utils.progress import _watch, default_progress_reporter

_Self = TypeVar("_Self", bound="PipeManager")


class PipeManager:
    """Runs pipes on an engine: by default, each in a process of its own."""

    def __init__(
        self,
        pipes: Sequence[Pipe],
        engine: BaseEngine | None = None,
        coordinator: BaseCoordinator | None = None,
    ) -> None:
        self.pipes = list(pipes)
        self.engine = MultiProcessEngine() if engine is None else engine
        self.coordinator = coordinator
        # Set if the pipes are the shards of one.
        self._staging: str | None = None
        self._publication: Publication | None = None
        # True from `start` until `run` has seen the end.
        self._is_unclaimed = False
        self._has_raised = False

    @classmethod
    def parallelize_pipe(
        cls: type[_Self],
        pipe: Pipe,
        workers: int,
        executor: SingleThreadExecutor | MultiThreadExecutor | None = None,
        engine: BaseEngine | None = None,
        merge: bool = True,
        *,
        staging: str | os.PathLike[str] | None = None,
    ) -> _Self:
        """Cut `pipe` into up to `workers` shards, which give its rows in its order.

        A file is written as parts, which with `merge` are joined unless they are Parquet. Shards
        write to `staging` until all have succeeded; by default that is beside the output.
        """
        if workers < 1:
            raise ValueError("`workers` must be at least 1")
        source, output = pipe._input(), pipe.output_adapter
        coordinators = [a.get_coordinator() for a in (source, output) if a is not None]
        sharding = CompositeCoordinator(coordinators)
        inputs = sharding.prepare_shards(source, workers) if workers > 1 else [source]
        hooks = pipe.pre_validation_hooks + pipe.post_validation_hooks
        if pipe._generators() or any(getattr(hook, "needs_all_rows", False) for hook in hooks):
            inputs = [source]
        outputs: list[Any] = [output] * len(inputs)
        if len(inputs) > 1 and output is not None and output.can_split:
            parts = sharding.prepare_shards(output, len(inputs))
            outputs = parts if len(parts) == len(inputs) else outputs
            is_joined = merge and not isinstance(output, ParquetOutputAdapter)
            if is_joined and outputs is parts and isinstance(output, _FileOutputAdapter):
                coordinators.append(FileMergeCoordinator(output.output_path))
        shards = [copy.copy(pipe) for _ in inputs]
        for shard, part, written in zip(shards, inputs, outputs, strict=True):
            shard.input_adapter, shard.output_adapter = part, written
            shard.executor = executor or pipe.executor
        manager = cls(shards, engine, CompositeCoordinator(coordinators))
        if len(shards) > 1:
            manager._staging = manager._staging_place(output, staging)
        return manager

    def _staging_place(self, output: object, given: str | os.PathLike[str] | None) -> str:
        if given is not None:
            place = os.fspath(given)
        elif isinstance(output, _FileOutputAdapter):
            place = posixpath.dirname(output.output_path)
        else:
            place = tempfile.gettempdir() if isinstance(self.engine, MultiProcessEngine) else "."
        return place.rstrip("/") if "://" in place else os.path.abspath(place)

    @property
    def pipe_count(self) -> int:
        return len(self.pipes)

    @property
    def is_running(self) -> bool:
        return self.engine.is_running

    @property
    def report(self) -> PipeReport:
        return self.engine.report

    @property
    def pipe_reports(self) -> list[PipeReport]:
        return self.engine.pipe_reports

    def get_pipe_report(self, index: int) -> PipeReport:
        return self.engine.get_pipe_report(index)

    def start(self) -> None:
        if self.is_running:
            raise RuntimeError("PipeManager is already running")
        self._discard()
        if self._staging is not None:
            self._publication = Publication(self.pipes, self._staging)
        try:
            self.engine.start(self._publication.pipes if self._publication else self.pipes)
        except BaseException:
            self._discard()
            raise
        self._is_unclaimed, self._has_raised = True, False

    def wait(self, timeout: float | None = None) -> bool:
        """True once every pipe has ended, false on timeout. Raises what failed any of them."""
        try:
            if not self.engine.wait(timeout):
                return False
            if self._publication and all(result.success for result in self.engine.get_results()):
                self._publication.publish()
        except BaseException:
            self._has_raised = True
            self.engine.shutdown()
            self._discard()
            raise
        self._discard()
        return True

    def shutdown(self, timeout: float = 5.0) -> None:
        """End the workers. Shards that had not all finished publish nothing."""
        try:
            # The reports end a moment before the engine does.
            if self._publication and self.report.status is PipeStatus.COMPLETED:
                self.wait()
        finally:
            self.engine.shutdown(timeout)
            self._discard()

    def _discard(self) -> None:
        if self._publication:
            self._publication.discard()
            self._publication = None

    def _results(self) -> list[WorkerResult]:
        results = self.engine.get_results()
        if self._staging is None:
            return results
        results = results or [WorkerResult(index) for index in range(len(self.pipes))]
        paths = (getattr(pipe.output_adapter, "output_path", None) for pipe in self.pipes)
        return [replace(r, output_path=path) for r, path in zip(results, paths, strict=True)]

    def run(
        self,
        wait: bool = True,
        merge: bool = True,
        timeout: float | None = None,
        on_report_update: Callable[[PipeReport], object] | None = default_progress_reporter,
    ) -> bool:
        """Start unless that is done, wait, and have the coordinator finish. False on timeout.

        It is the `merge` of `parallelize_pipe` that decides whether parts are joined.
        """
        coordinator = self.coordinator or BaseCoordinator()
        try:
            coordinator.on_start(self)
            if not self._is_unclaimed and not self.is_running:
                self.start()
            if not wait:
                return True
            if not _watch(self.wait, lambda: self.report, timeout, on_report_update):
                return False
            self._is_unclaimed = False
            results = self._results()
            if failed := next((result for result in results if not result.success), None):
                cause = failed.error or "it was stopped"
                raise PipelineError(f"worker {failed.worker_id} did not finish: {cause}")
            coordinator.on_finish(self, results)
        except BaseException as error:
            self._is_unclaimed = False
            self.engine.shutdown()
            self._discard()
            coordinator.on_error(self, error)
            raise
        return True

    def __enter__(self: _Self) -> _Self:
        self.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.shutdown()
        self._is_unclaimed = False
        if error is None and not self._has_raised and (failure := self.report.exception):
            raise failure

    def __repr__(self) -> str:
        status, engine = "running" if self.is_running else "stopped", type(self.engine).__name__
        return f"<PipeManager pipes={self.pipe_count} status={status} engine={engine}>"
