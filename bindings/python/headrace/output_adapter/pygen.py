"""Hands the rows to a loop."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from headrace import _native
from headrace.output_adapter.base import BaseOutputAdapter

_POLL_SECONDS = 0.05


class PyGeneratorOutputAdapter(BaseOutputAdapter):
    """Iterate it, during or after the run. A failed run raises in the loop.

    A full queue holds the pipe back, except while the pipe is waited for and no other thread is
    there to take the rows.
    """

    streams = True

    def __init__(self, queue_size: int = 1000) -> None:
        self.queue_size = queue_size
        self._rows: deque[Any] = deque()
        self._changed = threading.Condition()
        self._control = _native.Control()
        self._has_ended = False
        self._failure: tuple[BaseException, Callable[[], None]] | None = None
        self._consumer: threading.Thread | None = None
        self._waiters: list[threading.Thread] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.queue_size,)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        with self._changed:
            self._consumer = threading.current_thread()
            self._changed.wait_for(lambda: self._rows or self._has_ended)
            if self._rows:
                if len(self._rows) == (self.queue_size + 1) // 2:
                    self._changed.notify_all()
                return self._rows.popleft()
            if self._failure is None:
                raise StopIteration
            error, on_raise = self._failure
            on_raise()
            raise error

    def write(self, rows: list[Any]) -> None:
        with self._changed:
            done = 0
            while done < len(rows) and not self._control.is_cancelled:
                room = len(rows) if self._is_stuck() else max(self.queue_size, 1) - len(self._rows)
                if room <= 0:
                    self._changed.wait(_POLL_SECONDS)
                    continue
                self._rows.extend(rows[done : done + room])
                done += room
                self._changed.notify_all()

    def _has_consumer_besides(self, threads: list[threading.Thread]) -> bool:
        consumer = self._consumer
        return consumer is not None and consumer.is_alive() and consumer not in threads

    def _is_stuck(self) -> bool:
        return bool(self._waiters) and not self._has_consumer_besides(self._waiters)

    def _is_abandoned(self) -> bool:
        """Whether this thread began to take the rows and has left off."""
        return self._consumer is threading.current_thread() and not self._has_ended

    @contextmanager
    def _waited_for(self) -> Iterator[None]:
        with self._changed:
            self._waiters.append(threading.current_thread())
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._waiters.remove(threading.current_thread())

    def _begin(self, control: _native.Control) -> None:
        with self._changed:
            self._control, self._has_ended, self._failure = control, False, None

    def _end(self, error: BaseException | None, on_raise: Callable[[], None]) -> None:
        with self._changed:
            self._has_ended, self._failure = True, None if error is None else (error, on_raise)
            self._changed.notify_all()
