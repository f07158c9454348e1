"""Fit one whole leaf to given visible pixels, some of it perhaps hidden under other leaves.

The fit runs in the leaf's own frame, where every leaf has the same length. It so costs the same,
and its evidence means the same, for a seed leaf of 30 pixels and for a cabbage leaf.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_leafseg.compiling import compiled_reordered
from napari_leafseg.geometry import Region
from napari_leafseg.rosette.fitting import LeafFit, log_evidence, log_posterior
from napari_leafseg.rosette.likelihood import WeightMap
from napari_leafseg.shape.prior import LANDMARKS, LENGTH, Placement, ShapePrior

GROUND, OTHER_LEAF, OWN = 0.0, 1.0, 2.0
GAIN = 3.0
"""The log-likelihood won by covering one unit of the leaf's pixels, or lost by covering ground."""
HIDING_COST = 0.04
"""What passing under another leaf costs, as a share of that."""

_BLUR = 0.7
_MARGIN = 12
_SECTIONS = 16


@dataclass(frozen=True, eq=False)
class RegionFit:
    """A leaf fitted in its own frame."""

    local: LeafFit
    weights: WeightMap
    frame: Placement
    """From the weight map's (x, y) about `local`'s centre to the image."""

    @property
    def leaf(self) -> LeafFit:
        """The same leaf, placed in the image."""
        angle = self.frame.angle + self.local.placement.angle
        return replace(self.local, placement=replace(self.frame, angle=angle))

    def moved_to(self, centre: np.ndarray) -> RegionFit:
        """Return the fit with its petiole pinned to another centre nearby."""
        outline, shift = self.local.outline, self.frame.to_leaf(centre)[::-1]
        placement = replace(self.local.placement, centre=self.local.placement.centre + shift)
        blade = np.arange(LANDMARKS[1] - 8, LANDMARKS[3] + 9, 3)
        shapes = self.local.shapes
        coefficients = shapes.most_probable(blade, placement.to_leaf(outline[blade]), 0.3)
        local = LeafFit(shapes, coefficients, placement).fitted(self.weights, steps=8)
        return RegionFit(local, self.weights, replace(self.frame, centre=centre))

    @property
    def attainable(self) -> float:
        """The log-likelihood of an outline that followed the pixels exactly."""
        return float(self.weights.weights.clip(0).sum())

    def surprise(self) -> float:
        """Return how far the Laplace evidence falls short of that: low for a leaf-like region."""
        return self.attainable - log_evidence([self.local], self.weights)

    def misfit(self) -> float:
        """Return the share of the attainable log-likelihood that the outline misses."""
        reached = log_posterior([self.local], self.weights) - self.local.log_prior
        return 1 - reached / max(self.attainable, 1.0)


def fit_in_scene(
    points: np.ndarray, scene: np.ndarray, kinds: np.ndarray, centre: np.ndarray, prior: ShapePrior
) -> RegionFit:
    """Fit the leaf whose pixels are at `points` (or a sample of them) in an integer `scene`.

    `kinds[value]` says whether a value of the scene is GROUND, OTHER_LEAF or OWN.
    """
    frame = Placement.of(points, centre, points.mean(0))
    frame = replace(frame, scale=frame.scale + 0.5 / LENGTH)
    local = frame.to_leaf(points)
    low = np.floor(np.minimum(local.min(0), 0) - _MARGIN)
    columns, rows = (np.ceil(np.maximum(local.max(0), 0) + _MARGIN) - low).astype(int)
    shares = _sample(scene, kinds, frame.to_image(low), frame.axes, rows, columns)
    own, ground = ndimage.gaussian_filter(shares, _BLUR, axes=(1, 2), truncate=3)
    cost = HIDING_COST + (1 - HIDING_COST) * ground / np.maximum(1 - own, 1e-3)
    weights = WeightMap.from_share(own, GAIN, GAIN * cost)
    shapes = prior.gaussian
    start = LeafFit(shapes, _first_guess(local, prior), Placement(-low[::-1], 0.0, 1.0))
    return RegionFit(start.fitted(weights, steps=30), weights, frame)


