"""Runs a pipeline file."""

from dataclasses import dataclass, fields
from os import PathLike

from headrace import _native
from headrace._surroundings import variables_kept


@dataclass(frozen=True, kw_only=True)
class NodeReport:
    """One node's rows: `rows_in + added == rows_out + dropped + rejected`."""

    rows_in: int
    added: int
    dropped: int
    rejected: int
    rows_out: int


@dataclass(frozen=True, kw_only=True)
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
    with variables_kept():
        nodes, seconds = _native.run(path, threads, batch_rows, memory, push)
    report = Report(sources={}, sinks={}, seconds=seconds)
    for name, is_sink, counts in nodes:
        named = {field.name: count for field, count in zip(fields(NodeReport), counts, strict=True)}
        (report.sinks if is_sink else report.sources)[name] = NodeReport(**named)
    return report
