"""The leaves of one plant, from its evidence and the shape model."""

from dataclasses import replace

import numpy as np

from napari_leafseg.geometry import rasterise
from napari_leafseg.leaves import Leaf
from napari_leafseg.model import Model
from napari_leafseg.rosette.closeup import Closeup
from napari_leafseg.rosette.confidence import confidences
from napari_leafseg.rosette.grouping import Moves, group_fragments
from napari_leafseg.rosette.refit import RegionFit
from napari_leafseg.rosette.regions import Group, Regions, joined
from napari_leafseg.shape.prior import LANDMARKS

_CLEARLY_A_LEAF = 0.15  # of the largest leaf's area
_CENTRE_SLACK = 0.01  # of the plant's diameter


def find_leaves(
    closeup: Closeup, model: Model, moves: Moves, fixed_centre: bool = False
) -> tuple[np.ndarray, list[Leaf]]:
    """Return the centre and the leaves in image coordinates, largest first."""
    regions = Regions(closeup.fragments, closeup.centre, model.prior)
    groups = group_fragments(regions, model.calibration, moves)
    groups = sorted(_settle_births(regions, groups, model, moves), key=regions.area, reverse=True)
    if not groups:
        return closeup.window.to_image(closeup.centre), []
    confidence = confidences(regions, groups, model.calibration, moves.shape)
    fits, centre = [regions.fit(group) for group in groups], closeup.centre
    if not fixed_centre:
        centre = _fit_centre(fits, centre, _CENTRE_SLACK * max(closeup.window.shape))
        fits = [fit.moved_to(centre) for fit in fits]
    labels = closeup.fragments.grouped(groups)
    depths = depth_order([fit.leaf.outline for fit in fits], labels)
    leaves = []
    for index, pixels in closeup.to_image(labels).items():
        outline = closeup.window.to_image(fits[index - 1].leaf.outline)
        leaf = Leaf(0, 0, outline, outline[LANDMARKS], pixels, float(depths[index - 1]))
        leaves.append(replace(leaf, confidence=float(confidence[index - 1])))
    return closeup.window.to_image(centre), leaves


def _settle_births(
    regions: Regions, groups: list[Group], model: Model, moves: Moves
) -> list[Group]:
    """Give each scrap that is unlikely to be a leaf to the leaf that it most resembles."""
    while groups:
        areas = np.array([regions.area(group) for group in groups])
        confidence = confidences(regions, groups, model.calibration, moves.shape)
        if not moves.birth:
            confidence = np.array([float(regions.cores[list(group)].any()) for group in groups])
        scraps = [
            group
            for group, area, sure in zip(groups, areas, confidence, strict=True)
            if sure < model.least_birth
            and area < _CLEARLY_A_LEAF * areas.max()
            and group[0] > regions.fragments.drawn
        ]
        if not scraps:
            break
        # Half at a time: two scraps may make a leaf, and each lowers the other's confidence.
        for scrap in sorted(scraps, key=regions.area)[: (len(scraps) + 1) // 2]:
            if scrap not in groups:
                continue
            groups = [group for group in groups if group != scrap]
            rim = regions.contact[list(scrap)].sum(0)
            if hosts := [group for group in groups if rim[list(group)].any()]:
                own = regions.embedding(scrap)
                host = min(hosts, key=lambda group: np.linalg.norm(regions.embedding(group) - own))
                groups[groups.index(host)] = joined(host, scrap)
    return groups


def _fit_centre(fits: list[RegionFit], centre: np.ndarray, slack: float) -> np.ndarray:
    """Take a Gauss-Newton step in the centre and all leaves at once, from the network's guess."""
    precision, gradient = np.eye(2) / slack**2, np.zeros(2)
    for fit in fits:
        slope, curvature = fit.local.derivatives(fit.weights, points_per_edge=1)
        absorbed = np.linalg.solve(curvature[:-2, :-2], curvature[:-2, -2:]).T
        to_leaf = fit.frame.axes / fit.frame.scale**2
        precision += to_leaf.T @ (curvature[-2:, -2:] - absorbed @ curvature[:-2, -2:]) @ to_leaf
        gradient += to_leaf.T @ (slope[-2:] - absorbed @ slope[:-2])
    step = np.linalg.solve(precision, gradient)
    return centre + step / max(1.0, float(np.hypot(*step)) / (2 * slack))


def depth_order(outlines: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """Rank leaves from the bottom up: one that shows inside another's outline lies on top of it."""
    count = len(outlines)
    shows = np.zeros((count, count))
    for index, outline in enumerate(outlines):
        whole = rasterise(outline, (labels.shape[0], labels.shape[1]))
        shows[:, index] = np.bincount(labels[whole.slices][whole.mask], minlength=count + 1)[1:]
    lead = shows - shows.T
    weights = np.abs(lead)
    # Least squares over all overlaps. Where there are none, smaller leaves are younger and higher.
    laplacian = np.diag(weights.sum(1) + 5) - weights
    heights = np.linalg.solve(laplacian, lead.sum(1) + 5 * np.linspace(-1, 1, count))
    return heights.argsort().argsort()
