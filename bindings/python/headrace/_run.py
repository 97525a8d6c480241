"""Runs a pipeline file."""

from dataclasses import dataclass
from os import PathLike

from headrace import _native


@dataclass(frozen=True)
class NodeReport:
    """One node's rows: `rows_in + added == rows_out + dropped + rejected`."""

    rows_in: int
    added: int
    dropped: int
    rejected: int
    rows_out: int


@dataclass(frozen=True)
class Report:
    """The account of a run, by the names in the pipeline file."""

    sources: dict[str, NodeReport]
    sinks: dict[str, NodeReport]
    seconds: float


def run(
    path: str | PathLike[str],
    *,
    threads: int | None = None,
    batch_rows: int | None = None,
    memory: int | None = None,
    no_push: bool | None = None,
    dry_run: bool | None = None,
    print_json: bool | None = None,
    save_json: bool | None = None,
    priority_push: bool | None = None,
    datasource: str | None = None,
) -> Report:
    """Run the pipeline at `path`. The options are the flags of `headrace run`; `memory` is bytes.

    Raises `ConfigError` for a wrong file, a hook's own exception, or else `PipelineError`.
    """
    push = {
        "no_push": no_push,
        "dry_run": dry_run,
        "print_json": print_json,
        "save_json": save_json,
        "priority_push": priority_push,
        "datasource": datasource,
    }
    nodes, seconds = _native.run(path, threads, batch_rows, memory, push)
    sources = {name: NodeReport(*counts) for name, is_sink, counts in nodes if not is_sink}
    sinks = {name: NodeReport(*counts) for name, is_sink, counts in nodes if is_sink}
    return Report(sources, sinks, seconds)
