"""Find one known plant's leaves in the next frame."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.network import Evidence
from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import Region, regions_of
from napari_leafseg.model import Model
from napari_leafseg.rosette.closeup import working_zoom
from napari_leafseg.rosette.confidence import confidences
from napari_leafseg.rosette.fragments import find_fragments
from napari_leafseg.rosette.grouping import Moves, group_fragments
from napari_leafseg.rosette.plants import centre_peaks, owners_of
from napari_leafseg.rosette.regions import Regions
from napari_leafseg.tracking.assignment import Claim, Shares, assign
from napari_leafseg.tracking.looking import look
from napari_leafseg.tracking.tracks import Rosette, Sighted, Track, dice, warped

MARGIN = 0.2
ZOOM = 1.0
HOST = 1.5
HEART = 0.1
FAINT_TRUST = 0.5
RETURN = 0.15
_SMALLEST_AREA = 12


def follow(
    plant: Rosette,
    image: np.ndarray,
    rivals: np.ndarray,
    references: Sequence[np.ndarray],
    model: Model,
) -> list[Sighted]:
    """Bring `plant` up to date with `image`, and return its leaves there.

    `rivals` are the (N, 2) centres of other plants, and `references` polygons that are no leaf.
    """
    zoom = ZOOM * working_zoom(plant.diameter, plant.leaf_size)
    window = Window.around(plant.corners, MARGIN * plant.diameter + 8 / zoom, image.shape, zoom)
    claims, expected = _claims(plant.tracks, window)
    seen = look(model.network, image, window, expected, plant.leaf_size * zoom, references)
    if not seen.faint and plant.recall():
        claims, expected = _claims(plant.tracks, window)
    centre = _centre(seen.evidence, window.to_window(plant.centre), plant.diameter * zoom)
    fragments = find_fragments(seen.evidence)
    owners = owners_of(fragments, np.vstack([centre, window.to_window(rivals)]))
    own = (owners == 0) | (fragments.means(expected > 0) > 0.5)
    regions = Regions(fragments.keeping(own), centre, model.prior)
    sighted = []
    if groups := group_fragments(regions, model.calibration, Moves(shape=False)):
        single = regions.fragments.grouped(groups)
        confidence = confidences(regions, groups, model.calibration, shape=False)
        shares = assign(regions.fragments, seen.shades, single, confidence * (FAINT_TRUST if seen.faint else 1), claims, centre, not seen.faint or not claims)
        plant.centre = window.to_image(centre)
        plant.tracks += [Track(Region.empty()) for _ in shares.embeddings[len(claims) :]]
        pixels = window.regions(shares.labels, seen.evidence.plant)
        alone = regions_of(single)
        for index, leaf in regions_of(shares.labels).items():
            track = plant.tracks[index - 1]
            least = RETURN * track.pixels.area * zoom**2 if track.unseen else 0
            if index not in pixels or leaf.area < max(_SMALLEST_AREA, least):
                continue
            group = np.bincount(single[leaf.slices][leaf.mask]).argmax()
            support = float(confidence[group - 1]) * dice(leaf, alone[group]) ** 2
            if not track.frames:
                gap = np.hypot(*(leaf.points - centre).T).min() / (zoom * plant.diameter)
                track.expected = not plant.frames or gap < HEART
            steady = dice(leaf, shares.expected[index - 1]) if index <= len(claims) else 0.0
            host = _host(shares, index, leaf)
            host_track = plant.tracks[host - 1] if host else None
            sighted.append(Sighted(track, pixels[index], support, steady, host_track, seen.faint))
    plant.update(sighted, seen.faint)
    return sighted


def _claims(tracks: list[Track], window: Window) -> tuple[list[Claim], np.ndarray]:
    """Return the tracks on the coarse grid, and as a label image of the window."""
    to_coarse = np.diag([*window.zoom / 2, 1])
    to_coarse[:2, 2] = (window.to_window(np.zeros(2)) - 0.5) / 2
    claims = [Claim(warped(t.pixels, to_coarse), t.unseen > 0, t.id > 0) for t in tracks]
    box = slice(0, window.shape[0] // 2), slice(0, window.shape[1] // 2)
    expected = np.zeros((box[0].stop, box[1].stop), np.int32)
    for index, (claim, track) in enumerate(zip(claims, tracks, strict=True), start=1):
        if track.unseen < (3 if track.id else 1):
            expected[claim.pixels.within(box)] = index
    return claims, expected.repeat(2, 0).repeat(2, 1)


def _centre(evidence: Evidence, before: np.ndarray, diameter: float) -> np.ndarray:
    peaks, strengths = centre_peaks(evidence)
    near = np.flatnonzero(np.hypot(*(peaks - before).T) < 0.15 * diameter + 4)
    return before + 0.6 * strengths[near[0]] * (peaks[near[0]] - before) if len(near) else before


def _host(shares: Shares, index: int, leaf: Region) -> int:
    """Return the touching leaf that this one is most like, or 0 if it is like none."""
    around = shares.labels[tuple(slice(max(s.start - 1, 0), s.stop + 1) for s in leaf.slices)]
    others = np.setdiff1d(around[ndimage.binary_dilation(around == index)], [0, index])
    unlike = np.linalg.norm(shares.embeddings[others - 1] - shares.embeddings[index - 1], axis=1)
    return int(others[unlike.argmin()]) if len(others) and unlike.min() < HOST else 0
