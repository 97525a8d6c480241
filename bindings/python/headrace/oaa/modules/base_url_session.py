"""A session for one API."""

from typing import Any

import requests


class BaseURLSession(requests.Session):  # type: ignore[misc]
    """Puts `base_url` before every URL."""

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self.base_url = base_url

    def request(self, method: str, url: str, *arguments: Any, **keywords: Any) -> Any:
        base = self.base_url.rstrip("/")
        # An API's own next links are whole already.
        whole = url if url.startswith(f"{base}/") else f"{base}/{url.lstrip('/')}"
        return super().request(method, whole if url else self.base_url, *arguments, **keywords)
