"""Mend the waiting frames by what later ones have shown of a new track."""

from collections.abc import Sequence

import numpy as np

from napari_leafseg.geometry import Region, dice
from napari_leafseg.tracking.drafts import Draft, sightings
from napari_leafseg.tracking.patches import warped
from napari_leafseg.tracking.tracks import Rosette, Sighted, Track

_SHRINKING = 0.87  # how long a young leaf was a frame earlier
_BACK_FIT = 0.4  # the least Dice with which an earlier frame shows it
_TAKEN = 0.7  # the Dice from which a patch is another leaf
_GUESSES = 2  # clear frames in a row that need not show it
_LOBE_FRAMES = 3
_LOBE_GROWTH = 1.3


def trace_back(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> None:
    """Find a new leaf in the frames before it was first told from its neighbours."""
    drafts = [draft for draft in drafts if plant in draft.plants]
    if not (first := min(sightings(track, plant, drafts), default=0)):
        return
    later, guessed = drafts[first], list[tuple[Draft, Region]]()
    pixels, misses = later.plants[plant].leaves[track].pixels, 0
    for draft in reversed(drafts[:first]):
        own = draft.plants[plant]
        pixels = later.carry(pixels, draft)
        smaller, later = _shrunk(pixels, own.centre), draft
        leaves = [seen.pixels for other, seen in own.leaves.items() if other.proven]
        fit, found, confidence = max(
            (
                (max(dice(group, smaller), dice(group, pixels)), group, confidence)
                for group, confidence in own.alone
                if group.area < 1.3 * pixels.area and all(dice(group, x) < _TAKEN for x in leaves)
            ),
            key=lambda option: option[0],
            default=(0.0, smaller, 0.0),
        )
        if fit > _BACK_FIT and not own.faint:
            # Only a frame that shows the leaf vouches for the guesses after it.
            for between, guess in guessed:
                between.plants[plant].give(track, Sighted(guess, 0.0, 0.0))
            own.give(track, Sighted(found, confidence, fit))
            pixels, misses, guessed = found, 0, []
            continue
        misses += not own.faint
        pixels = Region.empty()
        for seen in own.leaves.values():
            pixels |= seen.pixels & smaller
        if misses > _GUESSES or not pixels.area:
            return
        guessed.append((draft, pixels))


def rejoin(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> bool:
    """Give a new track back to its host if it is only a lobe of that, and return whether it is.

    It is if it does not grow, and the frames alone show the two as one more often than apart.
    """
    clear = [d for d in drafts if plant in d.plants and not d.plants[plant].faint]
    seen = list(sightings(track, plant, clear).values())
    if track.id or len(seen) < _LOBE_FRAMES or (host := seen[-1].host) not in plant.tracks:
        return False
    if track.pixels.area > _LOBE_GROWTH * track.first_area or (
        not host.proven and host.pixels.area < track.pixels.area
    ):
        return False
    if sum(x.joined for x in seen if x.host is host) < sum(x.support for x in seen):
        return False
    plant.tracks.remove(track)
    if not (track.unseen or host.unseen):
        host.pixels = host.pixels | track.pixels
        host.clear = host.clear and track.clear and host.clear | track.clear
        host.growth.largest = max(host.growth.largest, host.pixels.area)
        host.support = max(host.support, seen[-1].joined)
    for draft in drafts:
        if own := draft.plants.get(plant):
            own.hand_over(track, host)
    return True


def _shrunk(pixels: Region, centre: np.ndarray) -> Region:
    matrix = np.diag([_SHRINKING, _SHRINKING, 1])
    matrix[:2, 2] = (1 - _SHRINKING) * centre
    return warped(pixels, matrix)
