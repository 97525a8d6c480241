"""Commits the workers' Parquet files to a table. A pipe that writes a table itself needs none."""

from typing import TYPE_CHECKING

from headrace._errors import require
from headrace.coordinators.base import BaseCoordinator
from headrace.output_adapter.delta import DeltaOutputAdapter
from headrace.output_adapter.iceberg import IcebergOutputAdapter
from headrace.structs import WorkerResult

if TYPE_CHECKING:
    from headrace.manager import PipeManager


class TableCoordinator(BaseCoordinator):
    _table: DeltaOutputAdapter | IcebergOutputAdapter

    def on_finish(self, manager: "PipeManager", results: list[WorkerResult]) -> None:
        paths = [result.output_path or "" for result in results]
        if files := [path for path in paths if path.endswith(".parquet")]:
            arrow, parquet = require("pyarrow", "arrow"), require("pyarrow.parquet", "arrow")
            schemas = [parquet.read_schema(file) for file in files]
            schema = arrow.unify_schemas(schemas, promote_options="permissive")
            dataset = require("pyarrow.dataset", "arrow").dataset(files, schema=schema)
            self._table._commit(dataset.scanner().to_reader())
