"""Runs each pipe in a process on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from headrace._native import PipelineError
from headrace.engines._watched import WatchedEngine, run_in_worker
from headrace.pipe import _ROLES, Pipe
from headrace.report import PipeReport


def _work(pipe: Pipe, line: Connection, turn: Any) -> None:
    # Ctrl-C reaches the whole group, and it is for the driver to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    driver = os.getppid()

    def stop_when_told() -> None:
        while not line.poll(0.2) and os.getppid() == driver:
            pass
        # The run may not have begun, and beginning resets the report.
        while True:
            pipe.report.abort()
            time.sleep(0.05)

    def update(report: PipeReport) -> None:
        if not report.is_finished:
            line.send(report)

    with turn:
        threading.Thread(target=stop_when_told, daemon=True).start()
        line.send(run_in_worker(pipe, update))


class MultiProcessEngine(WatchedEngine):
    """Each worker has its own copy of the hooks, so their state never reaches this process."""

    _most_at_once: int | None = None

    def __init__(self) -> None:
        super().__init__()
        self._workers: dict[Connection, tuple[int, BaseProcess]] = {}

    def _launch(self, pipes: dict[int, Pipe]) -> None:
        adapters = [getattr(pipe, role) for pipe in pipes.values() for role in _ROLES]
        is_loaded = "deltalake" in sys.modules or "pyiceberg" in sys.modules
        needs_spawn = is_loaded and any(hasattr(adapter, "_needs_spawn") for adapter in adapters)
        context: Any = multiprocessing.get_context("spawn" if needs_spawn else None)
        self._turn = context.Semaphore(self._most_at_once or max(len(pipes), 1))
        for index, pipe in pipes.items():
            line, far_end = context.Pipe()
            worker = context.Process(target=_work, args=(pipe, far_end, self._turn))
            worker.start()
            far_end.close()
            self._workers[line] = index, worker

    def _gather(self) -> None:
        while self._workers and not self._stopping.is_set():
            self._listen()

    def _listen(self) -> None:
        ready = wait(list(self._workers), 0.05)
        for line, (index, worker) in list(self._workers.items()):
            if line not in ready and (worker.is_alive() or line.poll()):
                continue
            try:
                if not line.poll():
                    raise EOFError
                self._record(index, line.recv())
            except (EOFError, OSError):
                worker.join()
                self._fail(
                    index, PipelineError(f"worker {index} died with status {worker.exitcode}")
                )
            if self._reports[index].is_finished:
                del self._workers[line]
                worker.join()
                line.close()

    def _release(self) -> None:
        deadline = time.monotonic() + self._patience
        for line in self._workers:
            try:
                line.send("stop")
            except OSError:
                continue
        while self._workers and time.monotonic() < deadline:
            self._listen()
        while self._workers:
            line, (_, worker) = self._workers.popitem()
            worker.kill()
            worker.join()
            line.close()
