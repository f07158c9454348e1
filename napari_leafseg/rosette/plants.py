"""Find the plants in an image of any scale, and tell which fragments belong to which."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_leafseg.evidence.network import Evidence, Network
from napari_leafseg.evidence.views import read_window
from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import bounds_of
from napari_leafseg.rosette.fragments import Fragments, find_fragments

_FIRST_SIDE = 320
_LONGEST_SIDE = 2048
_SURVEY_DIAMETER = 170
"""The largest plant is surveyed at this size, which leaves room for seedlings an eighth of it."""
_WEAKEST_CENTRE = 0.1
_SMALLEST_AREA = 12


@dataclass(frozen=True, eq=False)
class Sighting:
    """A plant as the survey saw it, in image pixels."""

    centre: np.ndarray
    corners: np.ndarray
    """(2, 2): its lowest and its highest row and column."""
    leaf_size: float
    """The square root of a typical large leaf's area."""
    strength: float
    """How sure the network is of a centre here, up to 1."""

    @property
    def diameter(self) -> float:
        return float(np.ptp(self.corners, axis=0).max()) + 1


def survey(network: Network, rgb: np.ndarray, mask: np.ndarray | None = None) -> list[Sighting]:
    """Look at the whole image, then closer for as long as the plants in it are small."""
    side = max(rgb.shape[:2])
    zoom = _FIRST_SIDE / side
    closest = max(zoom, min(1.0, _LONGEST_SIDE / side))
    while True:
        window = Window.whole(rgb.shape, zoom)
        found = _sightings(read_window(network, rgb, window, mask=mask), window)
        largest = max((plant.diameter for plant in found if plant.strength > 0.3), default=0)
        wanted = min(closest, _SURVEY_DIAMETER / largest if largest else 3 * zoom)
        if wanted < 1.4 * zoom:
            return found
        zoom = wanted


def reading_order(centres: Sequence[np.ndarray]) -> list[int]:
    """Return the indices of plants row by row, each row from the left."""
    if len(centres) < 2:
        return list(range(len(centres)))
    points = np.array(centres)
    pitch = np.median(np.sort(np.linalg.norm(points - points[:, None], axis=2), 1)[:, 1])
    order = points[:, 0].argsort()
    rows = np.append(0, np.diff(points[order, 0]) > 0.45 * pitch).cumsum()
    return order[np.lexsort((points[order, 1], rows))].tolist()


def centre_peaks(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 2) likely rosette centres, strongest first, and their strengths."""
    heat = evidence.centre
    peaks = np.argwhere((heat > _WEAKEST_CENTRE) & (heat == ndimage.maximum_filter(heat, 7)))
    peaks = peaks[np.argsort(-heat[tuple(peaks.T)], kind="stable")]
    nearby = (peaks[:, None] + np.argwhere(np.ones((5, 5))) - 2).clip(0, np.subtract(heat.shape, 1))
    weights = heat[nearby[..., 0], nearby[..., 1], None] ** 2
    return 2 * (nearby * weights).sum(1) / weights.sum(1) + 0.5, heat[tuple(peaks.T)]


def centre_near(evidence: Evidence, guess: np.ndarray, diameter: float) -> tuple[np.ndarray, float]:
    """Return the strongest centre near a plant's `guess` and its strength, or the guess and 0."""
    peaks, strengths = centre_peaks(evidence)
    near = np.flatnonzero(np.hypot(*(peaks - guess).T) < 0.15 * diameter + 4)
    return (peaks[near[0]], float(strengths[near[0]])) if len(near) else (guess, 0.0)


def owners_of(fragments: Fragments, centres: np.ndarray) -> np.ndarray:
    """Return the index of the centre that each fragment points to, or -1 if there is none.

    Moss, and the tip of a plant whose centre is out of view, point to none.
    """
    owners = np.full(fragments.count, -1)
    if not len(centres) or fragments.count == 1:
        return owners
    ids = np.flatnonzero(fragments.areas)
    middles = np.array([fragments.points[i].mean(0) for i in ids])
    towards = centres - middles[:, None]
    distances = np.linalg.norm(towards, axis=2) + 1e-6
    pointing = fragments.means(fragments.evidence.direction)[ids]
    sureness = np.linalg.norm(pointing, axis=1, keepdims=True) + 1e-6
    agreement = np.einsum("fcx,fx->fc", towards, pointing) / distances / sureness
    best = (distances * (1 + 10 * sureness * (1 - agreement))).argmin(1)
    distance, agrees = (values[np.arange(len(ids)), best] for values in (distances, agreement))

    clumps = fragments.maxima(ndimage.label(fragments.labels, np.ones((3, 3)))[0])[ids]
    for owner in np.unique(best):
        mine = best == owner
        _, clump = np.unique(clumps[mine], return_inverse=True)
        sizes = np.sqrt(np.bincount(clump, fragments.areas[ids[mine]]))[clump]
        gaps = np.full(len(sizes), np.inf)
        np.minimum.at(gaps, clump, distance[mine] - 0.6 * np.sqrt(fragments.areas[ids[mine]]))
        attached = gaps[clump] < 0.5 * sizes
        # A thin petiole may not show, so a blade may lie apart from the rest.
        in_reach = (gaps[clump] < 3 * sizes) & (sizes > 0.06 * sizes.max())
        central = distance[mine] < 0.25 * np.sqrt(fragments.areas[ids[mine]].sum()) + 3
        kept = central | (attached & (agrees[mine] > 0.3)) | (in_reach & (agrees[mine] > 0.75))
        owners[ids[mine][kept]] = owner
    return owners


def _sightings(evidence: Evidence, window: Window) -> list[Sighting]:
    fragments = find_fragments(evidence)
    centres, strengths = centre_peaks(evidence)
    while True:
        owners = owners_of(fragments, centres)
        members = [np.flatnonzero(owners == index) for index in range(len(centres))]
        areas = np.array([fragments.areas[ids].sum() for ids in members])
        apart = np.linalg.norm(centres - centres[:, None], axis=2)
        extents = [
            bounds_of(np.vstack([centre, *(fragments.points[i] for i in ids)]))
            for centre, ids in zip(centres, members, strict=True)
        ]
        spans = np.array([np.ptp(corners, axis=0).max() for corners in extents])
        # A second peak in a plant's heart would take half of its leaves. Long stalks make the
        # heart wider than the area tells.
        heart = np.maximum(
            0.55 * np.sqrt(areas + areas[:, None]), 0.33 * np.maximum(spans, spans[:, None])
        )
        echoes = np.tril(apart < heart, -1).any(1)
        kept = (areas >= _SMALLEST_AREA) & ~echoes
        if kept.all():
            break
        centres, strengths = centres[kept], strengths[kept]
    sightings = []
    for centre, strength, ids, extent in zip(centres, strengths, members, extents, strict=True):
        corners = window.to_image(extent)
        area = np.average(fragments.areas[ids], weights=fragments.areas[ids])
        leaf_size = float(np.sqrt(area) / window.zoom.mean())
        sightings.append(Sighting(window.to_image(centre), corners, leaf_size, float(strength)))
    return sightings
