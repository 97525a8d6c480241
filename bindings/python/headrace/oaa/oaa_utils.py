"""Helpers for hooks that talk to Veza themselves."""

import io
import os
import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from headrace.oaa.modules.exceptions import ConfigurationError, VezaAPIError
from headrace.oaa.settings import config

_EXPORT_SECONDS = 1800


def get_or_create_permission(
    provider: Any, name: str, permissions: Sequence[Any] = (), **keywords: Any
) -> Any:
    if name not in provider.custom_permissions:
        provider.add_custom_permission(name, list(permissions), **keywords)
    return provider.custom_permissions[name]


def get_oaa_client(runner: Any = None) -> Any:
    """An `oaaclient` client for the run's tenant."""
    from oaaclient.client import OAAClient

    settings = config if runner is None else runner.config
    url, key = (
        os.environ.get(name) or getattr(settings, name) for name in ("VEZA_URL", "VEZA_API_KEY")
    )
    if not url or not key:
        raise ConfigurationError("set VEZA_URL and VEZA_API_KEY")
    return OAAClient(url=url, api_key=key)


def get_status_of_dataprovider(datasource_id: str) -> Any:
    return get_oaa_client().api_get(f"/api/v1/providers/datasources/{quote(datasource_id, '')}")


def fetch_veza_query_spec(query_id: str) -> Any:
    """The definition of a saved query."""
    return get_oaa_client().api_get(f"/api/v1/assessments/queries/{quote(query_id, '')}")


def fetch_veza_query(
    query_id: str, output_file: str | PathLike[str] | None = None, do_stream: bool = False
) -> Any:
    """A saved query's result as CSV: text, a stream with `do_stream`, or saved to `output_file`."""
    import requests

    client = get_oaa_client()
    export = "/api/private/assessments/query_spec:export?format=CSV"
    started = client.api_post(export, fetch_veza_query_spec(query_id))
    path = f"/api/private/exports/{quote(str(started['id']), '')}"
    deadline = time.monotonic() + _EXPORT_SECONDS
    while (state := str(client.api_get(path)["state"]).lower()) != "finished":
        if state in ("failed", "error") or time.monotonic() > deadline:
            raise VezaAPIError(f"the export of query {query_id} ended as `{state}`")
        time.sleep(1)
    headers = {"Authorization": f"Bearer {client.api_key}"}
    response = requests.get(f"{client.url}{path}:download", headers=headers, timeout=300)
    response.raise_for_status()
    if output_file is not None:
        Path(output_file).write_bytes(response.content)
        return output_file
    text = response.content.decode("utf-8-sig")
    return io.StringIO(text) if do_stream else text
