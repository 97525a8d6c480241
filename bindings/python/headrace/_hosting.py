"""Makes the hooks, sources and sinks that a pipeline file names with `class:`."""

import importlib
import inspect
import os
import sys
from typing import Any

from headrace._chain import checked, priority_of
from headrace._errors import require
from headrace._native import ConfigError, Scope
from headrace._surroundings import Surroundings
from headrace.hooks.base import ArrowHook
from headrace.structs import HookStore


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
        self.priority = priority_of(hook)
        self.needs_all_rows = bool(getattr(hook, "needs_all_rows", False))
        self.takes_arrow = isinstance(hook, ArrowHook)
        if self.takes_arrow:
            require("pyarrow", "arrow")

    def setup(self, store: HookStore) -> None:
        with self._surroundings.printing():
            getattr(self._hook, "setup", id)(store)

    def execute(self, batch: Any, store: HookStore) -> Any:
        with self._surroundings.printing():
            result = self._hook.execute(batch, store)
        return result if self.takes_arrow else checked(self._hook, result)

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
    if runner.needs_all_rows and workers > 1:
        raise ConfigError(f"`{name}` needs all the rows, so it cannot have `workers`")
    from headrace._workers import Pool

    return Pool((name, options, surroundings), runner, workers)


def _adapter(name: str, options: dict[str, Any], scope: Scope, method: str) -> object:
    adapter = _make(name, options, Surroundings(scope), method)
    if getattr(adapter, "get_hooks", list)():
        raise ConfigError(f"`{name}` brings hooks of its own, which only a `Pipe` runs")
    return adapter


def source(name: str, options: dict[str, Any], scope: Scope, _: None) -> object:
    return _adapter(name, options, scope, "get_native_reader")


def sink(name: str, options: dict[str, Any], scope: Scope, _: None) -> object:
    return _adapter(name, options, scope, "get_native_writer")


def explain(entry: dict[str, Any]) -> tuple[str | None, str]:
    """The column and the reason for which a hook has marked an entry as failed."""
    errors = [e if isinstance(e, dict) else {"msg": e} for e in entry.get("errors") or ()]
    columns = [part for error in errors for part in error.get("loc", ()) if isinstance(part, str)]
    reason = "; ".join(str(error.get("msg", error)) for error in errors)
    return next(iter(columns), None), reason or "a hook marked it as failed"
