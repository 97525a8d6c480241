"""Reads a Delta table."""

import os
from collections.abc import Iterator
from typing import Any

from headrace._errors import require
from headrace.input_adapter.base import BaseInputAdapter, _in_runs, _Path


class DeltaInputAdapter(BaseInputAdapter):
    """Reads the current snapshot, or `version`. `files` picks some of its data files."""

    # Its runtime does not survive a fork.
    _needs_spawn = True

    def __init__(
        self,
        table_uri: _Path,
        version: int | None = None,
        storage_options: dict[str, str] | None = None,
        batch_size: int = 1000,
        files: list[str] | None = None,
        eager_init: bool = False,
    ) -> None:
        self.table_uri = os.fspath(table_uri)
        self.version = version
        self.storage_options = storage_options
        self.batch_size = batch_size
        self.files = files
        self.eager_init = eager_init
        if eager_init:
            self.version = self._table().version()

    def _table(self) -> Any:
        table = require("deltalake", "delta").DeltaTable
        return table(self.table_uri, version=self.version, storage_options=self.storage_options)

    def _fragments(self, dataset: Any) -> list[Any]:
        fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
        if self.files is None:
            return fragments
        by_name = {os.path.basename(fragment.path): fragment for fragment in fragments}
        return [by_name[os.path.basename(file)] for file in self.files]

    def read(self) -> Any:
        dataset = self._table().to_pyarrow_dataset()
        batches = (
            batch
            for fragment in self._fragments(dataset)
            for batch in fragment.to_batches(schema=dataset.schema, batch_size=self.batch_size)
        )
        return require("pyarrow", "delta").RecordBatchReader.from_batches(dataset.schema, batches)

    def get_batches(self) -> Iterator[list[dict[str, Any]]]:
        return (batch.to_pylist() for batch in self.read())

    def split(self, workers: int) -> list["DeltaInputAdapter"]:
        table = self._table()
        files = [fragment.path for fragment in self._fragments(table.to_pyarrow_dataset())]
        return [self._but(version=table.version(), files=run) for run in _in_runs(files, workers)]
