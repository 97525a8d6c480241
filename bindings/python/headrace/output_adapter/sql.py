"""Writes a table."""

from headrace import _native
from headrace.output_adapter.base import BaseOutputAdapter


class SQLOutputAdapter(BaseOutputAdapter):
    """Writes in one transaction, so `batch_size` is only a hint. New columns are text.

    `mode` is `replace`, `append`, `fail`, or `upsert` with a `key`.
    """

    def __init__(
        self,
        uri: str,
        table_name: str,
        mode: str = "replace",
        batch_size: int = 500,
        *,
        key: str | list[str] | None = None,
    ) -> None:
        self.uri = uri
        self.table_name = table_name
        self.mode = mode
        self.batch_size = batch_size
        self.key = key

    def get_native_writer(self) -> _native.Writer:
        settings = {"table": self.table_name, "mode": self.mode, "key": self.key or []}
        return _native.Writer.sql(self.uri, settings)
