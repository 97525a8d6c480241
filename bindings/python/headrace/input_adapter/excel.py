"""Reads a workbook."""

import os

from headrace import _native
from headrace.input_adapter.base import _NO_ROWS, BaseInputAdapter, _if_given, _Path


class ExcelInputAdapter(BaseInputAdapter):
    """`sheet` is a name or an index from 0. Numbers are floats, and dates are dates."""

    def __init__(
        self,
        source: _Path,
        sheet: str | int | None = None,
        skip_rows: int = _NO_ROWS,
        fieldnames: list[str] | None = None,
        generate_ids: bool = True,
    ) -> None:
        self.source_path = os.fspath(source)
        self.sheet = sheet
        self.skip_rows = skip_rows
        self.fieldnames = fieldnames
        self.generate_ids = generate_ids

    def get_native_reader(self) -> _native.Reader:
        sheet = self.sheet
        if isinstance(sheet, int):
            names = _native.describe_file(self.source_path, "xlsx")[1]
            sheet = names[sheet] if 0 <= sheet < len(names) else str(sheet)
        settings = {
            "format": "excel",
            "sheet": sheet,
            "skip_rows": _if_given(self.skip_rows),
            "header": self.fieldnames,
        }
        return self._with_ids(_native.Reader.file(self.source_path, settings))
