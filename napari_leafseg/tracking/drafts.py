"""Frames that wait for later ones, which may still change who owns their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from napari_leafseg.geometry import Region, dice
from napari_leafseg.leaves import Tracked
from napari_leafseg.tracking.patches import warped
from napari_leafseg.tracking.tracks import Rosette, Sighted, Track


@dataclass(eq=False)
class PlantDraft:
    centre: np.ndarray
    leaves: dict[Track, Sighted]
    alone: list[tuple[Region, float]]
    """The leaves that this frame shows when it is taken alone, with their confidence."""
    faint: bool
    """Whether the leaves hardly stand out from the ground."""
    fringe: Region = field(default_factory=Region.empty)
    """Rim pixels that are more ground than leaf. They are left out of the result."""

    def support(self, pixels: Region) -> float:
        """Return how well the frame alone agrees that these pixels are one leaf, from 0 to 1."""
        return max((sure * dice(pixels, leaf) ** 2 for leaf, sure in self.alone), default=0.0)

    def hand_over(self, source: Track, target: Track) -> None:
        """Make what was seen of one track part of another."""
        if seen := self.leaves.pop(source, None):
            own = self.leaves.get(target)
            if own:
                both = own.pixels | seen.pixels
                seen = replace(own, pixels=both, support=self.support(both), joined=0.0)
            self.leaves[target] = seen
        for track, seen in self.leaves.items():
            if seen.host is source:
                self.leaves[track] = replace(seen, host=None if track is target else target)

    def swap(self, a: Track, b: Track) -> None:
        other: dict[Track | None, Track] = {a: b, b: a}
        self.leaves = {
            other.get(track, track): replace(seen, host=other.get(seen.host, seen.host))
            for track, seen in self.leaves.items()
        }

    def give(self, track: Track, seen: Sighted) -> None:
        """Let `track` have these pixels, whoever had them."""
        rest = {t: replace(x, pixels=x.pixels - seen.pixels) for t, x in self.leaves.items()}
        self.leaves = {t: x for t, x in rest.items() if x.pixels.area} | {track: seen}


@dataclass(frozen=True, eq=False)
class Draft:
    tracked: Tracked
    """All of the result but its plants and leaves."""
    plants: dict[Rosette, PlantDraft] = field(default_factory=dict)

    def carry(self, region: Region, target: Draft) -> Region:
        """Return where some of this frame's pixels lie in another frame."""
        here, there = self.tracked.transform, target.tracked.transform
        if here is None or there is None or np.array_equal(here, there):
            return region
        return warped(region, there @ np.linalg.inv(here))


def sightings(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> dict[int, Sighted]:
    """Return a track in each of the frames that show it, by their index."""
    found = (
        draft.plants[plant].leaves.get(track) if plant in draft.plants else None for draft in drafts
    )
    return {index: seen for index, seen in enumerate(found) if seen}
