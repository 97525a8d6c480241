"""Writes an Iceberg table."""

import os
from typing import Any

from headrace import _lakes, _native
from headrace._errors import require
from headrace.output_adapter.base import BaseOutputAdapter, _Path
from headrace.output_adapter.delta import _checked


class IcebergOutputAdapter(BaseOutputAdapter):
    """Appends or overwrites in one commit, to a table in a folder with no catalog.

    `catalog_properties`, and any other keywords, are pyiceberg's settings for storage.
    """

    _needs_spawn = True

    def __init__(
        self,
        table_location: _Path,
        catalog_properties: dict[str, str] | None = None,
        *,
        mode: str = "append",
        **kwargs: str,
    ) -> None:
        self.table_location = os.fspath(table_location)
        self.catalog_properties = {**(catalog_properties or {}), **kwargs}
        self.mode = _checked(mode)

    def get_native_writer(self) -> _native.Writer:
        require("pyiceberg", "iceberg")
        return _native.Writer.arrow(
            lambda path: self._commit(_lakes.open_arrow_file(path, "iceberg"))
        )

    def _commit(self, rows: Any) -> None:
        _lakes.IcebergFolder(self.table_location, self.catalog_properties).commit(rows, self.mode)
