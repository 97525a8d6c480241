"""Decorators that put an integration's functions into a run."""

from headrace.oaa.hooks.decorators import (
    OAAHookEvent,
    clear_hooks,
    hook,
    record_transform,
    record_transform_non_stream,
    run_hooks,
)

__all__ = [
    "OAAHookEvent",
    "clear_hooks",
    "hook",
    "record_transform",
    "record_transform_non_stream",
    "run_hooks",
]
