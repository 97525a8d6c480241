"""Commits Arrow data to Delta and Iceberg tables, through those projects' own packages."""

import json
import os
from collections.abc import Iterator
from typing import Any

from headrace._errors import require
from headrace._native import PipelineError

_ICEBERG_FILE_BYTES = 128_000_000


def open_arrow_file(path: os.PathLike[str], extra: str) -> Any:
    arrow = require("pyarrow", extra)
    file = arrow.ipc.open_file(os.fspath(path))
    batches = (file.get_batch(index) for index in range(file.num_record_batches))
    return arrow.RecordBatchReader.from_batches(file.schema, batches)


def _conformed(rows: Any, schema: Any, extra: str) -> Any:
    """`rows` with the columns of `schema`, or else in types that a table can have."""
    arrow = require("pyarrow", extra)

    def storable(of: Any) -> Any:
        if isinstance(of, arrow.BaseExtensionType):
            return of.storage_type
        if arrow.types.is_timestamp(of):
            return arrow.timestamp("us", of.tz and "UTC")
        return arrow.string() if arrow.types.is_null(of) else of

    if schema is None:
        schema = arrow.schema((field.name, storable(field.type)) for field in rows.schema)
    if unknown := [name for name in rows.schema.names if name not in schema.names]:
        raise PipelineError(f"the table has no column `{unknown[0]}`")

    def is_narrow(to: Any) -> bool:
        """Arrow's safe casts to these still round or cut."""
        return to in (arrow.float32(), arrow.bool_(), arrow.date32())

    def is_changed(before: Any, after: Any) -> bool:
        if arrow.types.is_null(before.type) or arrow.types.is_string(before.type):
            return False
        compute = require("pyarrow.compute", "arrow")
        # NaN differs even from itself.
        differs = compute.not_equal(after.cast(before.type), before)
        return bool(compute.any(compute.and_(differs, compute.equal(before, before))).as_py())

    def conform(batch: Any) -> Any:
        columns = []
        for field in schema:
            cells = (
                batch[field.name] if field.name in batch.schema.names else arrow.nulls(len(batch))
            )
            try:
                columns.append(cells.cast(field.type))
            except arrow.ArrowException as error:
                raise PipelineError(f"column `{field.name}`: {error}") from None
            if is_narrow(field.type) and is_changed(cells, columns[-1]):
                raise PipelineError(f"column `{field.name}`: {field.type} would change a value")
        return arrow.record_batch(columns, schema=schema)

    return arrow.RecordBatchReader.from_batches(schema, map(conform, rows))


def commit_to_delta(
    rows: Any,
    uri: str,
    mode: str,
    storage_options: dict[str, str] | None,
    schema: dict[str, Any] | None,
) -> None:
    delta, arrow = require("deltalake", "delta"), require("pyarrow", "delta")
    exists = delta.DeltaTable.is_deltatable(uri, storage_options)
    wanted = None
    if exists and (mode == "append" or not rows.schema.names):
        wanted = delta.DeltaTable(uri, storage_options=storage_options).schema()
    elif schema is not None:
        fields = [{"nullable": True, "metadata": {}, **field} for field in schema["fields"]]
        wanted = delta.Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
    elif not rows.schema.names:
        raise PipelineError("there are no rows to make the table's columns from; give `schema`")
    delta.write_deltalake(
        uri,
        _conformed(rows, wanted and arrow.schema(wanted.to_arrow()), "delta"),
        mode=mode,
        schema_mode="overwrite" if exists and mode == "overwrite" else None,
        storage_options=storage_options,
    )


class IcebergFolder:
    """A table with no catalog. `metadata/version-hint.text` says which metadata is current."""

    def __init__(self, location: str, properties: dict[str, str] | None) -> None:
        self._is_local = "://" not in location or location.startswith("file://")
        local = os.path.abspath(location.removeprefix("file://"))
        self.location = local if self._is_local else location.rstrip("/")
        self.properties = dict(properties or {})
        self._io = require("pyiceberg.io", "iceberg").load_file_io(self.properties, self.location)
        self._hint = f"{self.location}/metadata/version-hint.text"

    def current(self) -> str | None:
        folder, hint = f"{self.location}/metadata", self._io.new_input(self._hint)
        if hint.exists():
            with hint.open() as file:
                name = file.read().decode().strip().removesuffix(".metadata.json")
            return f"{folder}/{'v' if name.isdigit() else ''}{name}.metadata.json"
        # A catalog's table has no hint, and numbers its metadata files.
        names = os.listdir(folder) if self._is_local and os.path.isdir(folder) else []
        numbered = [
            (int(number), name)
            for name in names
            if name.endswith(".metadata.json")
            and (number := name.lstrip("v").replace("-", ".").split(".")[0]).isdigit()
        ]
        return f"{folder}/{max(numbered)[1]}" if numbered else None

    def commit(self, rows: Any, mode: str) -> None:
        memory = require("pyiceberg.catalog.memory", "iceberg")
        catalog = memory.InMemoryCatalog("headrace", warehouse=self.location, **self.properties)
        catalog.create_namespace("only")
        if (before := self.current()) is None:
            rows = _conformed(rows, None, "iceberg")
            change = catalog.create_table_transaction("only.table", rows.schema, self.location)
        else:
            table = catalog.register_table("only.table", before)
            rows, change = (
                _conformed(rows, table.schema().as_arrow(), "iceberg"),
                table.transaction(),
            )
            if mode == "overwrite" and table.current_snapshot():
                change.delete(require("pyiceberg.expressions", "iceberg").AlwaysTrue())
        for part in self._parts(rows):
            change.append(part)
        if self.current() != before:
            raise PipelineError("another writer has changed the table meanwhile")
        change.commit_transaction()
        self._point_to(os.path.basename(catalog.load_table("only.table").metadata_location))

    @staticmethod
    def _parts(rows: Any) -> Iterator[Any]:
        arrow, held, size = require("pyarrow", "iceberg"), [], 0
        for batch in rows:
            held.append(batch)
            size += batch.nbytes
            if size >= _ICEBERG_FILE_BYTES:
                yield arrow.Table.from_batches(held)
                held, size = [], 0
        if held:
            yield arrow.Table.from_batches(held)

    def _point_to(self, name: str) -> None:
        written = f"{self._hint}.{os.getpid()}" if self._is_local else self._hint
        with self._io.new_output(written).create(overwrite=True) as file:
            file.write(name.removesuffix(".metadata.json").encode())
        if self._is_local:
            os.replace(written, self._hint)
