"""The contract of a coordinator."""

from typing import TYPE_CHECKING, Any

from headrace.structs import WorkerResult

if TYPE_CHECKING:
    from headrace.manager import PipeManager


class BaseCoordinator:
    """Every method is optional."""

    priority = 50

    def prepare_shards(self, adapter: Any, workers: int) -> list[Any]:
        """The adapter's shards, or `[]` to leave that to another coordinator."""
        return []

    def on_start(self, manager: "PipeManager") -> None:
        """Runs before the pipes start."""

    def on_finish(self, manager: "PipeManager", results: list[WorkerResult]) -> None:
        """Runs once all of them have succeeded."""

    def on_error(self, manager: "PipeManager", error: BaseException) -> None:
        """Runs when any of that has failed."""
