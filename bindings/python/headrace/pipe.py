"""One input, a chain of hooks and its outputs."""

import atexit
import contextvars
import logging
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime
from types import TracebackType
from typing import Any, TypeVar

from headrace import _native
from headrace._chain import Chain
from headrace._collector import patient
from headrace.executors import MultiThreadExecutor, SingleThreadExecutor
from headrace.hooks.base import ArrowHook, BaseHook
from headrace.input_adapter.arrow import ArrowInputAdapter
from headrace.input_adapter.base import BaseInputAdapter
from headrace.output_adapter.base import BaseOutputAdapter
from headrace.output_adapter.pygen import PyGeneratorOutputAdapter
from headrace.report import PipeReport
from headrace.structs import PipeStatus
from headrace.utils.progress import _watch, default_progress_reporter
from headrace.utils.telemetry import TelemetryController

__all__ = ["MultiThreadExecutor", "Pipe", "SingleThreadExecutor"]

_Self = TypeVar("_Self", bound="Pipe")
# How long a pipe that may never end is given when its block, or the program, does.
_GRACE_SECONDS = 10
_ROLES = ("input_adapter", "output_adapter", "error_output_adapter")
_running: set["Pipe"] = set()


class Pipe:
    """Reads, validates with `schema_model` between two lists of hooks, and writes.

    The outputs change only when the whole run has succeeded. `input_adapter` may also be any object
    with the Arrow stream interface. `use_column_pruning` permits what headrace never does, since
    hooks, validators and the error output can see every column.
    """

    def __init__(
        self,
        input_adapter: BaseInputAdapter | Any = None,
        output_adapter: BaseOutputAdapter | None = None,
        error_output_adapter: BaseOutputAdapter | None = None,
        schema_model: type[Any] | None = None,
        pre_validation_hooks: Sequence[BaseHook | ArrowHook] | None = None,
        post_validation_hooks: Sequence[BaseHook | ArrowHook] | None = None,
        logger: logging.Logger | None = None,
        report_update_interval: int = 1,
        executor: SingleThreadExecutor | MultiThreadExecutor | None = None,
        telemetry_controller: TelemetryController | None = None,
        use_column_pruning: bool = True,
    ) -> None:
        self.input_adapter = input_adapter
        self.output_adapter = output_adapter
        self.error_output_adapter = error_output_adapter
        self.schema_model = schema_model
        self.pre_validation_hooks = list(pre_validation_hooks or ())
        self.post_validation_hooks = list(post_validation_hooks or ())
        self.logger = logger or logging.getLogger("headrace.pipe")
        self.report_update_interval = report_update_interval
        self.executor = executor or SingleThreadExecutor()
        self.telemetry = telemetry_controller or TelemetryController()
        self.use_column_pruning = use_column_pruning
        self._reset()

    def _reset(self) -> None:
        self._report = PipeReport()
        self._thread: threading.Thread | None = None
        self._is_entered = False
        self._unseen_error: BaseException | None = None

    def __getstate__(self) -> dict[str, Any]:
        of_a_run = ("_report", "_thread", "_is_entered", "_unseen_error")
        return {name: value for name, value in vars(self).items() if name not in of_a_run}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._reset()

    def __repr__(self) -> str:
        source, target = type(self.input_adapter).__name__, type(self.output_adapter).__name__
        return f"<Pipe input={source} output={target}>"

    @property
    def report(self) -> PipeReport:
        return self._report

    def _input(self) -> BaseInputAdapter:
        if hasattr(self.input_adapter, "get_native_reader"):
            adapter: BaseInputAdapter = self.input_adapter
            return adapter
        if hasattr(self.input_adapter, "__arrow_c_stream__"):
            return ArrowInputAdapter(self.input_adapter)
        raise TypeError("`input_adapter` must be an input adapter or an Arrow stream")

    def _generators(self) -> list[PyGeneratorOutputAdapter]:
        outputs = (self.output_adapter, self.error_output_adapter)
        return [output for output in outputs if isinstance(output, PyGeneratorOutputAdapter)]

    def run(
        self,
        wait: bool = True,
        timeout: float | None = None,
        on_report_update: Callable[[PipeReport], object] | None = default_progress_reporter,
    ) -> bool:
        """Start and wait. False on timeout, with the run going on. Raises what failed the run."""
        try:
            if not self._is_entered:
                self.start()
            self._is_entered = False
            return not wait or _watch(self.wait, lambda: self._report, timeout, on_report_update)
        except KeyboardInterrupt:
            self.shutdown(timeout=None)
            raise

    def start(self, wait: bool = False) -> None:
        """Open the input and the outputs, and work in the background."""
        if self._report._join:
            raise RuntimeError("Pipe is already running")
        chain, control = Chain(self), _native.Control()
        reader = self._input().get_native_reader()
        output, errors = (
            None if adapter is None else adapter.get_native_writer()
            for adapter in (self.output_adapter, self.error_output_adapter)
        )
        for generator in self._generators():
            generator._begin(control)
        fresh = PipeReport(self._report.pipe_index, PipeStatus.RUNNING, start_time=datetime.now())
        vars(self._report).update(vars(fresh), _cancel=control.cancel, _join=self._join)
        failed_to_open = threading.Event()

        def work() -> None:
            error = None
            try:
                with self.telemetry.trace_span("rust_execution"), patient(10 * chain.batch_size):
                    _native.run_pipe(reader, chain, (output, errors), control)
            except BaseException as raised:
                error = raised
            if not chain.has_opened.is_set():
                failed_to_open.set()
            self._conclude(chain, error, control.is_cancelled)
            chain.has_opened.set()

        _running.add(self)
        context = contextvars.copy_context()
        self._thread = threading.Thread(target=context.run, args=(work,), daemon=True)
        self._thread.start()
        try:
            chain.has_opened.wait()
        finally:
            chain.on_caller(chain.has_opened.is_set() and not failed_to_open.is_set())
        if wait or failed_to_open.is_set():
            self.wait()

    def _conclude(self, chain: Chain, error: BaseException | None, is_cancelled: bool) -> None:
        chain.update_report()
        status = PipeStatus.COMPLETED if error is None else PipeStatus.FAILED
        if is_cancelled and isinstance(error, KeyboardInterrupt):
            status, error = PipeStatus.ABORTED, None
        if chain.failed and self.error_output_adapter is None:
            self.logger.warning("%d rows failed, and there is no error output", chain.failed)
        self._unseen_error = error
        if error is None:
            _running.discard(self)
        self._report._end(status, error)
        for generator in self._generators():
            generator._end(error, on_raise=self._mark_seen)

    def _mark_seen(self) -> None:
        self._unseen_error = None
        _running.discard(self)

    def _join(self, timeout: float | None) -> bool:
        with ExitStack() as waiting:
            for generator in self._generators():
                waiting.enter_context(generator._waited_for())
            return self._report._ended.wait(timeout)

    def wait(self, timeout: float | None = None) -> bool:
        """True once the run has ended, false on timeout. Raises what failed the run."""
        try:
            if not self._report.wait(timeout):
                return False
        except KeyboardInterrupt:
            self.shutdown(timeout=None)
            raise
        if (error := self._report.exception) is not None:
            self._mark_seen()
            raise error
        return True

    def shutdown(self, timeout: float | None = 5.0) -> None:
        """Stop within a batch, and wait for that. Hooks are torn down and nothing is published."""
        self._report.abort()
        if threading.current_thread() is not self._thread:
            self._report.wait(timeout)

    def _let_finish(self) -> None:
        """Wait for a run that will end, and stop one that may not."""
        generators, adapter = self._generators(), self._input()
        is_abandoned = any(generator._is_abandoned() for generator in generators)
        patience = _GRACE_SECONDS if generators or adapter._may_not_end else None
        if not self._report.wait(0.5 if is_abandoned else patience):
            self.logger.warning("the pipe had not finished, so it was stopped")
            self.shutdown()

    def __enter__(self: _Self) -> _Self:
        self.start()
        self._is_entered = True
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._is_entered = False
        if error is not None:
            return self.shutdown()
        try:
            self._let_finish()
        finally:
            self.shutdown()
        if self._unseen_error is not None:
            self.wait()

    @staticmethod
    def shutdown_engine() -> None:
        """Let every pipe that is under way finish. It also runs when the program ends."""
        for pipe in list(_running):
            if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
                pipe.shutdown()
            pipe._let_finish()
            if (error := pipe._unseen_error) is not None:
                pipe._mark_seen()
                pipe.logger.error("the pipe failed, and nothing waited for it", exc_info=error)


atexit.register(Pipe.shutdown_engine)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)
