"""Writes a Delta table."""

import os
from typing import Any

from headrace import _lakes, _native
from headrace._errors import require
from headrace.output_adapter.base import BaseOutputAdapter, _Path


def _checked(mode: str) -> str:
    if mode not in ("append", "overwrite", "replace"):
        raise ValueError(f"`mode` must be 'append' or 'overwrite', not {mode!r}")
    return "append" if mode == "append" else "overwrite"


class DeltaOutputAdapter(BaseOutputAdapter):
    """Appends or overwrites in one commit. A new table has `schema`, or else the data's."""

    _needs_spawn = True

    def __init__(
        self,
        table_uri: _Path,
        mode: str = "append",
        storage_options: dict[str, str] | None = None,
        schema: dict[str, Any] | None = None,
    ) -> None:
        self.table_uri = os.fspath(table_uri)
        self.mode = _checked(mode)
        self.storage_options = storage_options
        self.schema = schema

    def get_native_writer(self) -> _native.Writer:
        require("deltalake", "delta")
        return _native.Writer.arrow(
            lambda path: self._commit(_lakes.open_arrow_file(path, "delta"))
        )

    def _commit(self, rows: Any) -> None:
        _lakes.commit_to_delta(rows, self.table_uri, self.mode, self.storage_options, self.schema)
