"""Reads a JSON array or JSON Lines."""

import os

from headrace import _native
from headrace.input_adapter.base import _Path, _TextInputAdapter


class JSONInputAdapter(_TextInputAdapter):
    """Keys arrive sorted, at every depth."""

    def __init__(self, source: _Path, start_byte: int = 0, end_byte: int | None = None) -> None:
        self.source_path = os.fspath(source)
        self.start_byte = start_byte
        self.end_byte = end_byte

    def get_native_reader(self) -> _native.Reader:
        start, end = self.start_byte, self.end_byte
        reader = _native.Reader.file(self.source_path, {"format": "json"}, start=start, end=end)
        reader.sort_keys = True
        return reader

    @property
    def can_split(self) -> bool:
        return (
            self.source_path.lower().endswith((".jsonl", ".ndjson")) and self._is_one_plain_file()
        )

    def split(self, workers: int) -> list["JSONInputAdapter"]:
        ranges = self._byte_ranges(workers) if self.can_split else [{}]
        return [self._but(**changes) for changes in ranges]
