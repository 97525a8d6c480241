"""Writes CSV."""

import os
from typing import Any

from headrace.output_adapter.base import _FileOutputAdapter, _Path


class CSVOutputAdapter(_FileOutputAdapter):
    """With `fieldnames`, other keys are dropped. `None` is empty, and a boolean is 1 or 0."""

    _layout = "csv"

    def __init__(
        self,
        output: _Path,
        delimiter: str = ",",
        quotechar: str = '"',
        fieldnames: list[str] | None = None,
    ) -> None:
        self.output_path = os.fspath(output)
        self.delimiter = delimiter
        self.quotechar = quotechar
        self.fieldnames = fieldnames

    def _dialect(self) -> dict[str, Any]:
        return {"format": "csv", "delimiter": self.delimiter, "quote": self.quotechar}

    def _settings(self) -> dict[str, Any]:
        return {**self._dialect(), "columns": self.fieldnames}

    def _read_back(self) -> dict[str, Any]:
        return {**self._dialect(), "skip_rows": 0}
