"""Leaves sharding to the adapter."""

from typing import Any

from headrace.coordinators.base import BaseCoordinator


class DefaultShardingCoordinator(BaseCoordinator):
    priority = 100

    def prepare_shards(self, adapter: Any, workers: int) -> list[Any]:
        return list(adapter.split(workers)) if adapter.can_split else [adapter]
