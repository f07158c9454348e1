"""Turn a rough line round a leaf into that leaf."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_leafseg.editing.painting import paint, refitted
from napari_leafseg.editing.plants import nearest_plant, with_a_plant
from napari_leafseg.editing.sight import PlantSight, Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, arc_lengths, rasterise, resample
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.merging import NextIds
from napari_leafseg.tracking.patches import signed_distance

_SHAKE = 3.5  # pixels along the line over which a hand's shaking is smoothed out
_NEAR = 2.5  # pixels within which the line counts as following the plant's edge
_TRUST = 0.7  # the weight of that edge against the line


def lasso_leaf(
    frame: Frame, stroke: np.ndarray, ids: NextIds, sight: Sight, leaf_id: int | None = None
) -> Frame:
    """Make a new leaf of what an (N, 2) stroke goes round, or redraw the leaf with `leaf_id`.

    The edge moves to the plant's own edge nearby. Where the network sees no plant, it is as drawn.
    """
    polygon = _smoothed(np.asarray(stroke, float))
    if (drawn := rasterise(polygon, frame.shape)).area < 4:
        raise LeafsegError("Draw all the way round the leaf.")
    frame = with_a_plant(frame, drawn, ids.plant)
    seen = sight.of(frame, nearest_plant(frame.plants, drawn), polygon)
    snapped = seen.region_of(_snapped(seen, polygon))
    pixels = snapped if snapped.area > drawn.area / 2 else drawn
    old = next((leaf for leaf in frame.leaves if leaf.id == leaf_id), None)
    if old is None:
        return paint(frame, pixels, ids.leaf, ids.plant, sight.model)
    frame = paint(frame, pixels, old.id, ids.plant, sight.model)
    heirs = _heirs(frame, old, old.pixels - pixels, seen)
    leaves = (
        replace(x, pixels=pixels if x.id == old.id else x.pixels | heirs[x.id])
        if x.id == old.id or x.id in heirs
        else x
        for x in frame.leaves
    )
    return refitted(replace(frame, leaves=tuple(leaves)), [old.id], sight.model, also=heirs)


def _smoothed(stroke: np.ndarray) -> np.ndarray:
    length = arc_lengths(np.vstack([stroke, stroke[:1]]))[-1]
    points = resample(stroke, max(int(length), 8))
    smooth = ndimage.gaussian_filter1d(points, _SHAKE, axis=0, mode="wrap")
    # Smoothing what was smoothed away, and adding it back, keeps a small leaf from shrinking.
    return smooth + ndimage.gaussian_filter1d(points - smooth, 2 * _SHAKE, axis=0, mode="wrap")


def _snapped(seen: PlantSight, polygon: np.ndarray) -> np.ndarray:
    inside = seen.within(seen.window.to_window(polygon))
    plant = seen.fragments.evidence.plant > 0.5
    if (plant & inside).sum() < 0.6 * inside.sum():
        return inside
    depths = (signed_distance(mask) for mask in (inside, plant))
    line, rim = ((x - np.sign(x) / 2) / seen.window.zoom.mean() for x in depths)
    # Where the line follows the plant's edge, each is a noisy guess at the same thing.
    trust = _TRUST * np.exp(-0.5 * ((rim - line).clip(0) / _NEAR) ** 2)
    return line + trust * (rim - line) > 0


def _heirs(frame: Frame, old: Leaf, freed: Region, seen: PlantSight) -> dict[int, Region]:
    """Share what a leaf gave up among the automatic leaves that it touches, if it is plant."""
    evidence = seen.fragments.evidence
    free = seen.mask_of(freed) & (evidence.plant > 0.5)
    seeds = np.zeros(free.shape, np.int32)
    for leaf in frame.leaves:
        if leaf.plant == old.plant and leaf.id != old.id and not leaf.manual:
            seeds[seen.mask_of(leaf.pixels)] = leaf.id
    flooded = watershed(evidence.border, seeds, mask=free | (seeds > 0), compactness=0.01) * free
    shares = {}
    for leaf_id in np.unique(flooded[flooded > 0]).tolist():
        shares[leaf_id] = seen.region_of(flooded == leaf_id) & freed
        freed -= shares[leaf_id]
    return shares
