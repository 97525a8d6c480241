"""What a manager does around its pipes."""

from headrace.coordinators.base import BaseCoordinator
from headrace.coordinators.composite import CompositeCoordinator
from headrace.coordinators.default import DefaultShardingCoordinator
from headrace.coordinators.iceberg import IcebergCoordinator
from headrace.coordinators.merge import FileMergeCoordinator

__all__ = [
    "BaseCoordinator",
    "CompositeCoordinator",
    "DefaultShardingCoordinator",
    "FileMergeCoordinator",
    "IcebergCoordinator",
]
