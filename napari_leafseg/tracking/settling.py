"""Decide, in the light of later frames, which tracks are leaves, and whose each pixel is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.fringe import trimmed
from napari_leafseg.geometry import Region
from napari_leafseg.leaves import DOUBTED_FRAME_CEILING, Plant
from napari_leafseg.tracking.bridging import bridged
from napari_leafseg.tracking.drafts import Draft
from napari_leafseg.tracking.outlining import Settled
from napari_leafseg.tracking.tracks import SHORT_SPELL, Rosette, Sighted, Track

_PROVING_FRAMES = 3
_SUPPORT = 0.5
_STRAY_SUPPORT = 0.75  # for a leaf that turns up away from the heart
_ENCLOSED = 0.4  # the share of a patch's rim that must lie on leaves


def earned(plant: Rosette, last: bool = False) -> list[Track]:
    """Return the candidates that are borne out. After the `last` frame, no more proof can come."""
    tracks = [t for t in plant.tracks if not (t.proven or t.unseen) and _is_borne_out(t, last)]
    # One lone blob is no rosette.
    return tracks if len(tracks) > 1 or any(track.proven for track in plant.tracks) else []


def _is_borne_out(track: Track, last: bool) -> bool:
    if track.frames < _PROVING_FRAMES and not last:
        return False
    return track.support > (_SUPPORT if track.expected else _STRAY_SUPPORT)


def settle(draft: Draft, earlier: Sequence[Draft], later: Sequence[Draft]) -> list[Settled]:
    """Return the plants of a frame, with the tracks that are proven by now."""
    shape, plants = draft.tracked.frame.shape, []
    ceiling = 1.0 if draft.tracked.transform is not None else DOUBTED_FRAME_CEILING
    taken = np.zeros(shape, bool)
    for rosette, own in draft.plants.items():
        sighted = own.leaves
        if own.faint:
            (back, before), (ahead, after) = (
                _nearest_clear(rosette, draft, others) for others in (reversed(earlier), later)
            )
            if before and after:
                sighted = bridged(sighted, before, after, back / (back + ahead), shape)
        if pixels := _pixels_by_track(sighted, taken):
            plant = Plant(rosette.id, (float(own.centre[0]), float(own.centre[1])))
            sureness = {track.id: min(_confidence(sighted[track]), ceiling) for track in pixels}
            by_id = {track.id: trimmed(region, own.fringe) for track, region in pixels.items()}
            plants.append(Settled(plant, by_id, sureness, own.faint and sighted is own.leaves))
    return plants


def _nearest_clear(
    plant: Rosette, draft: Draft, others: Iterable[Draft]
) -> tuple[int, dict[Track, Sighted]]:
    """Return how far off the plant's next clear frame is, and its leaves carried into `draft`."""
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
        owner = _proven_host(track, sighted) or _enclosing(seen.pixels, sighted)
        free = seen.pixels.mask & ~taken[seen.pixels.slices]
        if owner is not None and free.sum() > 0.5 * seen.pixels.area:
            taken[seen.pixels.slices] |= free
            part = Region.from_mask(free, seen.pixels.origin)
            pixels[owner] = pixels.get(owner, Region.empty()) | part
    return pixels


def _proven_host(track: Track | None, sighted: dict[Track, Sighted]) -> Track | None:
    """Return the first that is proven of a track, its host, and that one's host."""
    for _ in range(3):
        if track not in sighted:
            break
        if track.proven:
            return track
        track = sighted[track].host
    return None


def _enclosing(patch: Region, sighted: dict[Track, Sighted]) -> Track | None:
    """Return the large leaf that borders most on a patch among leaves, such as the heart."""
    grown = ndimage.binary_dilation(np.pad(patch.mask, 1))
    rim = Region((patch.origin[0] - 1, patch.origin[1] - 1), grown) - patch
    contacts = {track: rim.overlap(x.pixels) for track, x in sighted.items() if track.proven}
    is_enclosed = sum(contacts.values()) > _ENCLOSED * rim.area
    # It would distort a bud.
    large = [x for x, n in contacts.items() if n and sighted[x].pixels.area > 4 * patch.area]
    return max(large, key=contacts.__getitem__, default=None) if is_enclosed else None


def _confidence(seen: Sighted) -> float:
    """Either the frame alone or the frame before can vouch for a leaf."""
    return 1 - (1 - seen.support) * (1 - 0.8 * seen.steadiness**4)
