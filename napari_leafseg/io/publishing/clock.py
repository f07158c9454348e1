"""The time axis of a figure, on which trays that were shot minutes apart share one point."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_DAY, _HOUR = 86_400, 3600
_UNITS = (("day", 3 * _DAY), ("hour", 3 * _HOUR), ("minute", 180), ("second", 0))
"""Each unit, and the span in seconds from which it is used."""
_SECONDS = {"day": _DAY, "hour": _HOUR, "minute": 60, "second": 1}


class Clock(NamedTuple):
    unit: str
    """day, hour, minute or second; or frame, where no time is known."""
    label: str
    readings: pd.Series
    """By (series, frame). A frame with no time, among frames that have one, is missing."""


def clock_of(frames: pd.DataFrame, since: str = "experiment") -> Clock:
    """Give each frame the time of the round of images that it was taken in.

    `frames` has a row for each frame: `series`, `frame` and `time` (ISO 8601).
    """
    frames = frames.set_index(["series", "frame"], drop=False)
    times = pd.to_datetime(frames["time"], format="ISO8601", utc=True).dropna()
    if times.empty:
        return Clock("frame", "Frame", frames["frame"].astype(float))
    seconds = (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds().sort_values()
    steps = seconds.groupby(level="series").diff()
    step = float(steps[steps > 0].median()) if (steps > 0).any() else _DAY
    days = _whole_days(seconds) if step >= 0.75 * _DAY else None
    if days is not None:
        seconds = days * _DAY
    if since == "series":
        seconds -= seconds.groupby(level="series").transform("min")
    if days is None:
        seconds = _rounds(seconds.sort_values(), step)
    is_date = since not in ("experiment", "series")
    seconds -= pd.Timestamp(since, tz="UTC").timestamp() if is_date else seconds.min()
    span = seconds.abs().max()
    unit = "day" if days is not None else next(name for name, least in _UNITS if span >= least)
    origin = {"experiment": "the first image", "series": "each series' first image"}
    label = f"{unit.capitalize()}s since {origin.get(since, since)}"
    return Clock(unit, label, (seconds / _SECONDS[unit]).round(4))


def _whole_days(seconds: pd.Series) -> pd.Series | None:
    """Return each time's day, unless the times of day spread over half of the clock.

    A day begins with the earliest of them, so a round that runs past midnight stays in one.
    """
    of_day = np.unique(seconds % _DAY)
    gaps = np.diff(of_day, prepend=of_day[-1] - _DAY)
    return (seconds - of_day[gaps.argmax()]) // _DAY if gaps.max() > 13 * _HOUR else None


def _rounds(seconds: pd.Series, step: float) -> pd.Series:
    """Return the mean time of each sorted time's round: it ends at a pause, or when one repeats."""
    rounds, number, last = [], 0, -np.inf
    seen: set[str] = set()
    for series, time in zip(seconds.index.get_level_values("series"), seconds, strict=True):
        if series in seen or time - last > step / 2:
            number, seen = number + 1, set()
        seen.add(series)
        rounds.append(number)
        last = time
    return seconds.groupby(np.array(rounds)).transform("mean")
