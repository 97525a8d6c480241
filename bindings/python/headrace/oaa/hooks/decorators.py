"""`@hook` and the record transforms. Each returns the function as it is, with its own type."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from headrace.oaa import _events
from headrace.oaa._registry import Decorated, Hook, OAAHookEvent, RecordTransform, registry

__all__ = [
    "OAAHookEvent",
    "clear_hooks",
    "hook",
    "record_transform",
    "record_transform_non_stream",
    "run_hooks",
]


def hook(
    event: OAAHookEvent | str,
    target: str | None = None,
    target_connection: str | None = None,
    keep_results: bool = False,
    **unknown: object,
) -> Callable[[Decorated], Decorated]:
    """Call the function at `event`. Results are always kept, whatever `keep_results` says."""
    if callable(event):
        raise TypeError("`@hook` needs an event, as in `@hook(event=OAAHookEvent.PRE_PUSH_OAA)`")
    known = OAAHookEvent(event)
    for name in unknown:
        _events.log.warning("`@hook` has no option `%s`", name)

    def register(function: Decorated) -> Decorated:
        registry.hooks.append(Hook(function, known, target, target_connection))
        return function

    return register


def run_hooks(event: OAAHookEvent | str, **keywords: Any) -> list[Any]:
    """Call the hooks of `event` by hand, and give their results."""
    return _events.fire(OAAHookEvent(event), keywords)


def clear_hooks() -> None:
    registry.hooks.clear()


@overload
def record_transform(function: Decorated, /) -> Decorated: ...
@overload
def record_transform(
    *, stream: bool = ..., add_field: str | Sequence[str] | None = ..., event: object = ...
) -> Callable[[Decorated], Decorated]: ...
def record_transform(
    function: Any = None,
    /,
    *,
    stream: bool = True,
    add_field: str | Sequence[str] | None = None,
    event: object = None,
) -> Any:
    """Offer the function to a source's `record_transforms`, or `record_transforms_non_stream`.

    `stream` decides which; `event` only documents it.
    """
    added = [add_field] if isinstance(add_field, str) else list(add_field or ())

    def register(function: Decorated) -> Decorated:
        offered = registry.streaming if stream else registry.non_streaming
        offered[function.__name__] = RecordTransform(function, added)
        return function

    return register(function) if function else register


@overload
def record_transform_non_stream(function: Decorated, /) -> Decorated: ...
@overload
def record_transform_non_stream(*, event: object = ...) -> Callable[[Decorated], Decorated]: ...
def record_transform_non_stream(function: Any = None, /, *, event: object = None) -> Any:
    """The same as `record_transform(stream=False)`."""
    register = record_transform(stream=False, event=event)
    return register(function) if function else register
