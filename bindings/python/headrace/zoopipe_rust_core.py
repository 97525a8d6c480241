"""The one name that programs import from ZooPipe's internal module."""

from os import PathLike

from headrace import _native


class ExcelReader:
    @staticmethod
    def list_sheets(path: str | PathLike[str]) -> list[str]:
        return _native.describe_file(path, "xlsx")[1]
