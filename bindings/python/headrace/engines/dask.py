"""Runs pipes on Dask."""

import os
import secrets
import time
from collections.abc import Callable
from typing import Any

from headrace._errors import require
from headrace.engines._cluster import Cluster, ClusterEngine, Post, Task, expect_listener

_WAIT_FOR_A_WORKER_SECONDS = 60


def _run(task: Task, topic: str, run: str, index: int) -> Any:
    distributed = require("distributed", "dask")

    def post(progress: object) -> None:
        distributed.get_worker().log_event(topic, (run, index, progress))
        # Dask cannot stop a task that has begun.
        if distributed.Event(run).is_set():
            raise KeyboardInterrupt

    return task(post)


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
        self._topic = f"headrace-{secrets.token_hex(8)}"
        self._posts: list[Post] = []
        self._client.subscribe_topic(self._topic, lambda event: self._posts.append(event[1]))

    def capacity(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def on_each_worker(self, task: Callable[[], Any]) -> list[Any]:
        return list(self._client.run(lambda: task()).values())

    def submit(self, task: Task, run: str, index: int) -> Any:
        topic = self._topic
        key = f"headrace-{run}-{index}"
        return self._client.submit(lambda: _run(task, topic, run, index), key=key)

    def posts(self) -> list[Post]:
        return [self._posts.pop(0) for _ in range(len(self._posts))]

    def finished(self, futures: list[Any]) -> list[Any]:
        if not (done := [future for future in futures if future.done()]):
            time.sleep(0.01)
        return done

    def result(self, future: Any) -> Any:
        return future.result()

    def cancel(self, futures: list[Any], run: str) -> None:
        self._client.cancel(futures)
        require("distributed", "dask").Event(run, self._client).set()

    def close(self) -> None:
        self._client.close()


class DaskEngine(ClusterEngine):
    """Other keywords go to `Client`. With no `address`, a cluster is started on loopback."""

    def _connect(self) -> Cluster:
        return _Dask(self.address, self._settings)
