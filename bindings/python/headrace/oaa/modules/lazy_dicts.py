"""A petl table of dicts that are fetched once."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import petl


class _DictTable(petl.Table):  # type: ignore[misc]
    def __init__(self, dicts: Iterable[Mapping[str, Any]]) -> None:
        self._coming, self._failure = iter(dicts), None
        self._dicts: list[Mapping[str, Any]] = []

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        # A generator that has failed looks finished, so its rest would be lost without a word.
        if self._failure:
            raise self._failure
        try:
            self._dicts.extend(self._coming)
        except Exception as error:
            self._failure = error  # type: ignore[assignment]
            raise
        header = tuple({key: None for each in self._dicts for key in each})
        yield header
        yield from (tuple(map(each.get, header)) for each in self._dicts)


def lazy_dict_table(dict_generator: Iterable[Mapping[str, Any]]) -> Any:
    """The header has every key, in the order first seen. Gaps are `None`."""
    return _DictTable(dict_generator)
