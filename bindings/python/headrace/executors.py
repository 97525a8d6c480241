"""How many batches a pipe works on at once, and their size."""

import os


class _Executor:
    def __init__(self, batch_size: int, concurrency: int) -> None:
        if batch_size < 1 or concurrency < 1:
            raise ValueError("`batch_size` and `max_workers` must be at least 1")
        self._batch_size = batch_size
        self._concurrency = concurrency

    def get_batch_size(self) -> int:
        return self._batch_size

    def get_concurrency(self) -> int:
        return self._concurrency


class SingleThreadExecutor(_Executor):
    """`setup`, `execute` and `teardown` share one thread, and batches come in order."""

    def __init__(self, batch_size: int = 1000) -> None:
        super().__init__(batch_size, 1)


class MultiThreadExecutor(_Executor):
    """Several batches at once, on the same hook objects. The output keeps the input's order."""

    def __init__(self, max_workers: int | None = None, batch_size: int = 1000) -> None:
        super().__init__(batch_size, (os.cpu_count() or 1) if max_workers is None else max_workers)