def fit_region(
    pixels: Region, centre: np.ndarray, prior: ShapePrior, others: Sequence[Region] = ()
) -> LeafFit:
    """Return the most probable leaf that shows `pixels`, and may pass under `others`."""
    points = pixels.points
    reach = 0.3 * np.hypot(*(points - centre).T).max() + 2
    low = np.floor(np.minimum(points.min(0), centre) - reach).astype(int)
    high = np.ceil(np.maximum(points.max(0), centre) + reach).astype(int)
    box = slice(low[0], high[0]), slice(low[1], high[1])
    scene = np.zeros(high - low, np.int32)
    for other in others:
        scene[other.within(box)] = OTHER_LEAF
    scene[pixels.within(box)] = OWN
    kinds = np.array([GROUND, OTHER_LEAF, OWN])
    leaf = fit_in_scene(points - low, scene, kinds, centre - low, prior).leaf
    return replace(leaf, placement=replace(leaf.placement, centre=centre))


def fit_outline(
    pixels: Region,
    centre: np.ndarray | tuple[float, float],
    prior: ShapePrior,
    others: Sequence[Region] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Return the whole (100, 2) outline and (4, 2) landmarks of the leaf that shows `pixels`."""
    outline = fit_region(pixels, np.asarray(centre, float), prior, others).outline
    return outline, outline[LANDMARKS]


def _first_guess(points: np.ndarray, prior: ShapePrior) -> np.ndarray:
    """Condition the prior on the region's sides, so that the ascent has only a little to do."""
    edges = np.linspace(points[:, 0].min(), points[:, 0].max() + 1e-6, _SECTIONS + 1)
    section = np.searchsorted(edges, points[:, 0], side="right") - 1
    low, high = np.full(_SECTIONS, np.inf), np.full(_SECTIONS, -np.inf)
    np.minimum.at(low, section, points[:, 1])
    np.maximum.at(high, section, points[:, 1])
    seen = np.isfinite(low)
    xs, low, high = (edges[:-1] + edges[1:])[seen] / 2, low[seen], high[seen]
    widths = high - low
    narrow = np.flatnonzero(widths[: widths.argmax()] < 0.35 * widths.max())
    blade = narrow[-1] if len(narrow) else 0
    vertices, targets = [], []
    for side, sign in (low, -1), (high, 1):
        chain = np.column_stack([xs, side])[blade:]
        chain = np.vstack([chain, [edges[-1], (low[-1] + high[-1]) / 2]])
        along = np.append(0, np.hypot(*np.diff(chain, axis=0).T).cumsum())
        vertices.append(LANDMARKS[2] + sign * np.round(25 * (1 - along / along[-1])).astype(int))
        targets.append(chain)
    return prior.gaussian.most_probable(np.concatenate(vertices), np.vstack(targets), 1.5)


@compiled_reordered
def _sample(
    scene: np.ndarray,
    kinds: np.ndarray,
    corner: np.ndarray,
    axes: np.ndarray,
    rows: int,
    columns: int,
) -> np.ndarray:
    """Return the shares of own pixels and of ground on a turned grid. Off the scene is neither."""
    shares = np.zeros((2, rows, columns))
    for row in range(2 * rows):
        for column in range(2 * columns):
            x, y = column / 2 - 0.25, row / 2 - 0.25
            r = corner[0] + x * axes[0, 0] + y * axes[1, 0] + 0.5
            c = corner[1] + x * axes[0, 1] + y * axes[1, 1] + 0.5
            if 0 <= r < scene.shape[0] and 0 <= c < scene.shape[1]:
                kind = kinds[scene[int(r), int(c)]]
                if kind != OTHER_LEAF:
                    shares[0 if kind == OWN else 1, row // 2, column // 2] += 0.25
    return shares
