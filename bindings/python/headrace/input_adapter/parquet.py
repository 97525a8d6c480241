"""Reads Parquet."""

import os

from headrace import _native
from headrace.input_adapter.base import BaseInputAdapter, _in_runs, _is_glob, _Path


class ParquetInputAdapter(BaseInputAdapter):
    """`batch_size` is only a hint for decoding: hooks get batches of the executor's size."""

    def __init__(
        self,
        source: _Path,
        generate_ids: bool = True,
        batch_size: int = 1024,
        limit: int | None = None,
        offset: int = 0,
        row_groups: list[int] | None = None,
    ) -> None:
        self.source_path = os.fspath(source)
        self.generate_ids = generate_ids
        self.batch_size = batch_size
        self.limit = limit
        self.offset = offset
        self.row_groups = row_groups

    def get_native_reader(self) -> _native.Reader:
        reader = _native.Reader.file(
            self.source_path, {"format": "parquet"}, row_groups=self.row_groups
        )
        reader.offset, reader.limit = self.offset, self.limit
        return self._with_ids(reader)

    @property
    def can_split(self) -> bool:
        is_glob = _is_glob(self.source_path)
        return self.limit is None and not self.offset and not is_glob

    def split(self, workers: int) -> list["ParquetInputAdapter"]:
        if not self.can_split:
            return [self]
        groups = self.row_groups
        if groups is None:
            groups = list(range(len(_native.describe_file(self.source_path, "parquet")[1])))
        return [self._but(row_groups=run) for run in _in_runs(groups, workers)]
