"""A pipe's live account."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from headrace.structs import PipeStatus

__all__ = ["PipeReport", "PipeStatus", "get_logger"]

_ENDS = (PipeStatus.FAILED, PipeStatus.ABORTED, PipeStatus.COMPLETED)


def get_logger(name: str = "headrace") -> logging.Logger:
    """A logger that writes to stdout at INFO."""
    logger = logging.getLogger(name)
    if not logger.handlers:
        handler = logging.StreamHandler(sys.stdout)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    return logger


@dataclass(eq=False)
class PipeReport:
    """Counts are of rows after the hooks: `total_processed == success_count + error_count`."""

    pipe_index: int = 0
    status: PipeStatus = PipeStatus.PENDING
    total_processed: int = 0
    success_count: int = 0
    error_count: int = 0
    ram_bytes: int = 0
    exception: BaseException | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None

    def __post_init__(self) -> None:
        self._ended = threading.Event()
        # Both are set while a run is under way.
        self._cancel: Callable[[], None] | None = None
        self._join: Callable[[float | None], bool] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PipeReport, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def total_errors(self) -> int:
        return self.error_count

    @property
    def duration(self) -> float:
        """In seconds."""
        if self.start_time is None:
            return 0.0
        return ((self.end_time or datetime.now()) - self.start_time).total_seconds()

    @property
    def items_per_second(self) -> float:
        return self.total_processed / seconds if (seconds := self.duration) > 0 else 0.0

    @property
    def is_finished(self) -> bool:
        return self.status in _ENDS

    @property
    def is_alive(self) -> bool:
        return not self.is_finished

    @property
    def has_error(self) -> bool:
        """Whether the run failed. Rows that failed do not count."""
        return self.exception is not None

    def wait(self, timeout: float | None = None) -> bool:
        """True once the run has ended, however it did; false on timeout."""
        if join := self._join:
            return join(timeout)
        return self.is_finished or self._ended.wait(timeout)

    def abort(self) -> None:
        """Stop the run within a batch. Hooks are torn down and nothing is published."""
        if self.is_finished:
            return
        self.status = PipeStatus.ABORTED
        if cancel := self._cancel:
            cancel()
        else:
            self._end(PipeStatus.ABORTED)

    def _end(self, status: PipeStatus, exception: BaseException | None = None) -> None:
        self.end_time, self.exception, self.status = datetime.now(), exception, status
        self._cancel = self._join = None
        self._ended.set()

    @classmethod
    def aggregate(cls, reports: Iterable["PipeReport"]) -> "PipeReport":
        """The sum of several, with the worst status once all have ended."""
        reports = list(reports)
        statuses = {report.status for report in reports}
        is_over = bool(reports) and statuses <= set(_ENDS)
        status = PipeStatus.PENDING if statuses <= {PipeStatus.PENDING} else PipeStatus.RUNNING
        ends = [report.end_time for report in reports if report.end_time and is_over]
        return cls(
            status=next(end for end in _ENDS if end in statuses) if is_over else status,
            total_processed=sum(report.total_processed for report in reports),
            success_count=sum(report.success_count for report in reports),
            error_count=sum(report.error_count for report in reports),
            ram_bytes=sum(report.ram_bytes for report in reports),
            exception=next((r.exception for r in reports if r.exception is not None), None),
            start_time=min((r.start_time for r in reports if r.start_time), default=None),
            end_time=max(ends, default=None),
        )

    def __repr__(self) -> str:
        return (
            f"<PipeReport status={self.status.value} processed={self.total_processed}"
            f" success={self.success_count} error={self.error_count}"
            f" ram={self.ram_bytes / 2**20:.2f}MB fps={self.items_per_second:.2f}"
            f" duration={self.duration:.2f}s>"
        )
