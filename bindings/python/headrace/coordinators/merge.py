"""Joins the workers' files."""

import os
from typing import TYPE_CHECKING

from headrace import _native
from headrace._publication import remove_files
from headrace.coordinators.base import BaseCoordinator
from headrace.output_adapter.base import _FileOutputAdapter
from headrace.structs import WorkerResult

if TYPE_CHECKING:
    from headrace.manager import PipeManager


class FileMergeCoordinator(BaseCoordinator):
    """Publishes the workers' outputs, in order, as one valid file."""

    def __init__(self, target_path: str | os.PathLike[str], remove_parts: bool = True) -> None:
        self.target_path = target_path
        self.remove_parts = remove_parts

    def on_finish(self, manager: "PipeManager", results: list[WorkerResult]) -> None:
        if failed := [result for result in results if not result.success]:
            raise _native.PipelineError(f"worker {failed[0].worker_id} failed: {failed[0].error}")
        in_order = sorted(results, key=lambda result: result.worker_id)
        parts = [result.output_path for result in in_order if result.output_path]
        if not parts:
            return
        target, pipes = os.fspath(self.target_path), getattr(manager, "pipes", None)
        like = pipes[0].output_adapter if isinstance(pipes, list) and pipes else None
        others = [part for part in parts if os.path.abspath(part) != os.path.abspath(target)]
        spent = self.remove_parts and others == parts and len(set(parts)) == len(parts)
        if isinstance(like, _FileOutputAdapter):
            like._at(target)._merge(parts, spent=spent)
        else:
            _native.concatenate(parts, target, spent)
        if self.remove_parts:
            remove_files(others)
