"""De Vylder et al.'s tracker: each leaf's contour starts from where the frame before left it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_leafseg.geometry import Region, oriented, rasterise, regions_of, signed_area
from napari_leafseg.leaves import Frame, Leaf, Tracked, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.snake.contours import CLOSE, ROUGH, Snake, densities_near
from napari_leafseg.snake.densities import Densities
from napari_leafseg.snake.edges import Edges, shrink_for

_NOISE = 2.0
"""A contour finds edges of up to this mean strength in noise alone."""
_SMALLEST_AREA = 8
_LEAST_SHOWN = 0.3
"""A contour that keeps less of its pixels than this lies on other leaves."""


def track_snakes(
    images: Iterable[np.ndarray | None], model: Model, method: TrackMethod, start: Frame
) -> Iterator[Tracked]:
    """Yield the leaves of `start` in each image, beginning with its own, where they are refined.

    A leaf that is lost is left out, and is looked for again where it was last seen.
    """
    last_seen = {leaf.id: leaf for leaf in start.leaves if leaf.pixels.area}
    rough = {leaf.id for leaf in last_seen.values() if not leaf.manual}
    shrink = shrink_for(leaf.pixels for leaf in last_seen.values())
    densities = None
    for index, image in enumerate(images):
        if image is None:
            yield Tracked(Frame((0, 0)), None)
            continue
        if image.shape[:2] != start.shape:
            yield _of_another_size(image, start)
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
            frame = _with_leaves(frame, sought, rough, edges, snake, densities)
        last_seen |= {leaf.id: leaf for leaf in frame.leaves if leaf.pixels.area}
        rough -= {leaf.id for leaf in frame.leaves}
        yield Tracked(frame, note=note)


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
    if own.on_outlines.mean() < _NOISE:
        return None, "No edges were found near the initial contours."
    if model.densities is None:
        return own, ""
    if model.densities.resembles(own):
        return model.densities, ""
    return own, (
        "The model's densities come from another kind of image, so they were learned from the "
        "initial contours instead."
    )


def _with_leaves(
    frame: Frame,
    sought: list[Leaf],
    rough: set[int],
    edges: Edges,
    snake: Snake,
    densities: Densities,
) -> Frame:
    """Add those of the `sought` leaves that are found to a frame that has the fixed ones."""
    outlines, support = {}, {}
    for leaf in sought:
        caution = ROUGH if leaf.id in rough else CLOSE
        contour = snake.fit(edges, edges.on_grid(leaf.pixels), caution)
        strength = edges.along(contour)
        support[leaf.id] = float(densities.edge_score(strength).mean())
        if support[leaf.id] > 0 and strength.mean() > _NOISE:
            outlines[leaf.id] = oriented(edges.to_image(contour))
    shown = _visible_pixels(outlines, frame)
    centres = {plant.id: plant.centre for plant in frame.plants}
    found = list(frame.leaves)
    for leaf in (leaf for leaf in sought if leaf.id in shown):
        outline, pixels = outlines[leaf.id], shown[leaf.id]
        share = min(pixels.area / max(signed_area(outline), 1.0), 1.0)
        if pixels.area < _SMALLEST_AREA or share < _LEAST_SHOWN:
            continue
        growth = 1.0 if leaf.id in rough else pixels.area / leaf.pixels.area
        confidence = _confidence(support[leaf.id], growth, share, _crosses_itself(outline))
        landmarks = find_landmarks(outline, centres[leaf.plant])
        found.append(Leaf(leaf.id, leaf.plant, outline, landmarks, pixels, leaf.depth, confidence))
    return replace(frame, leaves=tuple(sorted(found, key=lambda leaf: leaf.id)))


def _visible_pixels(outlines: dict[int, np.ndarray], frame: Frame) -> dict[int, Region]:
    """Give each pixel that `frame` leaves free to the outline that it lies deepest in."""
    owners, deepest = np.zeros(frame.shape, np.uint16), np.zeros(frame.shape, np.float32)
    for taken in frame.rejected, *(leaf.pixels for leaf in frame.leaves):
        deepest[taken.slices][taken.mask] = np.inf
    for leaf_id, outline in outlines.items():
        whole = rasterise(outline, frame.shape)
        depth = ndimage.distance_transform_edt(np.pad(whole.mask, 1))[1:-1, 1:-1]
        won = depth > deepest[whole.slices]
        owners[whole.slices][won], deepest[whole.slices][won] = leaf_id, depth[won]
    return regions_of(owners)


def _confidence(support: float, growth: float, share: float, tangled: bool) -> float:
    """Weigh the flags: a low mean f, a jump in area, and crossing another contour or itself."""
    odds = 1.5 * min(support, 2.0) - 4 * abs(np.log(growth)) - 6 * (1 - share) - tangled
    return float(expit(odds))


def _crosses_itself(outline: np.ndarray) -> bool:
    starts = outline @ [1, 1j]
    sides = np.roll(starts, -1) - starts
    turns = (sides.conj()[:, None] * (starts - starts[:, None])).imag
    straddles = turns * np.roll(turns, -1, 1) < -1e-9
    return bool((straddles & straddles.T).any())
