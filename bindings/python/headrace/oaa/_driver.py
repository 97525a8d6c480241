"""One run of an integration, in oaa-runner's order of steps."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from headrace._native import Stepwise
from headrace.oaa import _events, _payload
from headrace.oaa._model import Source
from headrace.oaa._provider import Store, kind_of
from headrace.oaa._registry import CommonHook, Function, OAAHookEvent, registry
from headrace.oaa._streams import Streams
from headrace.oaa._tables import to_engine
from headrace.oaa.app_runners.custom_app import CustomAppRunner
from headrace.oaa.models import VezaObjectType
from headrace.oaa.settings import config

_WITHOUT_PROVIDER = ("fetch", "PRE_RUN", "PRE_FETCH", "POST_DB_CONNECT", "LCM_")


class EntityRecord:
    """What a `RECORD_TRANSFORM` hook gets: `get` and `[]` read the row, attributes the entity."""

    def __init__(self, row: Any, entity: Any) -> None:
        vars(self).update(get=row.get, _row=row, _entity=entity)

    def __getitem__(self, name: str) -> Any:
        return self._row[name]

    def __getattr__(self, name: str) -> Any:
        is_entitys = self._entity is not None and hasattr(self._entity, name)
        return getattr(self._entity if is_entitys else self._row, name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self if self._entity is None else self._entity)[name] = value


def _key(source: Source, row: Any) -> Any:
    """The id under which a row's entity is kept."""
    if source.destination is VezaObjectType.EnrichedEntity:
        kind = source.entity_type or row.get("entity_type")
        return f"{kind}:{source.data_source_id or row.get('data_source_id')}:{row.get('id')}"
    names = ("identity", "unique_id")[:: 1 if source.destination is VezaObjectType.User else -1]
    return next((row[name] for name in names if name in row.flds), None)


