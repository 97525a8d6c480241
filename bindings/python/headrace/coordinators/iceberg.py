"""Commits to an Iceberg table."""

from headrace.coordinators._table import TableCoordinator
from headrace.output_adapter.iceberg import IcebergOutputAdapter


class IcebergCoordinator(TableCoordinator):
    """Appends the Parquet files that the workers have written, all at once."""

    def __init__(
        self, table_location: str, catalog_properties: dict[str, str] | None = None
    ) -> None:
        self.table_location = table_location
        self.catalog_properties = catalog_properties
        self._table = IcebergOutputAdapter(table_location, catalog_properties)
