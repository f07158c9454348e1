"""All that a person has said about how a folder's images form series, and when they were taken."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal

type Clock = Literal["exif", "name"]
type DateOrder = Literal["ymd", "dmy", "mdy", "none"]

PLAN_KEY = "grouping"
"""Where the settings of a project keep them."""

_FIXES = "moved", "renamed", "timed"


class By(StrEnum):
    AUTO = "auto"
    FOLDER = "folder"
    NAME = "name"
    SHEET = "sheet"
    ORDER = "order"
    ONE = "one"


@dataclass(frozen=True)
class Choices:
    """Images are known by their path relative to the folder, with forward slashes."""

    by: By = By.AUTO
    parts: tuple[int, ...] = ()
    """The parts of a name, from 1, that name its series. Or else all but times and counters."""
    order: tuple[str, ...] = ()
    """The series, in the order in which each round shows them."""
    times: Clock | None = None
    """Which is right, where the camera and the names disagree."""
    date_order: DateOrder | None = None
    start: datetime | None = None
    interval: timedelta | None = None
    moved: Mapping[str, str | None] = field(default_factory=dict)
    """An image's series, whatever the rule says. None leaves it out."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """From the name that the rule gives a series to the one that a person gave it."""
    timed: Mapping[str, datetime] = field(default_factory=dict)

    def changed(self, **changes: Any) -> Choices:
        """Return these choices with some fields replaced. Fixes are added to the earlier ones."""
        for key in changes.keys() & _FIXES:
            changes[key] = {**getattr(self, key), **changes[key]}
        return replace(self, **changes)

    def over(self, earlier: Choices) -> Choices:
        """Return `earlier`, changed by whatever these choices set."""
        unset = vars(Choices())
        if self.times:  # She asks for the files' own times again.
            earlier = replace(earlier, start=None, interval=None)
        if self.by is not By.AUTO or self.parts or self.order:
            earlier = replace(earlier, by=By.AUTO, parts=(), order=())
        return earlier.changed(**{k: v for k, v in vars(self).items() if v != unset[k]})

    def packed(self) -> dict[str, Any]:
        """Return a value that JSON can hold."""
        return vars(self) | {
            "start": self.start and self.start.isoformat(),
            "interval": self.interval and self.interval.total_seconds(),
            "timed": {name: time.isoformat() for name, time in self.timed.items()},
        }

    @classmethod
    def unpacked(cls, packed: Mapping[str, Any]) -> Choices:
        return cls(**packed).changed(
            by=By(packed["by"]),
            parts=tuple(packed["parts"]),
            order=tuple(packed["order"]),
            start=datetime.fromisoformat(packed["start"]) if packed["start"] else None,
            interval=timedelta(seconds=packed["interval"]) if packed["interval"] else None,
            timed={name: datetime.fromisoformat(time) for name, time in packed["timed"].items()},
        )
