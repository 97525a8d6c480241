"""petl's view of rows that the engine holds."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import petl

from headrace._native import PipelineError, Stepwise, Table

Row = tuple[Any, ...]


class EngineTable(petl.Table):  # type: ignore[misc]
    """Rows that are worked out once, when they are first read. Nulls read as `gap`."""

    def __init__(self, run: Stepwise, make: Callable[[], Table], gap: str | None = None) -> None:
        self._run, self._gap = run, gap
        self._state: Callable[[], Table] | Table | BaseException = make

    def _table(self) -> Table:
        if callable(self._state):
            make, self._state = self._state, PipelineError("a stream is read by its own transform")
            try:
                self._state = make()
            except BaseException as error:
                self._state = error
        if isinstance(self._state, BaseException):
            raise self._state
        return self._state

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[Row]]:
        table = self._table()
        header = table.header()
        yield [tuple(header)]
        for index in count():
            if self._run.is_cancelled:
                raise KeyboardInterrupt
            if (rows := table.rows(index, header, self._gap)) is None:
                return
            yield rows


def to_engine(run: Stepwise, table: Any, on_disk: bool, *, keeps_nulls: bool = False) -> Table:
    """With `keeps_nulls`, the reader takes null and blank for the same."""
    if isinstance(table, EngineTable) and (keeps_nulls or table._gap is None):
        return table._table()
    rows = iter(table)
    return run.store([str(name) for name in next(rows, ())], rows, on_disk)


@functools.lru_cache(maxsize=256)
def _record_type(header: tuple[str, ...]) -> type:
    """petl's record, which would otherwise search the header for every cell that is read."""
    positions = {name: header.index(name) for name in header}
    cell = tuple.__getitem__

    class Record(petl.Record):  # type: ignore[misc]
        flds, missing = list(header), None

        def __getitem__(self, key: Any) -> Any:
            try:
                return cell(self, positions[key])
            except (KeyError, TypeError, IndexError):
                return cell(self, key) if isinstance(key, slice) else super().__getitem__(key)

        def __getattr__(self, name: str) -> Any:
            if name not in positions:
                raise AttributeError(f"no field `{name}` among {', '.join(header)}")
            return self[name]

        def __reduce__(self) -> tuple[Any, ...]:
            return petl.Record, (tuple(self), self.flds)

    return Record


def as_records(header: Sequence[Any], rows: Iterable[Any]) -> Iterator[Any]:
    return map(functools.partial(tuple.__new__, _record_type(tuple(map(str, header)))), rows)


class Records(petl.util.base.IterContainer):  # type: ignore[misc]
    """A source's rows. `get` reads the one that a `RECORD_TRANSFORM` hook is called for."""

    def __init__(self, table: Any, current: Any = None) -> None:
        self._table, self._current = table, current

    def __iter__(self) -> Iterator[Any]:
        rows = iter(self._table)
        return as_records(next(rows, ()), rows)

    def get(self, name: str, default: Any = None) -> Any:
        if self._current is None:
            raise AttributeError("`records.get` works only in a RECORD_TRANSFORM hook")
        return self._current.get(name, default)
