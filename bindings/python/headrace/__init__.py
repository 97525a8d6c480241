"""A dataflow engine: Arrow batches through a parallel graph, with hooks in Rust or Python."""

# Names are imported on first use, so that the command starts without them. Not even `typing` is.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from headrace._native import ConfigError, PipelineError
    from headrace._run import NodeReport, Report, run
    from headrace.engines import BaseEngine, MultiProcessEngine
    from headrace.executors import MultiThreadExecutor, SingleThreadExecutor
    from headrace.hooks import ArrowHook, BaseHook, HookPriority, SQLExpansionHook
    from headrace.input_adapter import (
        ArrowInputAdapter,
        BaseInputAdapter,
        CSVInputAdapter,
        DeltaInputAdapter,
        ExcelInputAdapter,
        IcebergInputAdapter,
        JSONInputAdapter,
        KafkaInputAdapter,
        ParquetInputAdapter,
        PyGeneratorInputAdapter,
        SQLInputAdapter,
        SQLPaginationInputAdapter,
    )
    from headrace.manager import PipeManager
    from headrace.output_adapter import (
        ArrowOutputAdapter,
        BaseOutputAdapter,
        CSVOutputAdapter,
        DeltaOutputAdapter,
        ExcelOutputAdapter,
        IcebergOutputAdapter,
        JSONOutputAdapter,
        KafkaOutputAdapter,
        ParquetOutputAdapter,
        PyGeneratorOutputAdapter,
        SQLOutputAdapter,
    )
    from headrace.pipe import Pipe
    from headrace.report import PipeReport, get_logger
    from headrace.structs import EntryStatus, EntryTypedDict, HookStore, PipeStatus

__all__ = [
    "ArrowHook",
    "ArrowInputAdapter",
    "ArrowOutputAdapter",
    "BaseEngine",
    "BaseHook",
    "BaseInputAdapter",
    "BaseOutputAdapter",
    "CSVInputAdapter",
    "CSVOutputAdapter",
    "ConfigError",
    "DeltaInputAdapter",
    "DeltaOutputAdapter",
    "EntryStatus",
    "EntryTypedDict",
    "ExcelInputAdapter",
    "ExcelOutputAdapter",
    "HookPriority",
    "HookStore",
    "IcebergInputAdapter",
    "IcebergOutputAdapter",
    "JSONInputAdapter",
    "JSONOutputAdapter",
    "KafkaInputAdapter",
    "KafkaOutputAdapter",
    "MultiProcessEngine",
    "MultiThreadExecutor",
    "NodeReport",
    "ParquetInputAdapter",
    "ParquetOutputAdapter",
    "Pipe",
    "PipeManager",
    "PipeReport",
    "PipeStatus",
    "PipelineError",
    "PyGeneratorInputAdapter",
    "PyGeneratorOutputAdapter",
    "Report",
    "SQLExpansionHook",
    "SQLInputAdapter",
    "SQLOutputAdapter",
    "SQLPaginationInputAdapter",
    "SingleThreadExecutor",
    "get_logger",
    "run",
]

_MODULES = (
    "structs",
    "hooks",
    "executors",
    "report",
    "input_adapter",
    "output_adapter",
    "pipe",
    "_run",
    "_native",
    "engines",
    "manager",
)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            return import_module("headrace._native").VERSION
        if name in (*_MODULES, "coordinators", "utils"):
            return import_module(f"headrace.{name}")
        for module in _MODULES if name in __all__ else ():
            if found := getattr(import_module(f"headrace.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'headrace' has no attribute {name!r}")
