"""De Vylder et al.'s tracker: each leaf's contour starts from where the frame before left it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from napari_leafseg.geometry import Region, oriented, rasterise, regions_of, signed_area
from napari_leafseg.leaves import DOUBTED_FRAME_CEILING, Frame, Leaf, Tracked, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.snake.contours import CLOSE, ROUGH, Snake, densities_near
from napari_leafseg.snake.densities import Densities
from napari_leafseg.snake.edges import Edges, shrink_for
from napari_leafseg.tracking.registration import BLANK
from napari_leafseg.tracking.snake_checks import confidence_of, on_ground
from napari_leafseg.tracking.views import is_blank

MANY_LOST = "Many leaves were lost at once. If the scene moved or changed, use the full method."

_NOISE = 1.6
"""A contour finds edges of up to this median strength in noise alone."""
_SMALLEST_AREA = 8
_LEAST_SHOWN = 0.3
"""A contour that keeps less of its pixels than this lies on other leaves."""


class _Found(NamedTuple):
    before: Leaf
    outline: np.ndarray
    support: float
    """The mean of f along it."""
    was_rough: bool


def track_snakes(
    images: Iterable[np.ndarray | None], model: Model, method: TrackMethod, start: Frame
) -> Iterator[Tracked]:
    """Yield the leaves of `start` in each image, beginning with its own, where they are refined.

    A leaf that is lost is left out, and is looked for again where it was last seen.
    """
    last_seen = {leaf.id: leaf for leaf in start.leaves if leaf.pixels.area}
    rough = {leaf.id for leaf in last_seen.values() if not leaf.manual}
    shrink = shrink_for(leaf.pixels for leaf in last_seen.values())
    densities, shown = None, set[int]()
    for index, image in enumerate(images):
        if image is None:
            yield Tracked(Frame((0, 0)), None)
            continue
        if image.shape[:2] != start.shape:
            yield _of_another_size(image, start)
            continue
        if index and is_blank(image):
            yield Tracked(Frame(start.shape), note=BLANK)
            continue
        frame = Frame(start.shape, start.plants)
        if index == 0:
            frame = replace(start, leaves=tuple(leaf for leaf in start.leaves if leaf.manual))
        edges, note = Edges.of(image, shrink), ""
        if densities is None and last_seen:
            densities, note = _choose_densities(edges, last_seen.values(), model)
        if densities is not None:
            classical = TrackMethod(method) is TrackMethod.CLASSICAL_SNAKE
            snake = Snake.classical() if classical else Snake.probabilistic(densities)
            sought = [leaf for leaf in last_seen.values() if index or not leaf.manual]
            fits = (_follow(leaf, leaf.id in rough, edges, snake, densities) for leaf in sought)
            frame = _with_leaves(frame, [fit for fit in fits if fit], image)
        lost, shown = shown - {leaf.id for leaf in frame.leaves}, {leaf.id for leaf in frame.leaves}
        if len(lost) > max(1, len(shown) / 2):
            frame, note = _doubted(frame), MANY_LOST
        last_seen |= {leaf.id: leaf for leaf in frame.leaves if leaf.pixels.area}
        rough -= {leaf.id for leaf in frame.leaves}
        yield Tracked(frame, note=note)


def _doubted(frame: Frame) -> Frame:
    leaves = (
        replace(x, confidence=min(x.confidence or 0.0, DOUBTED_FRAME_CEILING)) for x in frame.leaves
    )
    return replace(frame, leaves=tuple(leaves))


def _of_another_size(image: np.ndarray, start: Frame) -> Tracked:
    (height, width), (first_height, first_width) = image.shape[:2], start.shape
    note = (
        f"This frame is {width} x {height} pixels, but the first is {first_width} x "
        f"{first_height}. Only the full method follows leaves across a change of size."
    )
    return Tracked(Frame((height, width)), None, note)


def _choose_densities(
    edges: Edges, leaves: Iterable[Leaf], model: Model
) -> tuple[Densities | None, str]:
    """Return the model's densities if they suit this image, else its own; and what to tell her."""
    own = densities_near(edges, [edges.on_grid(leaf.pixels) for leaf in leaves])
    if np.median(own.on_outlines) < _NOISE:
        return None, "No edges were found near the initial contours."
    if model.densities is None:
        return own, ""
    if model.densities.resembles(own):
        return model.densities, ""
    return own, (
        "The model's densities come from another kind of image, so they were learned from the "
        "initial contours instead."
    )


def _follow(
    leaf: Leaf, is_rough: bool, edges: Edges, snake: Snake, densities: Densities
) -> _Found | None:
    """Return the contour near where a leaf was, unless it lies on nothing but noise."""
    starts = [leaf.pixels]
    if is_rough:
        # What other leaves cover of its outline may be hidden, or merely drawn too wide.
        starts.append(leaf.pixels | rasterise(leaf.outline, edges.image_shape))
    fits = []
    for start in starts:
        contour = snake.fit(edges, edges.on_grid(start), ROUGH if is_rough else CLOSE)
        strength = edges.along(contour)
        if np.median(strength) > _NOISE:
            support = float(densities.edge_score(strength).mean())
            fits.append(_Found(leaf, oriented(edges.to_image(contour)), support, is_rough))
    return max(fits, key=lambda fit: fit.support, default=None)


def _with_leaves(frame: Frame, found: list[_Found], image: np.ndarray) -> Frame:
    """Add what was found to a frame's fixed leaves. Smaller leaves lie on top of larger ones."""
    found = sorted(found, key=lambda fit: -signed_area(fit.outline))
    labels = np.zeros(frame.shape, np.uint16)
    for fit in found:
        whole = rasterise(fit.outline, frame.shape)
        labels[whole.slices][whole.mask] = fit.before.id
    for leaf in frame.leaves:
        labels[leaf.pixels.slices][leaf.pixels.mask] = leaf.id
    labels[frame.rejected.slices][frame.rejected.mask] = 0
    shown, gaps = regions_of(labels), on_ground(labels, image)
    centres = {plant.id: plant.centre for plant in frame.plants}
    leaves = list(frame.leaves)
    lowest = min((leaf.depth for leaf in leaves), default=float(len(found))) - len(found)
    for rank, (before, outline, support, was_rough) in enumerate(found):
        pixels = shown.get(before.id, Region.empty())
        share = min(pixels.area / max(signed_area(outline), 1.0), 1.0)
        if pixels.area < _SMALLEST_AREA or share < _LEAST_SHOWN or before.id in gaps:
            continue
        growth = 1.0 if was_rough else pixels.area / before.pixels.area
        confidence = confidence_of(outline, support, pixels.area, growth, share)
        shape = outline, find_landmarks(outline, centres[before.plant])
        leaves.append(Leaf(before.id, before.plant, *shape, pixels, lowest + rank, confidence))
    return replace(frame, leaves=tuple(sorted(leaves, key=lambda leaf: leaf.id)))
