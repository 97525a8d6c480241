"""What a pipeline's Python code sees of the process, and how that is put back afterwards."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator

from headrace._native import Scope

#: For each variable that a pipeline has exported, what the process had.
_replaced: dict[str, str | None] = {}


class _Shared:
    """A change to the whole process, which lasts while any thread is in the block."""

    def __init__(self, change: Callable[[], contextlib.AbstractContextManager[object]]) -> None:
        self._change, self._undo = change, contextlib.ExitStack()
        self._lock, self._users = threading.Lock(), 0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


@contextlib.contextmanager
def _restoring_variables() -> Iterator[None]:
    yield
    while _replaced:
        name, value = _replaced.popitem()
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


#: The process's variables outrank `.env`, so one pipeline's must not be there for the next.
variables_kept = _Shared(_restoring_variables)
_printing_to_stderr = _Shared(lambda: contextlib.redirect_stdout(sys.stderr))


def export_variables(scope: Scope) -> None:
    for name, value in scope.variables():
        if name and "=" not in name and os.environ.get(name) != value:
            _replaced.setdefault(name, os.environ.get(name))
            os.environ[name] = value


class Surroundings:
    """A pipeline's folder and variables, and where its `print` goes."""

    def __init__(self, scope: Scope) -> None:
        self.folder = os.fspath(scope.folder)
        self.needs_stdout = scope.needs_stdout
        export_variables(scope)

    def printing(self) -> contextlib.AbstractContextManager[object]:
        """Keeps `print` out of data that goes to stdout."""
        return _printing_to_stderr() if self.needs_stdout else _flushed()


@contextlib.contextmanager
def _flushed() -> Iterator[None]:
    try:
        yield
    finally:
        sys.stdout.flush()
