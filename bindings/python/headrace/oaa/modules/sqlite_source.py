"""A petl table of dicts that are kept on disk."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import petl


class _SpilledTable(petl.Table):  # type: ignore[misc]
    def __init__(self, dicts: Iterable[Mapping[str, Any]], path: str | PathLike[str]) -> None:
        self._header: dict[str, None] = {}
        # SQLite makes the database named "" a private file, and removes it.
        self._database = sqlite3.connect(path, check_same_thread=False)
        with self._database as database:
            database.execute("DROP TABLE IF EXISTS spilled_rows")
            database.execute("CREATE TABLE spilled_rows (json TEXT)")
            database.executemany("INSERT INTO spilled_rows VALUES (?)", map(self._stored, dicts))

    def _stored(self, row: Mapping[str, Any]) -> tuple[str]:
        self._header.update(dict.fromkeys(map(str, row)))
        return (json.dumps(dict(row), default=str),)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        yield tuple(self._header)
        for (text,) in self._database.execute("SELECT json FROM spilled_rows ORDER BY rowid"):
            yield tuple(map(json.loads(text).get, self._header))

    def __del__(self) -> None:
        if "_database" in vars(self):
            self._database.close()


def spill_dict_table(
    dict_generator: Iterable[Mapping[str, Any]], db_path: str | PathLike[str] | None = None
) -> Any:
    """Reads the dicts at once. Their values come back as JSON has them."""
    return _SpilledTable(dict_generator, db_path or "")
