"""Runs pipes on Ray."""

import contextlib
import os
import time
from collections.abc import Callable
from typing import Any

from headrace._errors import require
from headrace.engines._cluster import Cluster, ClusterEngine, Post, Task, expect_listener

_LOCAL = {"address": "local", "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
_COLLECT_EVERY_SECONDS = 0.5
_CONNECTION_TRIES = 4


class _Postbox:
    def __init__(self) -> None:
        self._posts: list[Post] = []

    def post(self, post: Post) -> None:
        self._posts.append(post)

    def collect(self) -> list[Post]:
        posts, self._posts = self._posts, []
        return posts


class _Ray(Cluster):
    def __init__(self, address: str | None, settings: dict[str, Any]) -> None:
        self._ray = require("ray", "ray")
        self._is_ours = not self._ray.is_initialized()
        address = address or os.environ.get("RAY_ADDRESS")
        if self._is_ours and address:
            expect_listener(address)
        if self._is_ours and not address:
            # Unless told that it has no other nodes, Ray takes 127.0.0.1 for the outer address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            vars(require("ray._private.ray_constants", "ray"))["ENABLE_RAY_CLUSTER"] = False
        if self._is_ours:
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            where = {"address": address} if address else _LOCAL
            self._init({"logging_level": "warning", **where, **settings})
        self._call = self._ray.remote(lambda task: task())
        self._postbox: Any = None
        self._collecting: Any = None
        self._collected_at = 0.0

    def _init(self, settings: dict[str, Any]) -> None:
        # The process that a head forks for a client dies now and then, in a race within gRPC.
        for _ in range(_CONNECTION_TRIES - 1):
            with contextlib.suppress(ConnectionAbortedError):
                self._ray.init(**settings)
                return
        self._ray.init(**settings)

    def capacity(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 1))

    def on_each_worker(self, task: Callable[[], Any]) -> list[Any]:
        on_node = require("ray.util.scheduling_strategies", "ray").NodeAffinitySchedulingStrategy
        nodes = [
            node for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")
        ]
        calls = [
            self._call.options(scheduling_strategy=on_node(node["NodeID"], soft=False), num_cpus=0)
            for node in nodes
        ]
        return list(self._ray.get([call.remote(task) for call in calls]))

    def submit(self, task: Task, run: str, index: int) -> Any:
        if self._postbox is None:
            self._postbox = self._ray.remote(num_cpus=0, max_restarts=-1)(_Postbox).remote()
        postbox = self._postbox
        return self._call.options(max_retries=3, name=f"headrace-{index}").remote(
            lambda: task(lambda progress: postbox.post.remote((run, index, progress)))
        )

    def posts(self) -> list[Post]:
        if self._collecting is None:
            if time.monotonic() > self._collected_at + _COLLECT_EVERY_SECONDS:
                self._collecting = self._postbox.collect.remote()
            return []
        if not self._ray.wait([self._collecting], timeout=0)[0]:
            return []
        answer, self._collecting, self._collected_at = self._collecting, None, time.monotonic()
        try:
            return list(self._ray.get(answer))
        except self._ray.exceptions.RayError:
            # The run does not depend on its progress being seen.
            return []

    def finished(self, futures: list[Any]) -> list[Any]:
        return list(self._ray.wait(futures, timeout=0.1)[0])

    def result(self, future: Any) -> Any:
        return self._ray.get(future)

    def cancel(self, futures: list[Any], run: str) -> None:
        for future in futures:
            self._ray.cancel(future, force=True)

    def close(self) -> None:
        if self._is_ours:
            self._ray.shutdown()


class RayEngine(ClusterEngine):
    """Other keywords go to `ray.init`. With no `address`, a cluster is started on loopback."""

    def _connect(self) -> Cluster:
        return _Ray(self.address, self._settings)
