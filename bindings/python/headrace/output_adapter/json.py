"""Writes a JSON array or JSON Lines."""

import os
from collections.abc import Sequence
from typing import Any

from headrace import _native
from headrace.output_adapter.base import _FileOutputAdapter, _Path


class JSONOutputAdapter(_FileOutputAdapter):
    """`format` is `array` or `jsonl`, whatever the file's suffix."""

    _layout = "json"

    def __init__(self, output: _Path, format: str = "array", indent: int | None = None) -> None:
        if format not in ("array", "jsonl"):
            raise ValueError(f"`format` must be 'array' or 'jsonl', not {format!r}")
        self.output_path = os.fspath(output)
        self.format = format
        self.indent = indent

    def _settings(self) -> dict[str, Any]:
        return {"format": "jsonl" if self.format == "jsonl" else "json", "indent": self.indent}

    def _merge(self, parts: Sequence[str], *, spent: bool) -> None:
        if self.format == "jsonl" and self._can_join(parts):
            _native.concatenate(parts, self.output_path, spent)
        else:
            super()._merge(parts, spent=spent)
