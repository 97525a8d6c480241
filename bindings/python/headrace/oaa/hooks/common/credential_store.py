"""Backends for the `credential_store` common hook."""

from collections.abc import Callable

from headrace.oaa._registry import Decorated, Function, registry


def credential_store_backend(name: str) -> Callable[[Decorated], Decorated]:
    """The function gets the hook's other options, and returns the secret."""

    def register(function: Decorated) -> Decorated:
        registry.backends[name] = Function(function)
        return function

    return register
