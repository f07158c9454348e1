"""What leaves are compared with: regions of the image, and a logger's readings."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project, regions_of, trace

HUMIDITY = "humidity"
"""The one reading of a logger that is no temperature."""
LONGEST_GAP = 3
"""In usual intervals of the logger. Nothing is interpolated across a longer gap."""


class Kind(StrEnum):
    WET = "wet"
    DRY = "dry"
    OTHER = "other"

    @classmethod
    def of(cls, name: str) -> Kind:
        """Return the kind that a name such as `wet`, `Dry2` or `wet_left` suggests."""
        found = re.match(r"(wet|dry)(?![a-z])", name.lower())
        return cls(found[1]) if found else cls.OTHER


@dataclass(frozen=True, eq=False)
class Reference:
    """A region that is measured in every frame. Regions of one name are measured as one."""

    name: str
    polygon: np.ndarray
    """(N, 2) in the series' first frame."""
    kind: Kind = Kind.OTHER

    def __post_init__(self) -> None:
        check_name(self.name)
        if self.name == HUMIDITY:
            raise LeafsegError(f"A region cannot be called {HUMIDITY}.")
        if len(self.polygon) < 3 or not (np.abs(self.polygon) < 1e6).all():
            raise LeafsegError(f"The reference {self.name} needs three corners or more, in pixels.")

    def carried(self, transform: np.ndarray) -> np.ndarray:
        """Return the polygon in the frame that has this projective `transform`."""
        return project(transform, self.polygon)


@dataclass(frozen=True, eq=False)
class Logger:
    """Readings over time, by name: `humidity` in percent, and the others in °C."""

    name: str
    seconds: np.ndarray
    """Rising, since 1970 on the local clock."""
    readings: dict[str, np.ndarray]

    def at(self, time: str | None) -> dict[str, float]:
        """Return the readings at an ISO time, interpolated. Those with none near are left out."""
        if time is None:
            return {}
        now = (datetime.fromisoformat(time) - datetime(1970, 1, 1)).total_seconds()
        found = {}
        for name, (seconds, values, step) in self._known.items():
            after = int(np.searchsorted(seconds, now))
            near = slice(max(after - 1, 0), after + 1)
            gaps = np.abs(seconds[near] - now)
            if len(gaps) == 2 and gaps.sum() <= LONGEST_GAP * step:
                found[name] = float(np.interp(now, seconds[near], values[near]))
            elif gaps.min() <= step / 2:
                found[name] = float(values[near][gaps.argmin()])
        return found

    @cached_property
    def _known(self) -> dict[str, tuple[np.ndarray, np.ndarray, float]]:
        known = {}
        for name, values in self.readings.items():
            seconds, first = np.unique(self.seconds[np.isfinite(values)], return_index=True)
            if len(seconds):
                step = (
                    float(np.quantile(np.diff(seconds), 0.5, method="lower"))
                    if len(seconds) > 1
                    else 0
                )
                known[name] = seconds, values[np.isfinite(values)][first], step
        return known


def check_name(name: str) -> None:
    """A reference's name becomes part of columns' names."""
    if not re.fullmatch(r"\w[\w .-]{0,39}", name):
        raise LeafsegError(f'"{name}" cannot name a reference. Use up to 40 letters and digits.')


def references_in_labels(labels: np.ndarray, names: dict[int, str]) -> tuple[Reference, ...]:
    """Return a reference for each piece of each id. An id with no name is `region<id>`."""
    regions = regions_of(labels)
    for missing in names.keys() - regions.keys():
        raise LeafsegError(f"The reference image has no id {missing}, for {names[missing]}.")
    return tuple(
        Reference(name, trace(piece) + region.origin, Kind.of(name))
        for index, region in regions.items()
        for name in [names.get(index, f"region{index}")]
        for piece in regions_of(ndimage.label(region.mask, np.ones((3, 3)))[0]).values()
    )
