"""Writes an Arrow IPC file."""

import os
from typing import Any

from headrace.output_adapter.base import _FileOutputAdapter, _Path


class ArrowOutputAdapter(_FileOutputAdapter):
    """Columns are in alphabetical order."""

    _layout = "typed"

    def __init__(self, output: _Path) -> None:
        self.output_path = os.fspath(output)

    def _settings(self) -> dict[str, Any]:
        return {"format": "arrow"}
