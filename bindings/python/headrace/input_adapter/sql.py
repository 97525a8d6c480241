"""Reads a database."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from headrace import _native
from headrace.hooks.base import BaseHook
from headrace.hooks.sql import SQLExpansionHook, _quoted
from headrace.input_adapter.base import BaseInputAdapter


class SQLInputAdapter(BaseInputAdapter):
    """Reads `query` or `table_name` from SQLite, PostgreSQL or MySQL."""

    def __init__(
        self,
        uri: str,
        query: str | None = None,
        table_name: str | None = None,
        generate_ids: bool = True,
    ) -> None:
        if query is None and table_name is None:
            raise ValueError("Either query or table_name must be provided")
        if query is not None and table_name is not None:
            raise ValueError("Only one of query or table_name should be provided")
        self.uri = uri
        self.query = query
        self.table_name = table_name
        self.generate_ids = generate_ids

    def get_native_reader(self) -> _native.Reader:
        settings = {"query": self.query, "table": self.table_name}
        return self._with_ids(_native.Reader.sql(self.uri, settings))


class SQLPaginationInputAdapter(SQLInputAdapter):
    """Yields ranges of an integer key, which its own hook replaces by the table's rows."""

    table_name: str

    def __init__(
        self,
        uri: str,
        table_name: str,
        id_column: str,
        chunk_size: int,
        connection_factory: Callable[[], Any],
    ) -> None:
        if chunk_size < 1:
            raise ValueError("`chunk_size` must be at least 1")
        super().__init__(uri, table_name=table_name)
        self.id_column = id_column
        self.chunk_size = chunk_size
        self.connection_factory = connection_factory

    def read(self) -> Iterator[dict[str, int]]:
        with closing(self.connection_factory()) as connection:
            table, key = (_quoted(name, connection) for name in (self.table_name, self.id_column))
            cursor = connection.cursor()
            cursor.execute(f"SELECT MIN({key}), MAX({key}), COUNT(*) - COUNT({key}) FROM {table}")
            low, high, keyless = cursor.fetchone()
        if keyless:
            raise _native.PipelineError(f"{keyless} rows have no `{self.id_column}` to page by")
        starts = () if low is None else range(low, high + 1, self.chunk_size)
        return ({"min_id": start, "max_id": start + self.chunk_size - 1} for start in starts)

    def get_native_reader(self) -> _native.Reader:
        return BaseInputAdapter.get_native_reader(self)

    def get_hooks(self) -> list[BaseHook]:
        return [SQLExpansionHook(self.connection_factory, self.table_name, self.id_column)]
