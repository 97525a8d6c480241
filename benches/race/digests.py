"""Digests that are equal when two tools wrote the same rows, in whatever order."""

import json
import sqlite3
from collections.abc import Hashable
from contextlib import closing
from pathlib import Path

import duckdb


def of_table(path: Path) -> Hashable:
    """The row count and a hash of every value of a Parquet or JSON Lines file."""
    reader = duckdb.read_json if path.suffix == ".jsonl" else duckdb.read_parquet
    table = reader(str(path))
    cells = [
        f'epoch_us("{name}")' if str(kind).startswith("TIMESTAMP") else f'"{name}"'
        for name, kind in sorted(zip(table.columns, table.types, strict=True))
    ]
    return tuple(table.aggregate(f"count(*), sum(hash({', '.join(cells)}))").fetchall())


def of_sqlite(path: Path) -> Hashable:
    names = "order_id, customer, email, country, status, quantity, price, ordered_at, gift, note"
    with closing(sqlite3.connect(path)) as database:
        return sum(map(hash, database.execute(f"SELECT {names} FROM orders")))


def of_payload(path: Path) -> Hashable:
    """Independent of the order of keys and of lists."""

    def digest(value: object) -> int:
        if isinstance(value, dict):
            return hash(frozenset((key, digest(item)) for key, item in value.items()))
        if isinstance(value, list):
            return hash(tuple(sorted(map(digest, value))))
        return hash(repr(value))

    return digest(json.loads(path.read_bytes()))
