"""Turns ranges of ids into the rows that have them."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from headrace.hooks.base import BaseHook
from headrace.structs import EntryStatus, EntryTypedDict, HookStore


def _quoted(name: str, connection: object) -> str:
    # SQLite reads a double-quoted name that it does not know as text.
    driver = type(connection).__module__.lower()
    mark = "`" if any(word in driver for word in ("sqlite", "mysql", "maria")) else '"'
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in name.split("."))


class SQLExpansionHook(BaseHook):
    """Replaces each entry with `min_id` and `max_id` by the table's rows in that range."""

    def __init__(
        self, connection_factory: Callable[[], Any], table_name: str, id_column: str = "id"
    ) -> None:
        super().__init__()
        self.connection_factory = connection_factory
        self.table_name = table_name
        self.id_column = id_column

    def execute(self, entries: list[EntryTypedDict], store: HookStore) -> list[EntryTypedDict]:
        expanded: list[EntryTypedDict] = []
        with closing(self.connection_factory()) as connection:
            table, key = (_quoted(name, connection) for name in (self.table_name, self.id_column))
            driver = type(connection).__module__.lower()
            mark = "%s" if any(word in driver for word in ("psycopg", "mysql")) else "?"
            query = f"SELECT * FROM {table} WHERE {key} BETWEEN {mark} AND {mark} ORDER BY {key}"
            cursor = connection.cursor()
            for entry in entries:
                bounds = entry["raw_data"].get("min_id"), entry["raw_data"].get("max_id")
                if None in bounds:
                    continue
                cursor.execute(query, bounds)
                names = [column[0] for column in cursor.description]
                expanded += (
                    EntryTypedDict(
                        id=None,
                        position=None,
                        status=EntryStatus.PENDING,
                        raw_data=dict(zip(names, row, strict=True)),
                        validated_data=None,
                        errors=[],
                        metadata=entry.get("metadata", {}),
                    )
                    for row in cursor.fetchall()
                )
        return expanded
