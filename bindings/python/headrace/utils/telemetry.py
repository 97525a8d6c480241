"""OpenTelemetry spans for a pipe, if that package is installed."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


class TelemetryController:
    def __init__(self, service_name: str = "zoopipe") -> None:
        self.service_name = service_name
        self.tracer: Any = None
        try:
            from opentelemetry import trace
        except ImportError:
            self.enabled = False
        else:
            self.enabled = True
            self.tracer = trace.get_tracer(service_name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.service_name,)

    @contextmanager
    def trace_span(self, name: str, attributes: dict[str, Any] | None = None) -> Iterator[Any]:
        """Yield the span, or `None` without OpenTelemetry."""
        if not (self.enabled and self.tracer):
            yield None
            return
        with self.tracer.start_as_current_span(name, attributes=attributes or {}) as span:
            yield span

    def trace_batch(
        self, batch_size: int, pipe_index: int | None = None
    ) -> AbstractContextManager[Any]:
        # Existing dashboards know these names.
        attributes: dict[str, Any] = {
            "zoopipe.batch_size": batch_size,
            "zoopipe.type": "batch_process",
            "worker.pid": os.getpid(),
        }
        if pipe_index is not None:
            attributes["zoopipe.pipe_index"] = pipe_index
        return self.trace_span("process_batch", attributes)
