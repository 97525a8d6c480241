"""Reads any iterable."""

from collections.abc import Iterable, Sized
from typing import Any

from headrace import _native
from headrace.input_adapter.base import BaseInputAdapter


class PyGeneratorInputAdapter(BaseInputAdapter):
    """Each item is an entry's `raw_data`, as it is."""

    def __init__(self, iterable: Iterable[Any], generate_ids: bool = True) -> None:
        self.iterable = iterable
        self.generate_ids = generate_ids
        self._may_not_end = not isinstance(iterable, Sized)

    def get_native_reader(self) -> _native.Reader:
        return self._with_ids(_native.Reader.objects(self.iterable))
