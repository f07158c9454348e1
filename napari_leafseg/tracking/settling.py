"""Decide, in the light of later frames, which tracks are leaves, and finish each frame."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import DOUBTFUL_BELOW, Frame, Leaf, Plant, Tracked
from napari_leafseg.rosette.full import depth_order
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.shape.prior import ShapePrior
from napari_leafseg.tracking.bridging import bridged
from napari_leafseg.tracking.drafts import Draft
from napari_leafseg.tracking.tracks import SHORT_SPELL, Rosette, Sighted, Track

PROVING_FRAMES = 3
STRAY_GROWTH = 0.0
SUPPORT = 0.5
STRAY_SUPPORT = 0.75
"""For a leaf that turns up away from the heart."""


def is_proven(track: Track, plant: Rosette, last: bool = False) -> bool:
    """Tell whether a candidate has earned an id. After the `last` frame, no more proof can come."""
    if track.unseen or (
        track.frames < PROVING_FRAMES and not (last and track.frames == plant.frames)
    ):
        return False
    if not track.expected and track.pixels.area < STRAY_GROWTH * track.first_area:
        return False
    return track.support > (SUPPORT if track.expected else STRAY_SUPPORT)


def finish(
    draft: Draft, earlier: Sequence[Draft], later: Sequence[Draft], prior: ShapePrior
) -> Tracked:
    """Return the frame with the tracks that have an id by now, each with its whole outline."""
    shape, plants, leaves = draft.tracked.frame.shape, [], []
    if not draft.plants:
        return draft.tracked
    ceiling = 1.0 if draft.tracked.transform is not None else 0.9 * DOUBTFUL_BELOW
    taken = np.zeros(shape, bool)
    for rosette, own in draft.plants.items():
        sighted, centre = own.leaves, own.centre
        if own.faint:
            (back, before), (ahead, after) = (
                _nearest_clear(rosette, draft, others) for others in (reversed(earlier), later)
            )
            if before and after:
                sighted = bridged(sighted, before, after, back / (back + ahead), shape)
        pixels = _pixels_by_track(sighted, taken)
        if not pixels:
            continue
        plants.append(Plant(rosette.id, (float(centre[0]), float(centre[1]))))
        tracks = sorted(pixels, key=lambda track: -pixels[track].area)
        fits = [
            fit_outline(pixels[track], centre, prior, list(pixels.values())) for track in tracks
        ]
        depths = _depths([outline for outline, _ in fits], [pixels[track] for track in tracks])
        for track, (outline, landmarks), depth in zip(tracks, fits, depths, strict=True):
            confidence = min(_confidence(sighted[track]), ceiling)
            leaves.append(
                Leaf(
                    track.id,
                    rosette.id,
                    outline,
                    landmarks,
                    pixels[track],
                    float(depth),
                    confidence,
                )
            )
    leaves.sort(key=lambda leaf: leaf.id)
    return replace(draft.tracked, frame=Frame(shape, tuple(plants), tuple(leaves)))


def _nearest_clear(
    plant: Rosette, draft: Draft, others: Iterable[Draft]
) -> tuple[int, dict[Track, Sighted]]:
    """Return how far off the plant's next clear frame is, and its leaves as `draft` would see them."""
    for distance, other in enumerate(islice(others, SHORT_SPELL), start=1):
        if (own := other.plants.get(plant)) and not own.faint:
            moved = {
                track: replace(seen, pixels=other.carry(seen.pixels, draft))
                for track, seen in own.leaves.items()
            }
            return distance, {track: seen for track, seen in moved.items() if seen.pixels.area}
    return 0, {}


def _pixels_by_track(sighted: dict[Track, Sighted], taken: np.ndarray) -> dict[Track, Region]:
    """Give candidates' pixels to their hosts, and leave out what another plant has `taken`."""
    pixels: dict[Track, Region] = {}
    for track, seen in sighted.items():
        owner: Track | None = track
        for _ in range(2):
            owner = owner if owner is None or owner.proven else sighted[owner].host
            owner = owner if owner in sighted else None
        free = seen.pixels.mask & ~taken[seen.pixels.slices]
        if owner is not None and owner.proven and free.sum() > 0.5 * seen.pixels.area:
            taken[seen.pixels.slices] |= free
            part = Region.from_mask(free, seen.pixels.origin)
            pixels[owner] = pixels.get(owner, Region.empty()) | part
    return pixels


def _depths(outlines: list[np.ndarray], pixels: list[Region]) -> np.ndarray:
    corner = np.min([region.origin for region in pixels], 0)
    ends = np.max([np.add(region.origin, region.mask.shape) for region in pixels], 0)
    labels = np.zeros(ends - corner, np.int32)
    for index, region in enumerate(pixels, start=1):
        labels[tuple((region.points - corner).T)] = index
    return depth_order([outline - corner for outline in outlines], labels)


def _confidence(seen: Sighted) -> float:
    """Either the frame alone or the frame before can vouch for a leaf."""
    return 1 - (1 - seen.support) * (1 - 0.8 * seen.steadiness**4)
