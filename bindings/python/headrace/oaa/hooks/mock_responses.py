"""Canned answers in place of an API's, while `MOCK_RESULTS` is true."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from headrace._errors import require
from headrace.oaa._registry import Decorated, Mock, registry
from headrace.oaa.modules.params_or_env import params_or_env

current_request_url: ContextVar[str | None] = ContextVar("current_request_url", default=None)


class OAAMockException(Exception):
    """No mock answers a URL."""


class MockResponse:
    def __init__(self, resp: Any, status_code: int = 200) -> None:
        self.resp, self.status_code = resp, status_code

    def json(self) -> Any:
        return self.resp

    def raise_for_status(self) -> None:
        if self.status_code >= 400:
            failure = require("requests", "oaa").HTTPError
            raise failure(f"the mock answered {self.status_code}", response=self)


def mock_response(path: str, status_code: int = 200) -> Callable[[Decorated], Decorated]:
    """`path` may have `*` and `?` within a segment, or be `re:` and a regular expression."""

    def register(function: Decorated) -> Decorated:
        registry.mocks.append(Mock(function, path, status_code))
        return function

    return register


def _pattern(path: str) -> str:
    if path.startswith("re:"):
        return path.removeprefix("re:")
    return re.escape(path).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")


def _find(url: str) -> Mock:
    parts = urlsplit(url)
    forms = [url, f"{parts.path}?{parts.query}" if parts.query else parts.path, parts.path]
    by_path = {mock.path: mock for mock in registry.mocks}
    exact = [by_path[form] for form in forms if form in by_path]
    alike = [
        mock
        for path, mock in by_path.items()
        if any(re.fullmatch(_pattern(path), form) for form in forms)
    ]
    if not exact and not alike:
        raise OAAMockException(f"no `@mock_response` has the path {parts.path}")
    return (exact or alike)[0]


def _answer(url: str, *_: object, **__: object) -> MockResponse:
    mock, token = _find(url), current_request_url.set(url)
    try:
        return MockResponse(mock(), mock.status_code)
    finally:
        current_request_url.reset(token)


def maybe_mock_it(mocked_object: object, method: str, connection: Any, source: Any) -> None:
    """Have the mocks answer in place of this method, if `MOCK_RESULTS` is true."""
    if str(params_or_env(connection, source, "MOCK_RESULTS")).lower() == "true":
        setattr(mocked_object, method, _answer)
