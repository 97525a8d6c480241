"""Runs the shards of a pipeline file on a cluster. The engine's driver calls this."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from headrace import _native
from headrace._errors import portable
from headrace._native import ConfigError, PipelineError
from headrace._surroundings import variables_kept
from headrace.engines._cluster import Cluster, Task


def connect(address: str) -> Cluster:
    """The cluster that `--cluster` names."""
    kind, _, place = address.partition("://")
    if kind.lower() == "ray":
        from headrace.engines.ray import _Ray

        return _Ray(f"ray://{place}" if place else None, {})
    if kind.lower() == "dask":
        from headrace.engines.dask import _Dask

        return _Dask(place or None, {})
    raise ConfigError("`--cluster` takes ray, dask, ray://HOST:PORT or dask://HOST:PORT")


def _outcome(work: Callable[..., Any], *arguments: object) -> Any:
    try:
        with variables_kept():
            return work(*arguments)
    except BaseException as error:
        return portable(error)


def probe(cluster: Cluster, shard: str) -> None:
    cluster.probe()
    for outcome in cluster.on_each_worker(partial(_outcome, _probe_shard, shard)):
        if isinstance(outcome, BaseException):
            raise PipelineError(f"a worker cannot run the pipeline: {outcome}")


def _probe_shard(shard: str) -> None:
    _native.probe_shard(shard)


def _run_shard(shard: str, post: Callable[[str], None]) -> str:
    return _native.run_shard(shard, post)


def run(cluster: Cluster, shards: list[str], driver: _native.Tasks) -> None:
    tasks: dict[int, Task] = {
        index: partial(_outcome, _run_shard, shard) for index, shard in enumerate(shards)
    }
    with closing(cluster.outcomes(tasks, lambda: driver.is_cancelled, driver.update)) as outcomes:
        for index, outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
            driver.update(index, outcome)
    if driver.is_cancelled:
        raise KeyboardInterrupt
