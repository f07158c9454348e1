"""Turn a rough line round a leaf into that leaf."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_leafseg.editing.outlines import without
from napari_leafseg.editing.painting import paint, refitted
from napari_leafseg.editing.plants import nearest_plant, with_a_plant
from napari_leafseg.editing.sight import PlantSight, Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import Region, arc_lengths, rasterise, resample, signed_distance
from napari_leafseg.leaves import Frame, Leaf
from napari_leafseg.merging import NextIds
from napari_leafseg.tracking.patches import corners_of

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
    snapped = _snapped(seen, polygon)
    pixels = snapped if snapped.area > drawn.area / 2 else drawn
    old = next((leaf for leaf in frame.leaves if leaf.id == leaf_id), None)
    if old is None:
        return paint(frame, pixels, ids.leaf, ids.plant, sight.model)
    others = without((leaf for leaf in frame.leaves if leaf is not old), pixels)
    heirs = _heirs([x for x in others if x.plant == old.plant], old.pixels - pixels, seen)
    others = [replace(x, pixels=x.pixels | heirs[x.id]) if x.id in heirs else x for x in others]
    after = replace(frame, leaves=(*others, replace(old, pixels=pixels)))
    return refitted(after, [old.id], sight.model, before=frame)


def _smoothed(stroke: np.ndarray) -> np.ndarray:
    length = arc_lengths(np.vstack([stroke, stroke[:1]]))[-1]
    points = resample(stroke, max(int(length), 8))
    smooth = ndimage.gaussian_filter1d(points, _SHAKE, axis=0, mode="wrap")
    # Smoothing what was smoothed away, and adding it back, keeps a small leaf from shrinking.
    return smooth + ndimage.gaussian_filter1d(points - smooth, 2 * _SHAKE, axis=0, mode="wrap")


def _snapped(seen: PlantSight, polygon: np.ndarray) -> Region:
    zoom = seen.window.zoom.mean()
    box, depth = seen.depth_in(seen.window.to_window(polygon), 3 * _NEAR * zoom)
    inside, plant = depth > 0, seen.fragments.evidence.plant[box] > 0.5
    if (plant & inside).sum() < 0.6 * inside.sum() or plant.all():
        return seen.region_of(inside, box)
    line, rim = ((x - np.sign(x) / 2) / zoom for x in (depth, signed_distance(plant)))
    # Where the line follows the plant's edge, each is a noisy guess at the same thing.
    trust = _TRUST * np.exp(-0.5 * ((rim - line).clip(0) / _NEAR) ** 2)
    return seen.region_of(line + trust * (rim - line) > 0, box)


def _heirs(leaves: list[Leaf], freed: Region, seen: PlantSight) -> dict[int, Region]:
    """Share what a leaf gave up among the automatic leaves that it touches, if it is plant."""
    if not freed.area:
        return {}
    window, evidence = seen.window, seen.fragments.evidence
    box = Window.around(corners_of(freed), 1, tuple(np.add(window.origin, window.extent)), 1).box
    on_grid = window.to_window(np.moveaxis(np.mgrid[box], 0, 2)).round().astype(int)
    at = tuple(np.moveaxis(on_grid.clip(0, np.subtract(window.shape, 1)), 2, 0))
    free = freed.within(box) & (evidence.plant[at] > 0.5)
    seeds = np.zeros(free.shape, np.int32)
    for leaf in leaves:
        seeds[leaf.pixels.within(box)] = 0 if leaf.is_fixed else leaf.id
    flooded = watershed(evidence.border[at], seeds, mask=free | (seeds > 0)) * free
    corner = box[0].start, box[1].start
    return {i: Region.from_mask(flooded == i, corner) for i in np.unique(flooded).tolist() if i}
