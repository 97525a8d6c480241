"""Each source's stream: its fetch, and the steps up to `POST_TRANSFORM`, queued but not yet run."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import petl

from headrace._native import PipelineError, Stepwise, Table
from headrace.oaa import _events
from headrace.oaa._model import Model, Source
from headrace.oaa._registry import Function, OAAHookEvent, RecordTransform, registry
from headrace.oaa._tables import EngineTable, to_engine
from headrace.oaa.models import SourceType
from headrace.oaa.modules.lazy_dicts import lazy_dict_table
from headrace.oaa.settings import config

_FILTER = "filter_stream_by_field"


def _as_table(fetched: Any) -> Any:
    """A fetch may return a table, dicts, or rows after a header."""
    if isinstance(fetched, petl.Table):
        return fetched
    if fetched is None or isinstance(fetched, str | bytes | Mapping):
        raise TypeError(f"a fetch must return a table or dicts, not {type(fetched).__name__}")
    rows = iter(fetched)
    first = next(rows, None)
    if first is None or isinstance(first, Mapping):
        return lazy_dict_table(() if first is None else chain([first], rows))
    return petl.wrap([first, *rows])


class Streams:
    """`run` is `None` during `PRE_RUN`, when the engine is not ready yet."""

    def __init__(self, find_fetch: Callable[[str], Function]) -> None:
        self._find_fetch = find_fetch
        self._fetched: dict[str, Any] = {}
        self.model: Model
        self.run: Stepwise | None = None

    @property
    def _engine(self) -> Stepwise:
        if self.run is None:
            raise PipelineError("only CSV files and modules can be read as early as PRE_RUN")
        return self.run

    def announce(self, event: OAAHookEvent, source: Source | None, **keywords: Any) -> bool:
        """Calls the event's hooks, then its common hooks. False if any of them returns that."""
        keywords |= {"config": config, "sources": self.model.sources}
        if source:
            keywords["source"] = source
        results, filtered = _events.fire(event, keywords), None
        # An event that is about no source concerns the hooks of every one.
        scopes = [source] if source else [None, *self.model.sources.values()]
        everywhere = 0 if source else len(self.model.common_hooks(None))
        for scope in scopes:
            for name, options in self.model.common_hooks(scope)[everywhere if scope else 0 :]:
                hook = registry.common_hooks.get(name)
                if hook and hook.when == event.value:
                    results.append(_events.call(hook, event, keywords | {"options": options}))
                elif (
                    not hook and name == _FILTER and event is OAAHookEvent.PRE_TRANSFORM and source
                ):
                    filtered = self._queue(source, "filter", after=filtered)
        return not any(result is False for result in results)

    def fetch(self, source: Source) -> Any:
        name, connection = source.source_name, self.model.connections.get(source.connection)
        if name not in self._fetched:
            self._fetched[name] = None
            self.announce(OAAHookEvent.PRE_FETCH, source, connection=connection)
            if source._stream is not None:
                return source._stream
            self._fetched[name] = self._fetch_with_modules(source, connection)
        table, delimiter = self._fetched[name], (source.params or {}).get("delimiter")
        if self.run is None and (table is not None or source.csv_filepath):
            if table is None:
                table = petl.fromcsv(source.csv_filepath, "utf-8-sig", delimiter=delimiter or ",")
            return numbered(table)
        self._engine.announce(OAAHookEvent.PRE_FETCH.value, name, None)
        self._fetched[name] = None
        with _events.blaming("the fetch", source):
            rows = self._engine.run(name, "read", self._input(source, table), self._side)
        source._stream = EngineTable(self._engine, lambda: rows)
        return source._stream

    def _input(self, source: Source, table: Any) -> Table | tuple[Any, str | None] | None:
        """`None` if the engine reads the source as the file describes it."""
        if table is None and source.source:
            parents = [source.source] if isinstance(source.source, str) else source.source
            streams = [self.model.sources[parent].stream for parent in parents]
            table = petl.cat(*streams) if len(streams) > 1 else streams[0]
        if table is not None:
            return to_engine(self._engine, table, source.spill_to_disk)
        connection = self.model.connections.get(source.connection)
        edited: list[tuple[object, str]] = [
            (source, key) for key in ("params", "csv_filepath", "query")
        ]
        edited += [(connection, key) for key in ("params", "auth", "uri", "method") if connection]
        changed = [key for owner, key in edited if self.model.changed(owner, key)]
        if changed and source.source_type is SourceType.CSV:
            return source.csv_filepath, (source.params or {}).get("delimiter")
        if changed:
            message = "`%s` is read as its config says; what a hook put in `%s` is not used"
            _events.log.warning(message, source.source_name, changed[0])
        return None

    def _fetch_with_modules(self, source: Source, connection: Any) -> Any:
        if source.csv_filepath or source.source:
            return None
        everywhere, named = len(self.model.common_hooks(None)), self.model.common_hooks(source)
        for name, options in named[everywhere:] + named[:everywhere]:
            hook = registry.common_hooks.get(name)
            if not hook and name == "concurrent_fetch":
                return None
            if hook and hook.when == "fetch":
                with _events.blaming(f"the fetch hook `{name}`", source):
                    fetched = hook(connection=connection, source=source, options=options)
                    if fetched is not None:
                        return _as_table(fetched)
                break
        module = connection and (connection.custom_module or connection.fetch_module)
        if not module:
            return None
        with _events.blaming(f"the `fetch` of `{module}`", source):
            fetch = self._find_fetch(module)
            if connection.custom_module:
                return _as_table(fetch(connection=connection, source=source))
            return _as_table(fetch(connection, **{"source": source} if _names(fetch) else {}))

    def _side(self, name: str) -> Table:
        source = self.model.sources[name]
        return to_engine(self._engine, source.stream, source.spill_to_disk)

    def _queue(
        self, source: Source, segment: str, after: EngineTable | None = None, gap: str | None = None
    ) -> EngineTable:
        table, run = source.stream, self._engine

        def make() -> Table:
            # The engine hands out a source's filters in order, used or not.
            if after is not None:
                after.header()
            with _events.blaming("the stream", source):
                rows = to_engine(run, table, source.spill_to_disk)
            return run.run(source.source_name, segment, rows, self._side)

        source._stream = queued = EngineTable(run, make, gap)
        return queued

    def transform(self, source: Source, provider: Any) -> None:
        name, run = source.source_name, self._engine
        if source.stream_transforms:
            self._queue(source, "stream")
        self.announce(OAAHookEvent.PRE_TRANSFORM, source, provider=provider)
        run.announce(OAAHookEvent.PRE_TRANSFORM.value, name, None)
        keywords = {"config": config, "provider": provider, "sources": self.model.sources}
        keywords["source"] = source
        for function in source.record_transforms:
            rows = _transformed(source.stream, registry.streaming[function], keywords)
            source._stream = _Once(rows)
        for hook in _events.aimed_at(OAAHookEvent.RECORD_TRANSFORM_STREAM, source):
            source._stream = lazy_dict_table(_hooked(source.stream, hook, keywords))
        self._queue(source, "mapping", gap="" if config.app.name else None)
        self.announce(OAAHookEvent.POST_TRANSFORM, source, provider=provider)
        run.announce(OAAHookEvent.POST_TRANSFORM.value, name, None)

    def settle(self, source: Source) -> Any:
        """Makes a stream that a hook has rebuilt a table that is worked out once, with `row`."""
        table, run = source.stream, self._engine
        if not isinstance(table, EngineTable) or "row" not in table.header():
            with _events.blaming("the stream", source):
                rows = to_engine(run, numbered(table), source.spill_to_disk)
            source._stream = EngineTable(run, lambda: rows)
        return source._stream


