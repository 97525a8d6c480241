"""An integration's modules, as the engine's loader asks for them."""

import contextlib
import functools
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from headrace import _native
from headrace._collector import patient
from headrace._errors import require
from headrace._native import ConfigError, Scope, Stepwise
from headrace._surroundings import export_variables
from headrace.oaa import _commands, _events, _imports
from headrace.oaa._registry import Function, OAAHookEvent, registry
from headrace.oaa.settings import _mapping, config


def load(written: dict[str, Any], file: PathLike[str], scope: Scope) -> "Integration":
    for module in ("petl", "oaaclient.templates"):
        require(module, "oaa")
    integration = Integration(Path(file).absolute().parent, scope)
    try:
        integration.open(written)
    except BaseException:
        integration.close()
        raise
    return integration


class _ToEngineLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _native.log(record.levelno, self.format(record))


class Database:
    """A source's database session at `POST_DB_CONNECT`. The statements run as the hook returns."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.statements: list[str] = []

    def execute(self, sql: str) -> None:
        self.statements.append(sql)

    executescript = execute

    def cursor(self) -> "Database":
        return self

    def commit(self) -> None:
        """Each statement takes effect at once, so there is nothing left to do."""

    close = commit


class Integration:
    def __init__(self, base: Path, scope: Scope) -> None:
        from headrace.oaa._model import Model
        from headrace.oaa._streams import Streams

        #: Cells that have no Arrow form. Tables hold their positions here.
        self.handles: list[Any] = []
        self._scope, self._base, self._folder = scope, base, base
        self._cleanup = contextlib.ExitStack()
        self._streams = Streams(self._find_fetch)
        self._model = self._streams.model = Model(base, self._streams.fetch)
        self._finishers: list[Function] = []
        self._stdout: int | None = None

    def open(self, written: dict[str, Any]) -> None:
        self._folder = (self._base / str(written.get("module_directory") or ".")).resolve()
        if not self._folder.is_dir():
            raise ConfigError(f"the `module_directory` {self._folder} does not exist")
        self._cleanup.callback(registry.checkpoint())
        self._cleanup.callback(_restore_environment, dict(os.environ))
        self._cleanup.enter_context(_imports.importable(self._folder))
        names = written.get("logic_modules") or []
        with self._hosting():
            self._model.read(written)
            for name in [names] if isinstance(names, str) else names:
                with _events.blaming(f"the module `{name}`"):
                    finish = getattr(_imports.load(str(name), self._folder), "run", None)
                self._finishers += [Function(finish)] if callable(finish) else []
        self._forward_logs()
        named = [str(connection.name) for connection in self._model.connections.values()]
        _events.warn_of_mistakes(self._model.sources, [*self._model.connections, *named])
        self._check_record_transforms(_mapping(written.get("sources")))

    def close(self) -> None:
        self._cleanup.close()
        self._streams.run = None
        vars(config).clear()
        self._model.sources.clear()

    def _forward_logs(self) -> None:
        root = logging.getLogger()
        if _native.is_command() and not root.handlers:
            root.addHandler(_ToEngineLog())
            is_verbose = (config.log_level or os.environ.get("LOG_LEVEL")) == "DEBUG"
            root.setLevel(logging.DEBUG if is_verbose else logging.INFO)

    def _check_record_transforms(self, sources: dict[str, Any]) -> None:
        offered = {
            "record_transforms": registry.streaming,
            "record_transforms_non_stream": registry.non_streaming,
        }
        for source, entry in sources.items():
            for (key, known), other in zip(offered.items(), reversed(offered), strict=True):
                names = _mapping(entry).get(key)
                for name in map(str, names if isinstance(names, list) else ()):
                    if name not in known:
                        fix = f"list it under `{other}`" if name in offered[other] else None
                        fix = fix or "add its module to `logic_modules`, or correct the name"
                        raise ConfigError(f"`{source}` has no `{name}` for its `{key}`; {fix}")

    def _find_fetch(self, module: str) -> Function:
        fetch = getattr(_imports.load(module, self._folder), "fetch", None)
        if not callable(fetch):
            raise ConfigError(f"the module `{module}` has no function `fetch`")
        return Function(fetch)

    @contextlib.contextmanager
    def _hosting(self) -> Iterator[None]:
        """While modules run they share the run's variables, and cannot print into its data."""
        export_variables(self._scope)
        before = dict(os.environ)
        with contextlib.ExitStack() as diverted:
            diverted.callback(sys.stdout.flush)
            if self._scope.needs_stdout and self._stdout is None:
                diverted.enter_context(self._diverting_stdout())
            yield
        for name, value in os.environ.items() - before.items():
            self._scope.set_variable(name, value)

    @contextlib.contextmanager
    def _diverting_stdout(self) -> Iterator[None]:
        """The descriptor too, which a hook's child processes inherit."""
        sys.stdout.flush()
        self._stdout = original = os.dup(1)
        os.dup2(2, 1)
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        finally:
            sys.stdout.flush()
            os.dup2(original, 1)
            os.close(original)
            self._stdout = None

    @contextlib.contextmanager
    def _printing(self) -> Iterator[None]:
        (sys.__stdout__ or sys.stdout).flush()
        if self._stdout is None:
            yield
            return
        os.dup2(self._stdout, 1)
        try:
            yield
        finally:
            os.dup2(2, 1)

    def registered(self) -> tuple[list[tuple[str, str]], list[str], list[str], bool]:
        common_hooks = [(name, hook.when) for name, hook in registry.common_hooks.items()]
        listens = bool(registry.on(OAAHookEvent.PRE_RUN))
        return common_hooks, list(registry.backends), list(registry.transformers), listens

    def pre_run(self, common_hook: tuple[str, Any] | None) -> None:
        event, keywords = OAAHookEvent.PRE_RUN, {"config": config, "sources": self._model.sources}
        with self._hosting():
            if common_hook is None:
                _events.fire(event, keywords)
            else:
                name, options = common_hook
                _events.call(
                    registry.common_hooks[name], event, keywords | {"options": options or {}}
                )

    def connected(self, source_name: str) -> list[str]:
        """The statements for a source's new database session."""
        source = self._model.sources[source_name]
        database = Database(source.connection)
        self._streams.announce(OAAHookEvent.POST_DB_CONNECT, source, connection=database)
        return database.statements

    def credential(self, backend: str, options: dict[str, Any] | None) -> str:
        with self._hosting(), _events.blaming(f"the credential backend `{backend}`"):
            secret = registry.backends[backend](options or {})
            if not isinstance(secret, str):
                raise TypeError(f"it must return the secret as text, not {type(secret).__name__}")
        return secret

    def transform(self, name: str, options: Any) -> tuple[str, Callable[..., Iterator[Any]]]:
        from headrace.oaa._tables import as_records

        transformer, culprit = registry.transformers[name], f"the transformer `{name}`"
        each: Callable[..., Any]
        if transformer.has_inner:
            with self._hosting(), _events.blaming(culprit):
                each = transformer(options=options)
        else:
            given = transformer.accepted({"options": options})
            each = functools.partial(transformer.call, **given)

        def apply(header: list[str], rows: list[Any], values: list[Any]) -> Iterator[Any]:
            records = as_records(header, rows)
            by_mode: dict[str, list[Any]] = {
                "convert": [values, records],
                "add": [records],
                "select": [values],
            }
            with _events.blaming(culprit):
                yield from map(each, *by_mode[transformer.mode])

        return transformer.mode, apply

    def drive(self, run: Stepwise, command: str | None) -> None:
        from headrace.oaa._driver import Driver

        # Entities live to the end, and the collector would walk them all again and again.
        with patient(200_000), self._hosting():
            self._model.read(run.config())
            self._streams.run = run
            driver = Driver(run, self._streams, self._finishers, self._printing)
            if command is None:
                driver.sync()
            elif command.startswith("lcm_"):
                _commands.manage_lifecycle(command, self._answer)
            else:
                for connection in self._model.connections.values():
                    if module := connection.custom_module or connection.fetch_module:
                        self._find_fetch(module)
                _commands.check(driver.runner())

    def _answer(self, value: object) -> None:
        with self._printing(), open(1, "w", closefd=False) as stdout:
            print(json.dumps(value, default=str), file=stdout)


def _restore_environment(saved: dict[str, str]) -> None:
    for name in os.environ.keys() - saved.keys():
        del os.environ[name]
    os.environ.update(saved)
