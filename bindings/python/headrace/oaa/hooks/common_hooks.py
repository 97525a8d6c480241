"""Hooks that a config turns on by name."""

from collections.abc import Callable

from headrace.oaa._registry import CommonHook, Decorated, OAAHookEvent, registry


def common_hook(
    name: str | None = None, phase: str = "lifecycle", event: OAAHookEvent | str | None = None
) -> Callable[[Decorated], Decorated]:
    """`phase` is `fetch`, `push`, or `lifecycle` with an `event`."""
    if phase not in ("lifecycle", "fetch", "push"):
        raise ValueError(f"`phase` is `lifecycle`, `fetch` or `push`, not `{phase}`")
    if phase == "lifecycle" and event is None:
        raise ValueError("a lifecycle `@common_hook` needs an `event`")
    when = OAAHookEvent(event).value if phase == "lifecycle" else phase

    def register(function: Decorated) -> Decorated:
        registry.common_hooks[name or function.__name__] = CommonHook(function, when)
        return function

    return register
