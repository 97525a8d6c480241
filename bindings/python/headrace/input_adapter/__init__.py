"""Where a pipe reads."""

from headrace.input_adapter.arrow import ArrowInputAdapter
from headrace.input_adapter.base import BaseInputAdapter
from headrace.input_adapter.csv import CSVInputAdapter
from headrace.input_adapter.delta import DeltaInputAdapter
from headrace.input_adapter.excel import ExcelInputAdapter
from headrace.input_adapter.iceberg import IcebergInputAdapter
from headrace.input_adapter.json import JSONInputAdapter
from headrace.input_adapter.kafka import KafkaInputAdapter
from headrace.input_adapter.parquet import ParquetInputAdapter
from headrace.input_adapter.pygen import PyGeneratorInputAdapter
from headrace.input_adapter.sql import SQLInputAdapter, SQLPaginationInputAdapter

__all__ = [
    "ArrowInputAdapter",
    "BaseInputAdapter",
    "CSVInputAdapter",
    "DeltaInputAdapter",
    "ExcelInputAdapter",
    "IcebergInputAdapter",
    "JSONInputAdapter",
    "KafkaInputAdapter",
    "ParquetInputAdapter",
    "PyGeneratorInputAdapter",
    "SQLInputAdapter",
    "SQLPaginationInputAdapter",
]
