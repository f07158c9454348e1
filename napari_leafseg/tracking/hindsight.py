"""Mend the ids of waiting frames by what later frames have shown.

A young leaf comes up over an old one and is at first not told from it. It is easily followed
backwards, though, and it gives itself away by growing.
"""

from collections.abc import Sequence

import numpy as np

from napari_leafseg.geometry import Region
from napari_leafseg.tracking.drafts import Draft
from napari_leafseg.tracking.patches import dice, warped
from napari_leafseg.tracking.tracks import Growth, Rosette, Sighted, Track

REGROWTH = 1.4
"""A full-grown leaf whose area grows by this factor is in truth a young one that covered it."""
ONSET = 1.1
SHRINKING = 0.87
"""How long a young leaf was a frame earlier."""
BACK_FIT = 0.4
TAKEN = 0.7
GUESSES = 2
SETTLED = 0.5
SAME = 0.82
STAYED = 3
LEFT = 0.35
LOBE_FRAMES = 3
LOBE_GROWTH = 1.3
LOBE_BIAS = 1.0
_INSIDE = 0.6


def trace_back(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> None:
    """Find a new leaf in the frames before it was first told from its neighbours."""
    drafts = [draft for draft in drafts if plant in draft.plants]
    if not (first := min(_sightings(track, plant, drafts), default=0)):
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
                if group.area < 1.3 * pixels.area and all(dice(group, x) < TAKEN for x in leaves)
            ),
            key=lambda option: option[0],
            default=(0.0, smaller, 0.0),
        )
        if fit > BACK_FIT and not own.faint:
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
        if misses > GUESSES or not pixels.area:
            return
        guessed.append((draft, pixels))


def part_from_usurper(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> bool:
    """If a young leaf has taken over a full-grown leaf's track, give the old leaf its id back.

    `track` then stays with the young leaf. Return whether that has happened.
    """
    if not track.proven or track.unseen:
        return False
    onset = _regrowth(track, plant, drafts)
    if remnant := _remnant(track, plant, drafts, suspect=onset is not None):
        old, onset = remnant
    elif onset is None:
        return False
    else:
        old = Track(track.pixels, frames=track.frames, unseen=len(drafts) - onset)
        plant.tracks.append(old)
    old.proven = True
    old.id, track.id, old.growth, track.growth = track.id, old.id, track.growth, Growth()
    for draft in drafts[:onset]:
        if own := draft.plants.get(plant):
            own.swap(track, old)
            if old.unseen and not remnant and not own.faint and old in own.leaves:
                old.pixels = old.clear = draft.carry(own.leaves[old].pixels, drafts[-1])
    if young := _swallowed(track, plant, drafts, onset):
        track.id = track.id or young.id
        plant.tracks.remove(young)
        for draft in drafts:
            if own := draft.plants.get(plant):
                own.hand_over(young, track)
    track.support, track.expected = 1.0, True
    return True


def rejoin(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> bool:
    """Give a new track back to its host if it is only a lobe of that, and return whether it is.

    It is if it does not grow, and the frames alone show the two as one more often than apart.
    """
    clear = [d for d in drafts if plant in d.plants and not d.plants[plant].faint]
    seen = list(_sightings(track, plant, clear).values())
    if track.id or len(seen) < LOBE_FRAMES or (host := seen[-1].host) not in plant.tracks:
        return False
    if track.pixels.area > LOBE_GROWTH * track.first_area or (
        not host.proven and host.pixels.area < track.pixels.area
    ):
        return False
    if sum(x.joined for x in seen if x.host is host) < LOBE_BIAS * sum(x.support for x in seen):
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


def _regrowth(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> int | None:
    """Return the frame in which a full-grown leaf seemed to start growing again, if it has."""
    if not track.growth.is_over or track.pixels.area < REGROWTH * track.growth.largest:
        return None
    places = _places(track, plant, drafts)
    if len(places) < 2:
        return None
    first, (before, last) = places[min(places)], list(places)[-2:]
    if places[before].area < REGROWTH * track.growth.largest:
        return None
    was_itself = first.area < REGROWTH * track.growth.largest
    own = [
        index
        for index, place in places.items()
        if place.area < ONSET * track.growth.largest or (was_itself and dice(place, first) > SAME)
    ]
    return min((index for index in places if index > max(own, default=-1)), default=last)


def _remnant(
    track: Track, plant: Rosette, drafts: Sequence[Draft], suspect: bool
) -> tuple[Track, int] | None:
    """Return a track that split off and stayed where the old leaf lay, and its first frame there.

    Unless `track` is `suspect` already, it must also have left that place, and the other not grown.
    """
    options = []
    for other in plant.tracks:
        if (
            other is track
            or other.id
            or other.unseen > 1
            or other.frames < (2 if suspect else STAYED)
        ):
            continue
        # Before it lay where it does now, its track may have been the young leaf's.
        places = _places(other, plant, drafts)
        settled = [index for index, place in places.items() if dice(place, other.pixels) > SETTLED]
        before = _places(track, plant, drafts) if settled else {}
        if not (earlier := [index for index in before if index < settled[0]]):
            continue
        place = before[earlier[-1]]
        inside = (other.pixels & place).area
        if inside < max(_INSIDE * other.pixels.area, 0.15 * place.area):
            continue
        has_left = (track.pixels - place).area > LEFT * track.pixels.area
        is_still = len(settled) >= STAYED and other.pixels.area < 1.2 * places[settled[0]].area
        if suspect or (has_left and is_still and inside > 0.25 * place.area):
            options.append((inside, other, settled[0]))
    return max(options, key=lambda option: option[0])[1:] if options else None


def _places(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> dict[int, Region]:
    """Return where a track lay in each clear frame, carried into the last."""
    return {
        index: drafts[index].carry(seen.pixels, drafts[-1])
        for index, seen in _sightings(track, plant, drafts).items()
        if not drafts[index].plants[plant].faint
    }


def _swallowed(track: Track, plant: Rosette, drafts: Sequence[Draft], onset: int) -> Track | None:
    """Return the young leaf's own track, which dwindled when the old leaf's took its pixels."""
    after = _sightings(track, plant, drafts)
    if track.id or not (first := min((i for i in after if i >= onset), default=0)):
        return None
    options = []
    for other in plant.tracks:
        before = _sightings(other, plant, drafts[:first])
        if other is track or not other.proven or other.growth.is_over or not before:
            continue
        then = drafts[max(before)].carry(before[max(before)].pixels, drafts[first])
        dwindled = other.unseen or other.pixels.area < 0.6 * then.area
        if dwindled and (inside := (then & after[first].pixels).area) > 0.4 * then.area:
            options.append((inside, other))
    return max(options, key=lambda option: option[0])[1] if options else None


def _sightings(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> dict[int, Sighted]:
    found = (
        draft.plants[plant].leaves.get(track) if plant in draft.plants else None for draft in drafts
    )
    return {index: seen for index, seen in enumerate(found) if seen}


def _shrunk(pixels: Region, centre: np.ndarray) -> Region:
    matrix = np.diag([SHRINKING, SHRINKING, 1])
    matrix[:2, 2] = (1 - SHRINKING) * centre
    return warped(pixels, matrix)
