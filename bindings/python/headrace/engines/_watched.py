"""What the built-in engines share: a thread that gathers the workers' reports."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from headrace._errors import portable
from headrace.engines.base import BaseEngine
from headrace.pipe import Pipe
from headrace.report import PipeReport
from headrace.structs import PipeStatus, WorkerResult


def run_in_worker(
    pipe: Pipe, on_update: Callable[[PipeReport], object] | None = None
) -> PipeReport:
    """The pipe's last report, in a form that can be sent to the driver."""
    try:
        pipe.run(on_report_update=on_update)
    except BaseException as error:
        status, exception = PipeStatus.FAILED, portable(error)
        return replace(pipe.report, status=status, exception=exception, end_time=datetime.now())
    return pipe.report


class WatchedEngine(BaseEngine):
    def __init__(self) -> None:
        self._pipes: list[Pipe] = []
        self._reports: list[PipeReport] = []
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._ended.set()

    @abstractmethod
    def _launch(self, pipes: dict[int, Pipe]) -> None:
        """Start the pipes, which are given by their index."""

    @abstractmethod
    def _gather(self) -> None:
        """Keep `_reports` up to date until every worker has ended, or `_stopping` is set."""

    @abstractmethod
    def _release(self) -> None:
        """End the workers that are left."""

    def start(self, pipes: Sequence[Pipe]) -> None:
        if self.is_running:
            raise RuntimeError("Engine is already running")
        self._reset_report()
        self._stopping.clear()
        self._pipes, now = list(pipes), datetime.now()
        self._reports = [
            PipeReport(i, PipeStatus.RUNNING, start_time=now) for i in range(len(pipes))
        ]
        try:
            self._launch({i: pipe for i, pipe in enumerate(pipes) if not pipe._generators()})
            # A generator's rows must reach this process.
            for index, pipe in self._own().items():
                pipe.report.pipe_index = index
                self._reports[index] = pipe.report
                pipe.start()
        except BaseException:
            self._release()
            self._reports = []
            raise
        self._ended.clear()
        threading.Thread(target=self._watch, daemon=True).start()

    def _own(self) -> dict[int, Pipe]:
        return {index: pipe for index, pipe in enumerate(self._pipes) if pipe._generators()}

    def _record(self, index: int, report: PipeReport) -> None:
        self._reports[index] = replace(report, pipe_index=index)
        if report.has_error:
            self._stopping.set()

    def _fail(self, index: int, error: BaseException) -> None:
        report = replace(self._reports[index])
        report._end(PipeStatus.FAILED, error)
        self._record(index, report)

    def _watch(self) -> None:
        try:
            try:
                self._gather()
            finally:
                self._release()
            for pipe in self._own().values():
                while not pipe.report._ended.wait(0.05):
                    if self._stopping.is_set():
                        pipe.report.abort()
        except BaseException as error:
            self._fail(0, error)
        finally:
            for report in self._reports:
                report.abort()
            self._ended.set()

    def wait(self, timeout: float | None = None) -> bool:
        if not all(pipe.wait(timeout) for pipe in self._own().values() if self._reports):
            return False
        if not self._ended.wait(timeout):
            return False
        if (error := self.report.exception) is not None:
            raise error
        return True

    def shutdown(self, timeout: float = 5.0) -> None:
        self._patience = timeout
        self._stopping.set()
        self._ended.wait(timeout + 5)

    _patience = 5.0

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    @property
    def pipe_reports(self) -> list[PipeReport]:
        return list(self._reports)

    def get_results(self) -> list[WorkerResult]:
        paths = (getattr(pipe.output_adapter, "output_path", None) for pipe in self._pipes)
        results = zip(super().get_results(), paths, strict=False)
        return [replace(result, output_path=path) for result, path in results]
