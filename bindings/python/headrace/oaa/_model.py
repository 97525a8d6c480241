"""The sources and connections that hooks see."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headrace.oaa import settings
from headrace.oaa._tables import Records
from headrace.oaa.models import Method, SourceType, VezaObjectType
from headrace.oaa.settings import Block, Config, _mapping, config

_LISTS = "stream_transforms record_transforms record_transforms_non_stream common_hooks".split()
_SOURCE_KEYS = """params query connection resource_type datasource spill_to_disk source tree
mapping_filepath default_fields generators do_perm_mapping entity_type data_source_id
csv_provider_id""".split()
_CONNECTION_KEYS = """connection_type required_env custom_module fetch_module query uri auth
max_results path response_type""".split()


class Source:
    """One entry of `sources`. `stream` is a petl table, fetched when it is first asked for."""

    __slots__ = (
        *_LISTS,
        *_SOURCE_KEYS,
        *"source_name source_type destination csv_filepath field_mapping".split(),
        *"_stream _fetch _record".split(),
    )
    source_name: str

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, name: str, fetch: Callable[["Source"], Any]) -> None:
        self.source_name, self._fetch = name, fetch
        self._stream: Any = None
        self._record: Any = None

    def get_stream(self) -> Any:
        return self._fetch(self) if self._stream is None else self._stream

    @property
    def stream(self) -> Any:
        return self.get_stream()

    @stream.setter
    def stream(self, table: Any) -> None:
        self._stream = table

    @property
    def records(self) -> Records:
        return Records(self.stream, self._record)

    def __repr__(self) -> str:
        return f"Source({self.source_name!r})"


class Connection(Block):
    """One entry of `connections`."""


def _source_values(written: dict[str, Any]) -> dict[str, Any]:
    destination = str(written.get("destination"))
    kind = str(written.get("source_type", "csv" if "csv_filepath" in written else "")).upper()
    path = written.get("csv_filepath")
    fields = _mapping(written.get("field_mapping"))
    return {
        **{key: written.get(key) for key in _SOURCE_KEYS},
        **{key: written.get(key) or [] for key in _LISTS},
        "spill_to_disk": str(written.get("spill_to_disk")).lower() == "true",
        "destination": VezaObjectType.__members__.get(destination, VezaObjectType.NONE),
        "source_type": SourceType.__members__.get(kind, SourceType.NONE),
        "csv_filepath": Config.BASE_DIR / path if isinstance(path, str) else None,
        "field_mapping": {name: _field(name, entry) for name, entry in fields.items()},
    }


def _field(name: str, entry: Any) -> Block:
    keys = {"destination_field": entry} if isinstance(entry, str) else _mapping(entry)
    return Block(**{"source_field": name, "destination_field": name} | keys)


def _connection_values(key: str, written: dict[str, Any]) -> dict[str, Any]:
    required = written.get("required_env")
    names = map(str, required if isinstance(required, list) else ())
    given = {name: os.environ[name] for name in names if name in os.environ}
    return {
        **{each: written.get(each) for each in _CONNECTION_KEYS},
        "name": written.get("name") or key,
        "params": _mapping(written.get("params")) | given,
        "common_hooks": written.get("common_hooks") or [],
        "method": Method.__members__.get(str(written.get("method")).upper(), Method.GET),
    }


def _settled(current: Any, before: Any, now: Any) -> Any:
    """A value as the file has it `now`, but for what a hook has changed since `before`."""
    if all(isinstance(each, Block) for each in (current, before, now)):
        _settled(vars(current), vars(before), vars(now))
    elif all(isinstance(each, dict) for each in (current, before, now)):
        for key in now:
            if key in current or key not in before:
                current[key] = _settled(current.get(key), before.get(key), now[key])
    elif current == before:
        return copy.deepcopy(now)
    return current


class Model:
    """Fills `oaa.settings.config`, and keeps it up to date as variables get their values."""

    def __init__(self, folder: Path, fetch: Callable[[Source], Any]) -> None:
        vars(config).clear()
        Config.BASE_DIR, self._fetch = folder, fetch
        self.sources: dict[str, Source] = {}
        self.connections: dict[str, Connection] = {}
        self._read: dict[int, dict[str, Any]] = {}

    def read(self, written: dict[str, Any]) -> None:
        self._update(config, settings._values(written))
        for name, entry in _mapping(written.get("sources")).items():
            source = self.sources.setdefault(name, Source(name, self._fetch))
            self._update(source, _source_values(_mapping(entry)))
        for key, entry in _mapping(written.get("connections")).items():
            connection = self.connections.setdefault(key, Connection())
            self._update(connection, _connection_values(key, _mapping(entry)))
        vars(config).update(sources=self.sources, connections=self.connections or None)

    def _update(self, target: object, now: dict[str, Any]) -> None:
        before = self._read.get(id(target), {})
        for key, value in now.items():
            setattr(target, key, _settled(getattr(target, key, None), before.get(key), value))
        self._read[id(target)] = now

    def changed(self, target: object, key: str) -> bool:
        """Whether a hook has made this attribute differ from the file."""
        return bool(getattr(target, key) != self._read[id(target)][key])

    def common_hooks(self, source: Source | None) -> list[tuple[str, Any]]:
        """The names and options of the file's, then of a source's, then of its connection's."""
        connection = source and self.connections.get(source.connection)
        owners = [owner for owner in (config, source, connection) if owner]
        items = [item for owner in owners for item in owner.common_hooks or ()]
        return [
            (item, {}) if isinstance(item, str) else (item["name"], item.get("options") or {})
            for item in items
        ]
