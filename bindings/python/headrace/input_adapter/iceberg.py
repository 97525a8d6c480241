"""Reads an Iceberg table."""

import os
from typing import Any

from headrace import _lakes
from headrace._errors import require
from headrace.input_adapter.base import BaseInputAdapter, _in_runs, _Path


class IcebergInputAdapter(BaseInputAdapter):
    """Reads the current snapshot of the table in a folder. `files` picks some of its data files."""

    _needs_spawn = True

    def __init__(
        self,
        table_location: _Path,
        files: list[str] | None = None,
        generate_ids: bool = True,
        batch_size: int = 1024,
        *,
        catalog_properties: dict[str, str] | None = None,
    ) -> None:
        self.table_location = os.fspath(table_location)
        self.files = files
        self.generate_ids = generate_ids
        self.batch_size = batch_size
        self.catalog_properties = catalog_properties
        # A shard keeps to the snapshot that it was cut from.
        self._metadata: str | None = None

    def _plan(self) -> tuple[Any, list[Any]]:
        folder = _lakes.IcebergFolder(self.table_location, self.catalog_properties)
        metadata = self._metadata or folder.current()
        if metadata is None:
            raise FileNotFoundError(f"there is no Iceberg table at {self.table_location}")
        table = require("pyiceberg.table", "iceberg").StaticTable.from_metadata(
            metadata, folder.properties
        )
        tasks = list(table.scan().plan_files())
        if self.files is not None:
            by_name = {os.path.basename(task.file.file_path): task for task in tasks}
            tasks = [by_name[os.path.basename(file)] for file in self.files]
        return table, tasks

    def read(self) -> Any:
        table, tasks = self._plan()
        arrow, scan = require("pyiceberg.io.pyarrow", "iceberg"), table.scan()
        reader = arrow.ArrowScan(table.metadata, table.io, scan.projection(), scan.row_filter)
        schema = arrow.schema_to_pyarrow(scan.projection(), include_field_ids=False)
        # One file at a time, or the library reads them all ahead.
        batches = (
            batch.slice(start, self.batch_size).cast(schema)
            for task in tasks
            for batch in reader.to_record_batches([task])
            for start in range(0, batch.num_rows, self.batch_size)
        )
        return require("pyarrow", "iceberg").RecordBatchReader.from_batches(schema, batches)

    def split(self, workers: int) -> list["IcebergInputAdapter"]:
        table, tasks = self._plan()
        runs = _in_runs([task.file.file_path for task in tasks], workers)
        return [self._but(_metadata=table.metadata_location, files=run) for run in runs]
