"""Writes CSV."""

import os
from collections.abc import Sequence
from typing import Any

from headrace import _native
from headrace.output_adapter.base import _FileOutputAdapter, _Path

_COMPRESSED = (".gz", ".gzip", ".zst", ".zstd")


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

    def _header_of(self, path: str) -> bytes:
        header, quote = b"", self.quotechar.encode()
        with open(path, "rb") as file:
            for line in file:
                header += line
                if not quote or header.count(quote) % 2 == 0:
                    break
        return header

    @property
    def can_split(self) -> bool:
        # Reading a part back would give an empty name another.
        return "" not in (self.fieldnames or ())

    def _merge(self, parts: Sequence[str], *, spent: bool) -> None:
        if self._can_join(parts) and not self.output_path.lower().endswith(_COMPRESSED):
            filled = [part for part in parts if os.path.getsize(part)]
            headers = set(map(self._header_of, filled))
            if len(headers) == 1:
                return _native.concatenate(filled, self.output_path, spent, len(headers.pop()))
        super()._merge(parts, spent=spent)
