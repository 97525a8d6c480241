"""Reads Arrow."""

import os
from typing import Any

from headrace import _native
from headrace.input_adapter.base import BaseInputAdapter, _Path


class ArrowInputAdapter(BaseInputAdapter):
    """`source` is an IPC file, or any object with the Arrow stream interface."""

    def __init__(self, source: _Path | Any, generate_ids: bool = True) -> None:
        self._stream = source if hasattr(source, "__arrow_c_stream__") else None
        self.source_path = os.fspath(source) if self._stream is None else ""
        self.generate_ids = generate_ids

    def get_native_reader(self) -> _native.Reader:
        if self._stream is not None:
            return self._with_ids(_native.Reader.arrow(self._stream))
        return self._with_ids(_native.Reader.file(self.source_path, {"format": "arrow"}))
