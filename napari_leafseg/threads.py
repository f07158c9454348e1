"""Spread array work, which runs outside Python's lock, over the processor's cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def core_count() -> int:
    """Return the number of cores that this process may use, as `nproc` counts them."""
    cores = os.process_cpu_count() or 1
    limit = int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0)
    return min(cores, limit or cores)


def in_threads[Result](function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(function, *arguments))


def one_behind[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Work on each item in a second thread, while this one makes the next."""
    with ThreadPoolExecutor(1) as worker:
        yield from worker.map(function, items, buffersize=1)
