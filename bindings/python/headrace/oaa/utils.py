"""Transforms for `field_mapping`, and Jinja templates."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, overload

from headrace._errors import require
from headrace.oaa._registry import Decorated, Transformer, registry

#: The integration's own transforms, by name.
transformers = registry.transformers


@overload
def transformer(function: Decorated, /) -> Decorated: ...
@overload
def transformer(*, mode: str = ..., has_inner: bool = ...) -> Callable[[Decorated], Decorated]: ...
def transformer(function: Any = None, /, *, mode: str = "convert", has_inner: bool = True) -> Any:
    """The function takes `options` and returns the one that is called for each row.

    That one gets `(value, record)` to `convert`, `(record)` to `add`, and `(value)` to `select`.
    With `has_inner=False` the function itself gets these, and `options`.
    """
    if mode not in ("convert", "add", "select"):
        raise ValueError(f"`mode` is `convert`, `add` or `select`, not `{mode}`")

    def register(function: Decorated) -> Decorated:
        transformers[function.__name__] = Transformer(function, mode, has_inner)
        return function

    return register(function) if function else register


@overload
def transformer_simple(function: Decorated, /) -> Decorated: ...
@overload
def transformer_simple(*, mode: str = ...) -> Callable[[Decorated], Decorated]: ...
def transformer_simple(function: Any = None, /, *, mode: str = "convert") -> Any:
    """The same as `transformer(has_inner=False)`."""
    register = transformer(mode=mode, has_inner=False)
    return register(function) if function else register


@functools.cache
def _jinja_env() -> Any:
    return require("jinja2", "oaa").Environment()


def simple_jinja_render(template_str: str, context: Mapping[str, Any] | None = None) -> str:
    return str(_jinja_env().from_string(template_str).render(context or {}))


def __getattr__(name: str) -> Any:
    """`jinja_env` and `BaseURLSession` are slow to import, so they wait until they are wanted."""
    if name == "jinja_env":
        return _jinja_env()
    if name == "BaseURLSession":
        from headrace.oaa.modules.base_url_session import BaseURLSession

        return BaseURLSession
    raise AttributeError(name)