def _names(fetch: Function) -> bool:
    return "source" in list(fetch.parameters)[1:]


def numbered(table: Any) -> Any:
    return table if "row" in petl.header(table) else petl.addrownumbers(table)


class _Once(petl.Table):  # type: ignore[misc]
    """Rows on their way to the engine, which reads them once."""

    def __init__(self, rows: Iterator[Any]) -> None:
        self._rows = rows

    def __iter__(self) -> Iterator[Any]:
        return self._rows


def _transformed(table: Any, function: RecordTransform, keywords: dict[str, Any]) -> Iterator[Any]:
    rows = iter(table)
    header = list(next(rows, ()))
    wanted = list(dict.fromkeys(header + function.added))
    yield wanted
    keys, call, given = set(wanted), function.call, function.accepted(keywords)
    for number, row in enumerate(rows, 1):
        record = OrderedDict(zip(header, row, strict=False))
        number = record.get("row", number)
        try:
            result = call(record, **given)
            if not isinstance(result, Mapping):
                raise TypeError(f"it must return the record, not {type(result).__name__}")
            if result.keys() != keys:
                raise ValueError(_mismatch(result, wanted))
        except Exception as error:
            culprit = f"the record transform `{function.name}`"
            _events.blame(error, culprit, keywords["source"], number)
            raise
        yield [result[name] for name in wanted]


def _mismatch(result: Mapping[str, Any], wanted: list[str]) -> str:
    extra = [name for name in result if name not in wanted]
    if extra:
        return f"it adds {extra}; list what it adds in `@record_transform(add_field=[...])`"
    return f"its result lacks {[name for name in wanted if name not in result]}"


def _hooked(table: Any, hook: Function, keywords: dict[str, Any]) -> Iterator[Mapping[str, Any]]:
    event = OAAHookEvent.RECORD_TRANSFORM_STREAM
    for record in petl.dicts(table):
        try:
            result = hook(event=event, record=record, **keywords)
        except Exception as error:
            culprit = f"the {event.value} hook `{hook.name}`"
            _events.blame(error, culprit, keywords["source"], record.get("row"))
            raise
        yield record if result is None else result
