"""Commits to a Delta table."""

from typing import Any

from headrace.coordinators._table import TableCoordinator
from headrace.output_adapter.delta import DeltaOutputAdapter


class DeltaCoordinator(TableCoordinator):
    """Commits the Parquet files that the workers have written, all at once."""

    def __init__(
        self,
        table_uri: str,
        mode: str = "append",
        storage_options: dict[str, str] | None = None,
        schema: dict[str, Any] | None = None,
    ) -> None:
        self.table_uri = table_uri
        self.mode = mode
        self.storage_options = storage_options
        self.schema = schema
        self._table = DeltaOutputAdapter(table_uri, mode, storage_options, schema)
