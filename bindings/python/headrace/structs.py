"""The plain types that pipes and hooks share."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias, TypedDict

HookStore: TypeAlias = dict[str, Any]


class EntryStatus(Enum):
    PENDING = "pending"
    VALIDATED = "validated"
    FAILED = "failed"


class PipeStatus(Enum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    ABORTED = "aborted"


class _Always(TypedDict):
    id: str | None
    position: int | None
    status: EntryStatus
    raw_data: dict[str, Any]
    errors: list[dict[str, Any]]
    metadata: dict[str, Any]


class EntryTypedDict(_Always, total=False):
    """One row as a hook sees it. `validated_data` is absent until validation passes."""

    validated_data: dict[str, Any] | None


@dataclass
class WorkerResult:
    """How one of a manager's pipes ended."""

    worker_id: int
    success: bool = True
    output_path: str | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
