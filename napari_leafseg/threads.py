"""Spread array work, which runs outside Python's lock, over the processor's cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


def thread_limit() -> int | None:
    """Return the number of threads that the user allows, if she has set one."""
    return int(os.environ.get("OMP_NUM_THREADS") or 0) or None


def in_threads(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    with ThreadPoolExecutor(thread_limit() or os.cpu_count()) as pool:
        return list(pool.map(function, *arguments))