class Driver:
    """`printing` gives stdout back to the engine, which hooks are kept from."""

    def __init__(
        self,
        run: Stepwise,
        streams: Streams,
        finishers: list[Function],
        printing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._run, self._streams, self._sources = run, streams, streams.model.sources
        self._finishers, self._printing = finishers, printing
        self._datasources, self._flags = run.push() or ([], [])
        self._stores: dict[str, Store] = defaultdict(Store)

    def _store(self, source: Source | None = None) -> Store:
        return self._stores[(source and source.datasource) or config.app.datasource]

    def _provider(self, source: Source | None = None) -> Any:
        return self._store(source).provider if self._datasources else None

    def runner(self) -> CustomAppRunner:
        return CustomAppRunner(self._provider(), self._flags)

    def sync(self) -> None:
        if self._datasources:
            self._run.open_delivery()
        for source in self._sources.values():
            self._streams.transform(source, self._provider())
        is_compact = bool(self._datasources) and not self._sees_provider()
        if not is_compact:
            self._create_entities()
            for source in self._sources.values():
                self._transform_records(source)
            for finish in self._finishers:
                with _events.blaming(f"`{finish.call.__module__}.run`"):
                    finish(self._provider(), sources=self._sources, config=config)
        # Nothing is published until every payload has been made and checked.
        wanted = {name: self._stage(name) for name in self._datasources if not is_compact}
        self._write_sinks(is_compact)
        for name, is_wanted in wanted.items():
            self._push(name, is_wanted)

    def _sees_provider(self) -> bool:
        """If no code does, the engine's compact entities serve, at a fraction of the cost."""
        times = [hook.event.value for hook in registry.hooks]
        times += [hook.when for hook in registry.common_hooks.values()]
        transforms = [
            source.record_transforms + source.record_transforms_non_stream
            for source in self._sources.values()
        ]
        is_hooked = any(not when.startswith(_WITHOUT_PROVIDER) for when in times)
        return is_hooked or any(transforms) or bool(self._finishers)

    def _create_entities(self) -> None:
        event, junctions = OAAHookEvent.PRE_CREATE_OAA, []
        for name, source in self._sources.items() if self._datasources else ():
            is_wanted = self._streams.announce(event, source, provider=self._provider(source))
            is_wanted &= self._run.announce(event.value, name, None)
            if not is_wanted:
                _events.log.warning("a PRE_CREATE_OAA hook has left out the source `%s`", name)
            match self._run.feeds(name):
                case (_, True):
                    junctions.append((source, is_wanted))
                case (_, False):
                    self._fold(source, is_wanted)
        for source, is_wanted in junctions:
            self._fold(source, is_wanted)
        for store in self._stores.values():
            store.end_folding()

    def _fold(self, source: Source, is_wanted: bool) -> None:
        store, rows = self._store(source), None
        if is_wanted:
            table = self._streams.settle(source)
            rows = to_engine(self._run, table, source.spill_to_disk, keeps_nulls=True)
            first = next(iter(source.records), None)
            store.has_integer_ids = first is not None and isinstance(_key(source, first), int)
        self._run.fold(source.source_name, rows, store)

    def _transform_records(self, source: Source) -> None:
        event = OAAHookEvent.RECORD_TRANSFORM
        named = [registry.non_streaming[name] for name in source.record_transforms_non_stream]
        hooks = _events.aimed_at(event, source)
        if not named and not hooks:
            return
        self._streams.settle(source)
        keywords = {"config": config, "provider": self._provider(source), "source": source}
        keywords["sources"] = self._sources
        for function in named:
            call = partial(function.call, **function.accepted(keywords))
            self._each_row(source, f"the record transform `{function.name}`", call)
        kind = kind_of(source.destination.value) if self._datasources else None

        def show(hook: Function, row: Any) -> None:
            source._record = row
            found = None if kind is None else self._store(source).entity(kind, _key(source, row))
            hook(event=event, record=EntityRecord(row, found), **keywords)

        for hook in hooks:
            self._each_row(source, f"the {event.value} hook `{hook.name}`", partial(show, hook))
        source._record = None

    @staticmethod
    def _each_row(source: Source, culprit: str, call: Callable[[Any], object]) -> None:
        for row in source.records:
            try:
                call(row)
            except Exception as error:
                _events.blame(error, culprit, source, row.get("row"))
                raise

    def _pusher(self) -> tuple[CommonHook, Any] | None:
        for name, options in self._streams.model.common_hooks(None):
            hook = registry.common_hooks.get(name)
            if hook and hook.when == "push":
                return hook, options
            if not hook and name == "sqlite_streaming_push":
                break
        return None

    def _stage(self, name: str) -> bool:
        event, store = OAAHookEvent.PRE_PUSH_OAA, self._stores[name]
        is_wanted = self._streams.announce(event, None, provider=store.provider)
        is_wanted &= self._run.announce(event.value, name, None)
        if not is_wanted:
            _events.log.warning("a PRE_PUSH_OAA hook has held back the data source `%s`", name)
        else:
            # A push hook's payload is checked and guarded too, but its entities must stay.
            free = (lambda: None) if self._pusher() else store.free
            self._run.stage(name, _payload.pieces(store.provider), free)
        return is_wanted

    def _write_sinks(self, with_payloads: bool) -> None:
        tables = []
        for name, source in self._sources.items():
            is_written = self._run.is_written(name)
            if is_written or (with_payloads and self._run.feeds(name)):
                on_disk = source.spill_to_disk
                rows = to_engine(self._run, source.stream, on_disk, keeps_nulls=not is_written)
                tables.append((name, rows))
        with self._printing():
            self._run.finish(tables, with_payloads)

    def _push(self, name: str, is_wanted: bool) -> None:
        event, provider = OAAHookEvent.POST_PUSH_OAA, self._stores[name].provider
        receipt, datasource_id, response = None, None, None
        if is_wanted and (pusher := self._pusher()):
            hook, options = pusher
            with _events.blaming(f"the push hook `{hook.name}`"):
                datasource_id, response = hook(
                    runner=self.runner(), provider=provider, datasource_name=name, options=options
                ) or (None, None)
        elif is_wanted:
            with self._printing():
                receipt = self._run.send(name)
            if receipt:
                datasource_id, response = receipt[0], json.loads(receipt[1] or "null")
        answer = {"response": response, "veza_response": response, "datasource_id": datasource_id}
        self._streams.announce(event, None, provider=provider, **answer)
        self._run.announce(event.value, name, receipt)
