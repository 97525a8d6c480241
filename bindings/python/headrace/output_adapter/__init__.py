"""Where a pipe writes."""

from headrace.output_adapter.arrow import ArrowOutputAdapter
from headrace.output_adapter.base import BaseOutputAdapter
from headrace.output_adapter.csv import CSVOutputAdapter
from headrace.output_adapter.delta import DeltaOutputAdapter
from headrace.output_adapter.excel import ExcelOutputAdapter
from headrace.output_adapter.iceberg import IcebergOutputAdapter
from headrace.output_adapter.json import JSONOutputAdapter
from headrace.output_adapter.kafka import KafkaOutputAdapter
from headrace.output_adapter.parquet import ParquetOutputAdapter
from headrace.output_adapter.pygen import PyGeneratorOutputAdapter
from headrace.output_adapter.sql import SQLOutputAdapter

__all__ = [
    "ArrowOutputAdapter",
    "BaseOutputAdapter",
    "CSVOutputAdapter",
    "DeltaOutputAdapter",
    "ExcelOutputAdapter",
    "IcebergOutputAdapter",
    "JSONOutputAdapter",
    "KafkaOutputAdapter",
    "ParquetOutputAdapter",
    "PyGeneratorOutputAdapter",
    "SQLOutputAdapter",
]
