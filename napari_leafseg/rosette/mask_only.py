"""Simek and Barnard's inference: the leaves of one rosette from its mask alone."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from skimage.graph import pixel_graph
from skimage.morphology import skeletonize

from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import (
    Region,
    arc_lengths,
    rasterise,
    regions_of,
    resample,
    signed_area,
    trace,
)
from napari_leafseg.leaves import Leaf
from napari_leafseg.model import Model
from napari_leafseg.rosette.fitting import LeafFit, fit_jointly, log_evidence, log_posterior
from napari_leafseg.rosette.labelled import meeting_point
from napari_leafseg.rosette.likelihood import WeightMap, mask_weights
from napari_leafseg.rosette.refit import fit_region
from napari_leafseg.shape.prior import LANDMARKS

WORKING_DIAMETER = 300
"""Masks are resampled to this size at most, at which the tolerances in pixels hold."""

_WORKING_DEPTH = 10.0
"""A seedling with a few broad leaves is kept smaller: its pixels' mean distance from the edge."""
_MARGIN = 60
_TEMPERING = 0.07
"""Pixels are not independent. Counted in full, they bend one leaf to cover its neighbours."""
_TIP_PROMINENCE = 0.2
_SMALLEST_GAP = 4.5  # the radius of an uncovered patch that is worth a leaf
_LEAF_CHARGE = 4.0
_HOPELESS = 30.0  # a deletion that costs more is not won back by refitting the neighbours


