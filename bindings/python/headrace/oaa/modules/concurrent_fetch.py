"""Fetches the pages of an offset API side by side."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Row = TypeVar("Row")
log = logging.getLogger("headrace.oaa")


def concurrent_paginate(
    fetch_page: Callable[[int, int], Iterable[Row] | None],
    total: int,
    page_size: int,
    max_workers: int = 1,
    first_page: Iterable[Row] | None = None,
) -> Iterator[Row]:
    """The rows of `fetch_page(offset, page_size)` for every offset below `total`, in order."""
    if page_size < 1:
        raise ValueError("`page_size` must be at least 1")

    def page(offset: int) -> list[Row]:
        given = first_page if offset == 0 else None
        return list((fetch_page(offset, page_size) if given is None else given) or ())

    workers, received = max(1, max_workers), 0
    offsets = range(0, max(total, first_page is not None), page_size)
    for rows in _ahead(page, offsets, workers):
        received += len(rows)
        yield from rows
    if received < total:
        message = "%d of %d rows were fetched; does the server allow pages of %d?"
        log.warning(message, received, total, page_size)


def _ahead(page: Callable[[int], list[Row]], offsets: range, workers: int) -> Iterator[list[Row]]:
    if workers == 1:
        yield from map(page, offsets)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[list[Row]]] = deque()
    try:
        for offset in offsets:
            pending.append(pool.submit(page, offset))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
