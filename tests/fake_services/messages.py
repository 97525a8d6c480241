"""Requests, replies and routes, as the services see them."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

Json = dict[str, Any]


@dataclass
class Request:
    method: str
    url: str  # absolute, without the query
    query: dict[str, str]
    headers: Message
    body: bytes

    def basic(self) -> tuple[str, ...]:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        return tuple(base64.b64decode(value).decode().split(":", 1)) if scheme == "Basic" else ()


@dataclass
class Reply(Exception):
    """Returned, or raised to leave a handler early. A body that is not bytes goes as JSON."""

    status: int
    body: Any = b""
    headers: dict[str, str] = field(default_factory=dict)
    drop: bool = False


# The methods, a pattern for the path, and a handler that takes the request and the groups.
Route = tuple[str, str, Callable[..., Reply]]
