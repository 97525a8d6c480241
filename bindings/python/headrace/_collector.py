"""Keeps Python's cycle collector from walking objects that are all alive."""

import contextlib
import gc
import threading
from collections.abc import Iterator

_lock = threading.Lock()
_wanted: list[int] = []
_usual = [gc.get_threshold()[0]]


@contextlib.contextmanager
def patient(objects: int) -> Iterator[None]:
    """Collections wait until this many more objects have been made than freed."""
    with _lock:
        if not _wanted:
            _usual[0] = gc.get_threshold()[0]
        _wanted.append(objects)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _wanted.remove(objects)
            _apply()


def _apply() -> None:
    # Zero means that the program has turned collections off.
    gc.set_threshold(_usual[0] and max(_usual + _wanted))
