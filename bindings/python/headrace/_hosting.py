"""Makes the hooks, sources and sinks that a pipeline file names with `class:`."""

import contextlib
import importlib
import inspect
import os
import sys
from collections.abc import Iterator
from typing import Any

from headrace._errors import require
from headrace._native import ConfigError, Scope
from headrace.hooks.base import ArrowHook, HookPriority
from headrace.structs import HookStore


class Surroundings:
    """What a pipeline's Python code sees: its folder on the path, and its variables."""

    def __init__(self, scope: Scope) -> None:
        self.folder = os.fspath(scope.folder)
        self.needs_stdout = scope.needs_stdout
        os.environ.update(pair for pair in scope.variables() if pair[0] and "=" not in pair[0])

    def printing(self) -> contextlib.AbstractContextManager[object]:
        """Keeps `print` out of data that goes to stdout."""
        return contextlib.redirect_stdout(sys.stderr) if self.needs_stdout else _flushed()


@contextlib.contextmanager
def _flushed() -> Iterator[None]:
    try:
        yield
    finally:
        sys.stdout.flush()


def forget_namesake(module: str, folder: str) -> None:
    """Two pipelines in one process may each have a module of this name."""
    top = module.partition(".")[0]
    loaded = getattr(sys.modules.get(top), "__file__", None)
    own = [os.path.join(folder, top, "__init__.py"), os.path.join(folder, f"{top}.py")]
    if loaded and loaded not in own and top in _ours and any(map(os.path.exists, own)):
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]
    if top not in sys.modules:
        _ours.add(top)


_ours: set[str] = set()


def instantiate(name: str, options: dict[str, Any], folder: str, method: str) -> Any:
    module, _, attribute = name.replace(":", ".").rpartition(".")
    if not module:
        raise ConfigError(f"write `{name}` as `module.Class`")
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    forget_namesake(module, folder)
    importlib.invalidate_caches()
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ConfigError(f"no module `{module}` in {folder} or on Python's path") from None
    if not hasattr(found, method) or not callable(found):
        raise ConfigError(f"`{module}` has no class `{attribute}` with the method `{method}`")
    try:
        inspect.signature(found).bind(**options)
    except TypeError as error:
        raise ConfigError(f"the `options` do not fit `{attribute}`: {error}") from None
    return found(**options)


class Runner:
    """One hook object, as the engine calls it."""

    def __init__(self, hook: Any, surroundings: Surroundings) -> None:
        self._hook, self._surroundings = hook, surroundings
        self.priority = int(getattr(hook, "priority", HookPriority.NORMAL))
        self.takes_arrow = isinstance(hook, ArrowHook)
        if self.takes_arrow:
            require("pyarrow", "arrow")

    def setup(self, store: HookStore) -> None:
        with self._surroundings.printing():
            getattr(self._hook, "setup", id)(store)

    def execute(self, batch: Any, store: HookStore) -> Any:
        with self._surroundings.printing():
            result = self._hook.execute(batch, store)
        if not self.takes_arrow and not isinstance(result, list):
            raise TypeError(
                f"`execute` must return the list of entries, not {type(result).__name__}"
            )
        return result

    def teardown(self, store: HookStore) -> None:
        with self._surroundings.printing():
            getattr(self._hook, "teardown", id)(store)


def _make(name: str, options: dict[str, Any], surroundings: Surroundings, method: str) -> Any:
    with surroundings.printing():
        return instantiate(name, options, surroundings.folder, method)


def hook(name: str, options: dict[str, Any], scope: Scope, workers: int | None) -> object:
    surroundings = Surroundings(scope)
    runner = Runner(_make(name, options, surroundings, "execute"), surroundings)
    if workers is None:
        return runner
    from headrace._workers import Pool

    return Pool((name, options, surroundings), runner, workers)


def source(name: str, options: dict[str, Any], scope: Scope, _: None) -> object:
    return _make(name, options, Surroundings(scope), "get_native_reader")


def sink(name: str, options: dict[str, Any], scope: Scope, _: None) -> object:
    return _make(name, options, Surroundings(scope), "get_native_writer")


def explain(entry: dict[str, Any]) -> tuple[str | None, str]:
    """The column and the reason for which a hook has marked an entry as failed."""
    errors = [e if isinstance(e, dict) else {"msg": e} for e in entry.get("errors") or ()]
    columns = [part for error in errors for part in error.get("loc", ()) if isinstance(part, str)]
    reason = "; ".join(str(error.get("msg", error)) for error in errors)
    return next(iter(columns), None), reason or "a hook marked it as failed"
