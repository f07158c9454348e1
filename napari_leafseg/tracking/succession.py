"""Give an old leaf its id back from a young one that has taken over its track.

A young leaf comes up over an old one and is at first not told from it. It gives itself away by
growing, and by moving on while the old one stays.
"""

from collections.abc import Sequence

from napari_leafseg.geometry import Region, dice
from napari_leafseg.tracking.drafts import Draft, sightings
from napari_leafseg.tracking.tracks import Growth, Rosette, Track

_REGROWTH = 1.4  # a full-grown leaf that grows by this factor is in truth a young one
_ONSET = 1.1  # up to this factor it was still itself,
_SAME = 0.82  # as it was while it had this Dice with its earlier self
_SETTLED = 0.5  # the Dice from which a track lies where it does now
_STAYED = 3  # frames
_LEFT = 0.35  # the share of a track that must lie outside its old place
_INSIDE = 0.6  # the share of the remnant that must lie inside it


def part_from_usurper(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> bool:
    """If a young leaf has taken over an old leaf's track, give the old leaf its id back.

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
    if young := _swallowed(track, old, plant, drafts, onset):
        track.id = track.id or young.id
        plant.tracks.remove(young)
        for draft in drafts:
            if own := draft.plants.get(plant):
                own.hand_over(young, track)
    track.support, track.expected = 1.0, True
    return True


def _regrowth(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> int | None:
    """Return the frame in which a full-grown leaf seemed to start growing again, if it has."""
    if not track.growth.is_over or track.pixels.area < _REGROWTH * track.growth.largest:
        return None
    places = _places(track, plant, drafts)
    if len(places) < 2:
        return None
    first, (before, last) = places[min(places)], list(places)[-2:]
    if places[before].area < _REGROWTH * track.growth.largest:
        return None
    was_itself = first.area < _REGROWTH * track.growth.largest
    own = [
        index
        for index, place in places.items()
        if place.area < _ONSET * track.growth.largest or (was_itself and dice(place, first) > _SAME)
    ]
    return min((index for index in places if index > max(own, default=-1)), default=last)


def _remnant(
    track: Track, plant: Rosette, drafts: Sequence[Draft], suspect: bool
) -> tuple[Track, int] | None:
    """Return a track that split off and stayed where the old leaf lay, and its first frame there.

    Unless `track` is `suspect` already, it must also have left that place, and the other not grown.
    """
    others = [
        other
        for other in plant.tracks
        if not (other is track or other.id or other.unseen > 1)
        and other.frames >= (2 if suspect else _STAYED)
    ]
    before = _places(track, plant, drafts) if others else {}
    options = []
    for other in others:
        if all(other.pixels.overlap(x) < _INSIDE * other.pixels.area for x in before.values()):
            continue
        # Before it lay where it does now, its track may have been the young leaf's.
        places = _places(other, plant, drafts)
        settled = [index for index, place in places.items() if dice(place, other.pixels) > _SETTLED]
        if not (earlier := [index for index in before if settled and index < settled[0]]):
            continue
        place = before[earlier[-1]]
        inside = other.pixels.overlap(place)
        if inside < max(_INSIDE * other.pixels.area, 0.15 * place.area):
            continue
        has_left = (track.pixels - place).area > _LEFT * track.pixels.area
        is_still = len(settled) >= _STAYED and other.pixels.area < 1.2 * places[settled[0]].area
        if suspect or (has_left and is_still and inside > 0.25 * place.area):
            options.append((inside, other, settled[0]))
    return max(options, key=lambda option: option[0])[1:] if options else None


def _places(track: Track, plant: Rosette, drafts: Sequence[Draft]) -> dict[int, Region]:
    """Return where a track lay in each clear frame, carried into the last."""
    return {
        index: drafts[index].carry(seen.pixels, drafts[-1])
        for index, seen in sightings(track, plant, drafts).items()
        if not drafts[index].plants[plant].faint
    }


def _swallowed(
    track: Track, old: Track, plant: Rosette, drafts: Sequence[Draft], onset: int
) -> Track | None:
    """Return the young leaf's own track, which dwindled when the old leaf's took its pixels."""
    after = sightings(track, plant, drafts)
    if track.id or not (first := min((i for i in after if i >= onset), default=0)):
        return None
    options = []
    for other in plant.tracks:
        before = sightings(other, plant, drafts[:first])
        if other in (track, old) or not other.proven or other.growth.is_over or not before:
            continue
        then = drafts[max(before)].carry(before[max(before)].pixels, drafts[first])
        dwindled = other.unseen or other.pixels.area < 0.6 * then.area
        if dwindled and (inside := then.overlap(after[first].pixels)) > 0.4 * then.area:
            options.append((inside, other))
    return max(options, key=lambda option: option[0])[1] if options else None
