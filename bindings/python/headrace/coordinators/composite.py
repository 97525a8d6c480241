"""Several coordinators as one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from headrace.coordinators.base import BaseCoordinator
from headrace.structs import WorkerResult

if TYPE_CHECKING:
    from headrace.manager import PipeManager


class CompositeCoordinator(BaseCoordinator):
    """They start by rising priority, and finish in reverse."""

    def __init__(self, coordinators: Iterable[BaseCoordinator]) -> None:
        self.coordinators = sorted(coordinators, key=lambda coordinator: coordinator.priority)

    def prepare_shards(self, adapter: Any, workers: int) -> list[Any]:
        offers = (coordinator.prepare_shards(adapter, workers) for coordinator in self.coordinators)
        return next(filter(None, offers), [adapter])

    def on_start(self, manager: "PipeManager") -> None:
        for coordinator in self.coordinators:
            coordinator.on_start(manager)

    def on_finish(self, manager: "PipeManager", results: list[WorkerResult]) -> None:
        for coordinator in reversed(self.coordinators):
            coordinator.on_finish(manager, results)

    def on_error(self, manager: "PipeManager", error: BaseException) -> None:
        for coordinator in reversed(self.coordinators):
            coordinator.on_error(manager, error)
