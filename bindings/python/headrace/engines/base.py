"""The contract of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from headrace.pipe import Pipe
from headrace.report import PipeReport
from headrace.structs import PipeStatus, WorkerResult


class BaseEngine(ABC):
    """To have a `report`, an engine provides `pipe_reports`."""

    _final_report: PipeReport | None = None

    @abstractmethod
    def start(self, pipes: Sequence[Pipe]) -> None: ...

    @abstractmethod
    def wait(self, timeout: float | None = None) -> bool: ...

    @abstractmethod
    def shutdown(self, timeout: float = 5.0) -> None: ...

    @property
    @abstractmethod
    def is_running(self) -> bool: ...

    @property
    def pipe_reports(self) -> list[PipeReport]:
        raise AttributeError(f"{type(self).__name__} does not support per-pipe reports")

    @property
    def report(self) -> PipeReport:
        """The sum over the pipes. Once they have ended it is the same object each time."""
        if self._final_report is not None:
            return self._final_report
        report = PipeReport.aggregate(getattr(self, "pipe_reports", ()))
        if report.is_finished:
            self._final_report = report
        return report

    def _reset_report(self) -> None:
        self._final_report = None

    def get_pipe_report(self, pipe_index: int) -> PipeReport:
        reports = self.pipe_reports
        if not reports:
            raise RuntimeError("Engine has not been started")
        if not 0 <= pipe_index < len(reports):
            raise IndexError(f"Pipe index {pipe_index} out of range")
        return reports[pipe_index]

    def get_results(self) -> list[WorkerResult]:
        return [
            WorkerResult(
                worker_id=index,
                success=report.status is PipeStatus.COMPLETED,
                metrics={
                    "total": report.total_processed,
                    "success": report.success_count,
                    "error": report.error_count,
                },
                error=None if report.exception is None else str(report.exception),
            )
            for index, report in enumerate(getattr(self, "pipe_reports", ()))
        ]
