"""How long work reports its progress, and how it is cancelled."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the fraction done, from 0 to 1. It may raise `Cancelled` to stop the work."""


class Cancelled(Exception):
    """The user stopped the work."""


def silent(fraction: float) -> None:
    """Report nothing."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Return the reporter for a part of the work that spans `start` to `end` of the whole."""
    return lambda fraction: progress(start + fraction * (end - start))
