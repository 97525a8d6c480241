"""Writes a workbook."""

import os

from headrace import _native
from headrace.output_adapter.base import BaseOutputAdapter, _Path


class ExcelOutputAdapter(BaseOutputAdapter):
    """Columns are `fieldnames`, or else in alphabetical order. Text is never a formula."""

    def __init__(
        self, path: _Path, sheet_name: str | None = None, fieldnames: list[str] | None = None
    ) -> None:
        self.path = os.fspath(path)
        self.sheet_name = sheet_name
        self.fieldnames = fieldnames

    def get_native_writer(self) -> _native.Writer:
        settings = {"format": "xlsx", "sheet": self.sheet_name, "columns": self.fieldnames}
        return _native.Writer.file(self.path, settings, "sheet")
