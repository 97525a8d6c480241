"""Runs pipes on Dask."""

import os
import time
from collections.abc import Callable
from typing import Any

from headrace._errors import require
from headrace.engines._cluster import Cluster, ClusterEngine, expect_listener

_WAIT_FOR_A_WORKER_SECONDS = 60


class _Dask(Cluster):
    def __init__(self, address: str | None, settings: dict[str, Any]) -> None:
        # A Python hook holds the GIL, so a worker with several threads would gain nothing.
        local = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            "n_workers": os.cpu_count(),
            "threads_per_worker": 1,
        }
        if address:
            expect_listener(address)
        client = require("distributed", "dask").Client
        self._client = client(address, **settings) if address else client(**{**local, **settings})
        self._client.wait_for_workers(1, timeout=_WAIT_FOR_A_WORKER_SECONDS)

    def capacity(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def on_each_worker(self, task: Callable[[], Any]) -> list[Any]:
        return list(self._client.run(lambda: task()).values())

    def submit(self, task: Callable[[], Any]) -> Any:
        return self._client.submit(lambda: task(), pure=False)

    def finished(self, futures: list[Any]) -> list[Any]:
        if not (done := [future for future in futures if future.done()]):
            time.sleep(0.01)
        return done

    def result(self, future: Any) -> Any:
        return future.result()

    def cancel(self, future: Any) -> None:
        future.cancel()

    def close(self) -> None:
        self._client.close()


class DaskEngine(ClusterEngine):
    """Other keywords go to `Client`. With no `address`, a cluster is started on loopback."""

    def _connect(self) -> Cluster:
        return _Dask(self.address, self._settings)