def working_mask(plant: Region) -> tuple[np.ndarray, Window]:
    """Return the plant at the working size with a margin, and the window from plant to that."""
    depth = ndimage.distance_transform_edt(np.pad(plant.mask, 1)).sum() / plant.area
    zoom = min(WORKING_DIAMETER / max(plant.mask.shape), _WORKING_DEPTH / depth)
    padded = np.pad(plant.mask, int(np.ceil(_MARGIN / zoom)))
    window = Window.whole(padded.shape, zoom)
    corner = np.subtract(plant.origin, np.subtract(padded.shape, plant.mask.shape) // 2).tolist()
    rows, columns = (slice(a, a + size) for a, size in zip(corner, padded.shape, strict=True))
    return window.read(padded) >= 0.5, Window((rows, columns), window.shape)


def segment_mask(
    plant: Region, model: Model, centre: np.ndarray | None, rough: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, list[Leaf]]:
    """Return the centre and the leaves, largest first. Each `rough` outline gives one leaf."""
    if not plant.area:
        return np.zeros(2), []
    mask, window = working_mask(plant)
    if not mask.any():
        return np.zeros(2), []
    hub = find_centre(mask) if centre is None else window.to_window(centre)
    weights = WeightMap(_TEMPERING * mask_weights(mask, model.rates).weights)
    drawn = [region for outline in rough if (region := rasterise(window.to_window(outline))).area]
    wanted = [fit_region(region, hub, model.prior).fitted(weights, steps=6) for region in drawn]

    def with_leaves(leaves: list[LeafFit], tips: np.ndarray, sweeps: int) -> list[LeafFit]:
        # Only a start is made alone: a leaf that went on would take its neighbours' pixels.
        new = [LeafFit.reaching(model.prior.gaussian, hub, tip) for tip in tips]
        leaves = leaves + [leaf.fitted(weights, steps=1) for leaf in new]
        return fit_jointly(leaves, weights, range(len(wanted), len(leaves)), sweeps, 2)

    leaves = with_leaves(wanted, find_tips(mask, hub, float(window.zoom.mean())), sweeps=3)
    leaves = with_leaves(leaves, find_inner_tips(mask, hub, leaves), sweeps=12)
    leaves = prune(leaves, weights, keep=len(wanted))
    return window.to_image(hub), paint([window.to_image(leaf.outline) for leaf in leaves], plant)


def find_centre(mask: np.ndarray) -> np.ndarray:
    """Return the skeleton's centre or, where blades have come loose, the place where they meet."""
    pieces = list(regions_of(ndimage.label(mask, np.ones((3, 3)))[0]).values())
    largest = max(pieces, key=lambda piece: piece.area)
    if largest.area > 0.6 * mask.sum():
        return skeleton_centre(largest.mask) + largest.origin
    blades = [piece for piece in pieces if piece.area > 0.05 * largest.area]
    return meeting_point(blades, np.argwhere(mask).mean(0))


def skeleton_centre(piece: np.ndarray) -> np.ndarray:
    """Return the vertex of a connected mask's skeleton whose farthest vertex is nearest."""
    skeleton = skeletonize(np.pad(piece, 1))[1:-1, 1:-1]
    points = np.argwhere(skeleton)
    if len(points) < 3:
        return points.mean(0)
    graph, _ = pixel_graph(skeleton, connectivity=2, sparse_type="array")
    # Distances from any vertex bound every eccentricity from below, so a few searches suffice.
    bounds, vertex = np.zeros(len(points)), 0
    while True:
        distances = dijkstra(graph, indices=vertex)
        if distances.max() <= bounds.min() + 1e-9:
            return points[vertex].astype(float)
        bounds = np.maximum.reduce([bounds, distances, dijkstra(graph, indices=distances.argmax())])
        vertex = int(bounds.argmin())


def find_tips(mask: np.ndarray, centre: np.ndarray, zoom: float) -> np.ndarray:
    """Return the points of the outer boundaries whose distance from `centre` is a local peak.

    A mask that was enlarged by `zoom` has steps of that size, which are no tips.
    """
    from scipy.signal import find_peaks  # half a second, which the full method is spared

    tips = [np.zeros((0, 2))]
    for piece in regions_of(ndimage.label(mask, np.ones((3, 3)))[0]).values():
        boundary = trace(piece)
        boundary = resample(boundary, max(8, round(arc_lengths(boundary)[-1])))
        radii = ndimage.gaussian_filter1d(
            np.hypot(*(boundary - centre).T), max(2, zoom), mode="wrap"
        )
        start = radii.argmin()
        peaks, _ = find_peaks(
            np.append(np.roll(radii, -start), radii[start]), prominence=_TIP_PROMINENCE
        )
        tips.append(boundary[(peaks + start) % len(boundary)])
    return np.vstack(tips)


def find_inner_tips(mask: np.ndarray, centre: np.ndarray, leaves: list[LeafFit]) -> np.ndarray:
    """Return the far end of each patch of the mask that `leaves` leave uncovered."""
    free = mask.copy()
    for leaf in leaves:
        covered = rasterise(leaf.outline, (mask.shape[0], mask.shape[1]))
        free[covered.slices] &= ~covered.mask
    inset, tips = ndimage.distance_transform_edt(free), []
    for core in regions_of(ndimage.label(inset > _SMALLEST_GAP)[0]).values():
        outwards = core.points - centre
        radii = np.hypot(*outwards.T).clip(1)
        reach = radii + inset[core.slices][core.mask]
        tips.append(centre + (outwards * (reach / radii)[:, None])[reach.argmax()])
    return np.reshape(tips, (-1, 2))


def prune(leaves: list[LeafFit], weights: WeightMap, keep: int = 0) -> list[LeafFit]:
    """Delete leaves, smallest first, while that raises the evidence. The first `keep` stay."""
    leaves = leaves[:keep] + sorted(leaves[keep:], key=lambda leaf: signed_area(leaf.outline))
    deleted = True
    while deleted:
        deleted, index = False, keep
        while index < len(leaves):
            rest = leaves[:index] + leaves[index + 1 :]
            if log_posterior(leaves, weights) - log_posterior(rest, weights) < _HOPELESS:
                near = [i for i in range(keep, len(rest)) if _overlap(leaves[index], rest[i])]
                rest = fit_jointly(rest, weights, near, 1, 12)
                if log_evidence(rest, weights) + _LEAF_CHARGE > log_evidence(leaves, weights):
                    leaves, deleted = rest, True
                    continue
            index += 1
    return leaves


def _overlap(leaf: LeafFit, other: LeafFit) -> bool:
    """All leaves meet at the centre, so only those that point alike can take over from another."""
    return bool(np.cos(leaf.placement.angle - other.placement.angle) > 0.6)


def paint(outlines: list[np.ndarray], plant: Region) -> list[Leaf]:
    """Lay the leaves down from largest to smallest, and clip what shows to the mask."""
    leaves, free = list[Leaf](), plant
    for outline in sorted(outlines, key=signed_area):
        pixels = rasterise(outline) & free
        free -= pixels
        if pixels.area:
            leaves.append(Leaf(0, 0, outline, outline[LANDMARKS], pixels, -float(len(leaves))))
    return leaves[::-1]
