"""Reads CSV."""

import os

from headrace import _native
from headrace.input_adapter.base import _COMMA, _NO_ROWS, _if_given, _Path, _TextInputAdapter


class CSVInputAdapter(_TextInputAdapter):
    """Every value is text, as written.

    `skip_rows` counts the lines above the header. With `fieldnames`, the first line is data. With
    no `delimiter`, the first rows show whether it is a comma, a semicolon, a tab or `|`.
    """

    def __init__(
        self,
        source: _Path,
        delimiter: str = _COMMA,
        quotechar: str = '"',
        skip_rows: int = _NO_ROWS,
        fieldnames: list[str] | None = None,
        generate_ids: bool = True,
        limit: int | None = None,
        start_byte: int = 0,
        end_byte: int | None = None,
        *,
        encoding: str | None = None,
    ) -> None:
        self.source_path = os.fspath(source)
        self.delimiter = delimiter
        self.quotechar = quotechar
        self.skip_rows = skip_rows
        self.fieldnames = fieldnames
        self.generate_ids = generate_ids
        self.limit = limit
        self.start_byte = start_byte
        self.end_byte = end_byte
        self.encoding = encoding

    def get_native_reader(self) -> _native.Reader:
        settings = {
            "format": "csv",
            "delimiter": _if_given(self.delimiter),
            "quote": self.quotechar,
            "skip_rows": _if_given(self.skip_rows),
            "header": self.fieldnames,
            "encoding": self.encoding,
        }
        start, end = self.start_byte, self.end_byte
        reader = _native.Reader.file(
            self.source_path, settings, limit=self.limit, start=start, end=end
        )
        return self._with_ids(reader)

    @property
    def can_split(self) -> bool:
        return self.limit is None and self._is_one_plain_file()

    def split(self, workers: int) -> list["CSVInputAdapter"]:
        ranges = self._byte_ranges(workers) if self.can_split else [{}]
        return [self._but(**changes) for changes in ranges]

    @staticmethod
    def count_rows(
        source: _Path, delimiter: str = _COMMA, quotechar: str = '"', has_header: bool = True
    ) -> int:
        from headrace.pipe import Pipe

        pipe = Pipe(CSVInputAdapter(source, delimiter, quotechar))
        pipe.run(on_report_update=None)
        has_text = _native.describe_file(source, "csv")[0] > 0
        return pipe.report.total_processed + (has_text and not has_header)
