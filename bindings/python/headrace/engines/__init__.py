"""Where a manager's pipes run."""

from headrace.engines.base import BaseEngine
from headrace.engines.local import MultiProcessEngine

__all__ = ["BaseEngine", "MultiProcessEngine"]
