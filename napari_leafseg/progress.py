"""How long work reports its progress, and how it is cancelled."""

from collections import deque
from collections.abc import Callable
from itertools import accumulate, pairwise
from time import monotonic

type Progress = Callable[[float], None]
"""Called with the fraction done, from 0 to 1. It may raise `Cancelled` to stop the work."""


class Cancelled(Exception):
    """The user stopped the work."""


def silent(fraction: float) -> None:
    """Report nothing."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Return the reporter for a part of the work that spans `start` to `end` of the whole."""
    return lambda fraction: progress(start + fraction * (end - start))


def stages(progress: Progress, *durations: float) -> list[Progress]:
    """Return a reporter for each of the parts that make up the work, one after another."""
    total = sum(durations) or 1
    ends = accumulate(durations, initial=0.0)
    return [stage(progress, start / total, end / total) for start, end in pairwise(ends)]


class Rising:
    """Passes on only the furthest fraction so far: a task that is tried again starts from 0."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._fraction = progress, 0.0

    def __call__(self, fraction: float) -> None:
        self._fraction = max(self._fraction, fraction)
        self.again()

    def again(self) -> None:
        """Give the listener a chance to cancel."""
        self._progress(self._fraction)


class TimeLeft:
    """Tells how long the rest will take, at the pace of the later part of the work so far."""

    _SETTLING_SECONDS = 3
    _RECENT = 0.75  # of the time; starting up is slower than working

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock, self._began = clock, clock()
        self._steps = deque([(self._began, 0.0)])

    def seconds(self, fraction: float) -> float | None:
        """Take in the fraction that is done now. Return None while it is too early to say."""
        now, steps = self._clock(), self._steps
        if fraction > steps[-1][1] and now > steps[-1][0] + 0.25:
            steps.append((now, fraction))
        while len(steps) > 2 and now - steps[1][0] > self._RECENT * (now - self._began):
            steps.popleft()
        then, before = steps[0]
        if len(steps) < 3 or now < self._began + self._SETTLING_SECONDS or fraction <= before:
            return None
        return (1 - fraction) * (now - then) / (fraction - before)

    def __call__(self, fraction: float) -> str:
        """Like `seconds`, as "3 min left", or as "" while it is too early."""
        if (seconds := self.seconds(fraction)) is None:
            return ""
        if seconds < 57.5:
            return f"{max(5 * round(seconds / 5), 5)} s left"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"{hours} h {minutes} min left" if hours else f"{minutes} min left"
