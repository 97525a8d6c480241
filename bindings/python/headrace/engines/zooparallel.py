"""ZooPipe's name for a pool of processes."""

from headrace.engines.local import MultiProcessEngine


class ZooParallelPoolEngine(MultiProcessEngine):
    """A `MultiProcessEngine` that runs at most `n_workers` pipes at once."""

    def __init__(self, n_workers: int | None = None) -> None:
        super().__init__()
        self.n_workers = self._most_at_once = n_workers
