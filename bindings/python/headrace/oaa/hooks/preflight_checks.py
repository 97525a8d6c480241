"""Checks that `headrace app preflight` and `validate_config` make."""

from collections.abc import Callable
from typing import Any, overload

from headrace.oaa._registry import Decorated, Preflight, registry


@overload
def preflight(function: Decorated, /) -> Decorated: ...
@overload
def preflight(*, require_config: bool = ...) -> Callable[[Decorated], Decorated]: ...
def preflight(function: Any = None, /, *, require_config: bool = True) -> Any:
    """The function gets the runner, and returns a list of problems."""

    def register(function: Decorated) -> Decorated:
        registry.preflights.append(Preflight(function, require_config))
        return function

    return register(function) if function else register
