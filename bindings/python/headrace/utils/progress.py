"""Reports on a run while it is waited for."""

import time
from collections.abc import Callable

from headrace.report import PipeReport

_INTERVAL = 0.5


def default_progress_reporter(report: PipeReport) -> None:
    """Rewrite one line on stdout."""
    speed, memory = report.items_per_second, report.ram_bytes / 2**20
    line = (
        f"Processed: {report.total_processed} | Speed: {speed:.2f} items/s | RAM: {memory:.2f} MB"
    )
    print(f"\r{line}", end="\n" if report.is_finished else "", flush=True)


def _watch(
    wait: Callable[[float], bool],
    report: Callable[[], PipeReport],
    timeout: float | None,
    on_update: Callable[[PipeReport], object] | None,
) -> bool:
    """Wait, with an update twice a second and at the end. False on timeout."""
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    while True:
        try:
            is_done = wait(max(min(_INTERVAL, deadline - time.monotonic()), 0))
        finally:
            if on_update:
                on_update(report())
        if is_done or time.monotonic() >= deadline:
            return is_done
