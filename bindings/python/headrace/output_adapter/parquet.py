"""Writes Parquet."""

import os
from typing import Any

from headrace.output_adapter.base import _FileOutputAdapter, _Path


class ParquetOutputAdapter(_FileOutputAdapter):
    """Columns are in alphabetical order."""

    _layout = "typed"

    def __init__(self, path: _Path) -> None:
        self.output_path = os.fspath(path)

    @property
    def path(self) -> str:
        return self.output_path

    @path.setter
    def path(self, path: _Path) -> None:
        self.output_path = os.fspath(path)

    def _settings(self) -> dict[str, Any]:
        return {"format": "parquet"}
