"""Calls the hooks of an event, and says which one it was if it fails."""

import contextlib
import logging
from collections.abc import Collection, Iterator
from typing import Any

from headrace._errors import add_note
from headrace.oaa._registry import Function, Hook, OAAHookEvent, registry

log = logging.getLogger("headrace.oaa")

#: Parameter names that no event has, and the ones that were meant.
_MISNOMERS = {"app": "provider", "application": "provider", "table": "source", "stream": "source"}


@contextlib.contextmanager
def blaming(culprit: str, source: Any = None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        blame(error, culprit, source)
        raise


def blame(error: BaseException, culprit: str, source: Any, row: object = None) -> None:
    parts = [f"in {culprit}", source and f"source `{source.source_name}`", row and f"row {row}"]
    add_note(error, ", ".join(part for part in parts if isinstance(part, str)))


def aimed_at(event: OAAHookEvent, source: Any, connection: Any = None) -> list[Hook]:
    """The hooks of `event` whose targets allow this source and connection."""
    has_connection = event in (OAAHookEvent.PRE_FETCH, OAAHookEvent.POST_DB_CONNECT)
    known_as = (getattr(connection, "name", None), getattr(source, "connection", None))
    return [
        hook
        for hook in registry.on(event)
        if (source is None or hook.target in (None, source.source_name))
        and (not has_connection or hook.target_connection in (None, *known_as))
    ]


def call(function: Function, event: OAAHookEvent, keywords: dict[str, Any]) -> Any:
    with blaming(f"the {event.value} hook `{function.name}`", keywords.get("source")):
        result = function(event=event, **keywords)
    is_table = callable(getattr(result, "header", None))
    if is_table and event in (OAAHookEvent.PRE_TRANSFORM, OAAHookEvent.POST_TRANSFORM):
        log.warning(
            "the table that `%s` returns is not used; assign it to `source.stream`", function.name
        )
    return result


def fire(event: OAAHookEvent, keywords: dict[str, Any]) -> list[Any]:
    hooks = aimed_at(event, keywords.get("source"), keywords.get("connection"))
    return [call(hook, event, keywords) for hook in hooks]


def warn_of_mistakes(sources: Collection[str], connections: Collection[str]) -> None:
    """Parameters that will never be given, and targets that will never match."""
    transforms = [*registry.streaming.values(), *registry.non_streaming.values()]
    hooks: list[Function] = [*registry.hooks, *registry.common_hooks.values()]
    for function in [*hooks, *transforms]:
        # A transform's first parameter takes the record, whatever its name.
        for name in list(function.parameters)[function in transforms :]:
            if name in _MISNOMERS:
                message = "`%s` has a parameter `%s`, which is never given; name it `%s`"
                log.warning(message, function.name, name, _MISNOMERS[name])
    for hook in registry.hooks:
        if hook.target not in (None, *sources):
            log.warning("`%s` targets `%s`, which is no source", hook.name, hook.target)
        if hook.target_connection not in (None, *connections):
            message = "`%s` targets `%s`, which is no connection"
            log.warning(message, hook.name, hook.target_connection)
