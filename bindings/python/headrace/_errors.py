"""Exceptions on their way through the engine and between processes."""

import importlib
import pickle
import traceback
from pathlib import Path
from types import ModuleType

from headrace._native import ConfigError, PipelineError

_PACKAGE = str(Path(__file__).parent)


def add_note(error: BaseException, note: str) -> None:
    notes = error.__dict__.setdefault("__notes__", [])
    if note not in notes:
        notes.append(note)


def locate(error: BaseException, node: str | None, hook: str | None, place: str | None) -> None:
    """Say where in a pipeline an exception was raised."""
    # A pipe's nodes and its one hook have names that its user never chose.
    parts = [place] if hook == "hooks" else [node, hook and f"hook `{hook}`", place]
    if any(parts):
        add_note(error, "at " + ": ".join(part for part in parts if part))


def describe(error: BaseException) -> str:
    """The exception and its notes, then the traceback of the user's own frames."""
    if isinstance(error, PipelineError):
        return "\n".join([str(error), *getattr(error, "__notes__", ())])
    report = traceback.TracebackException.from_exception(error)
    skipped = (_PACKAGE, "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(skipped)]
    text = "".join(report.format()).rstrip()
    notes = [note for note in getattr(error, "__notes__", ()) if note not in text]
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    return "\n".join([summary, text, *notes]) if report.stack else "\n".join([text, *notes])


def portable(error: BaseException) -> BaseException:
    """An exception that can be sent to another process, with its traceback as a note."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = PipelineError(f"{type(error).__name__}: {error}")
        copy.__dict__["__notes__"] = list(getattr(error, "__notes__", ()))
    if frames and not isinstance(error, PipelineError):
        add_note(copy, f"Traceback in the worker (most recent call last):\n{frames.rstrip()}")
    return copy


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        install = f"pip install 'headrace[{extra}]'"
        raise ConfigError(f"`{missing.name}` is not installed; run `{install}`") from missing
