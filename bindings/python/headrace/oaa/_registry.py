"""What an integration's decorators have registered."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class OAAHookEvent(str, Enum):
    PRE_RUN = "PRE_RUN"
    PRE_FETCH = "PRE_FETCH"
    POST_DB_CONNECT = "POST_DB_CONNECT"
    PRE_TRANSFORM = "PRE_TRANSFORM"
    RECORD_TRANSFORM_STREAM = "RECORD_TRANSFORM_STREAM"
    POST_TRANSFORM = "POST_TRANSFORM"
    PRE_CREATE_OAA = "PRE_CREATE_OAA"
    RECORD_TRANSFORM = "RECORD_TRANSFORM"
    PRE_PUSH_OAA = "PRE_PUSH_OAA"
    POST_PUSH_OAA = "POST_PUSH_OAA"
    LCM_CREATE_USER = "LCM_CREATE_USER"
    LCM_MODIFY_USER = "LCM_MODIFY_USER"
    LCM_WRITE_BACK_EMAIL = "LCM_WRITE_BACK_EMAIL"
    LCM_GET_METADATA = "LCM_GET_METADATA"
    LCM_GENERIC_ACTION = "LCM_GENERIC_ACTION"


@dataclass
class Function:
    """A user's function, which gets only the keywords that it can take."""

    call: Callable[..., Any]

    @property
    def name(self) -> str:
        return str(getattr(self.call, "__name__", self.call))

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.call).parameters

    def accepted(self, keywords: dict[str, Any]) -> dict[str, Any]:
        if any(each.kind is each.VAR_KEYWORD for each in self.parameters.values()):
            return keywords
        return {name: value for name, value in keywords.items() if name in self.parameters}

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.call(*arguments, **self.accepted(keywords))


@dataclass
class Hook(Function):
    event: OAAHookEvent
    target: str | None = None
    target_connection: str | None = None


@dataclass
class CommonHook(Function):
    #: `fetch`, `push`, or the name of an event.
    when: str


@dataclass
class RecordTransform(Function):
    added: list[str]


@dataclass
class Transformer(Function):
    mode: str
    has_inner: bool


@dataclass
class Preflight(Function):
    needs_config: bool


@dataclass
class Mock(Function):
    path: str
    status_code: int


@dataclass
class Registry:
    hooks: list[Hook] = field(default_factory=list)
    common_hooks: dict[str, CommonHook] = field(default_factory=dict)
    streaming: dict[str, RecordTransform] = field(default_factory=dict)
    non_streaming: dict[str, RecordTransform] = field(default_factory=dict)
    transformers: dict[str, Transformer] = field(default_factory=dict)
    backends: dict[str, Function] = field(default_factory=dict)
    preflights: list[Preflight] = field(default_factory=list)
    mocks: list[Mock] = field(default_factory=list)

    def on(self, event: OAAHookEvent) -> list[Hook]:
        hooks = [hook for hook in self.hooks if hook.event is event]
        return hooks[-1:] if event is OAAHookEvent.LCM_GET_METADATA else hooks

    def checkpoint(self) -> Callable[[], None]:
        """Gives a function that forgets whatever is registered from now on."""
        saved = [(held, held.copy()) for held in vars(self).values()]

        def restore() -> None:
            for held, before in saved:
                held.clear()
                (held.extend if isinstance(held, list) else held.update)(before)

        return restore


registry = Registry()
