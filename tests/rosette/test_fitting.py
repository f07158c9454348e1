from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.stats import multivariate_normal

from napari_leafseg.geometry import rasterise
from napari_leafseg.rosette.fitting import LeafFit, log_occam_factor, polygons_of
from napari_leafseg.rosette.likelihood import WeightMap, mask_weights
from napari_leafseg.rosette.mask_only import prune
from napari_leafseg.rosette.refit import fit_region
from napari_leafseg.shape.prior import Placement, starting_prior

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
PRIOR = starting_prior()
SHAPES, CENTRE = PRIOR.gaussian, np.array([100.0, 100.0])
BOX = slice(0, 200), slice(0, 200)


def leaf_at(angle, scale=1.0, coefficients=None):
    coefficients = np.zeros(SHAPES.modes) if coefficients is None else coefficients
    return LeafFit(SHAPES, coefficients, Placement(CENTRE, angle, scale))


def random_leaves(rng, count=3):
    """They overlap, and some cross themselves."""
    start = rng.uniform(-3, 3)
    draws = 1.5 * rng.standard_normal((count, SHAPES.modes))
    return [leaf_at(start + rng.normal(0, 0.4), 1.0, draw) for draw in draws]


def smooth_weights(rng):
    return WeightMap(40 * ndimage.gaussian_filter(rng.standard_normal((200, 200)), 6) + 1)


def pixels(leaf):
    return rasterise(leaf.outline).within(BOX)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


@given(seeds)
def test_the_likelihood_integrates_over_the_union_in_any_order(rng):
    leaves, weights = random_leaves(rng), smooth_weights(rng)
    value = weights.log_likelihood(polygons_of(leaves))
    assert value == pytest.approx(weights.log_likelihood(polygons_of(leaves[::-1])))
    points = reduce(or_, (rasterise(4 * leaf.outline) for leaf in leaves)).points / 4
    covered = ndimage.map_coordinates(weights.weights, points.T, order=1, mode="nearest") / 16
    assert value == pytest.approx(covered.sum(), abs=0.01 * abs(covered).sum())


def test_a_wholly_covered_leaf_adds_nothing_and_is_pruned():
    large = leaf_at(0.5, 1.3)
    inside = replace(leaf_at(0.5), placement=Placement(large.outline[20:80].mean(0), 0.5, 0.2))
    weights = mask_weights(pixels(large), (0.8, 0.03))
    alone, both = (weights.log_likelihood(polygons_of(x)) for x in ([large], [large, inside]))
    assert both == pytest.approx(alone)
    (kept,) = prune([inside, large], weights)
    assert dice(pixels(kept), pixels(large)) > 0.98


@settings(max_examples=12)
@given(seeds)
def test_the_gradient_matches_finite_differences_and_the_precision_is_positive(rng):
    (leaf, *others), weights = random_leaves(rng), smooth_weights(rng)
    # Where petiole tips coincide, the union has a kink as the centre moves.
    others = [replace(x, placement=replace(x.placement, centre=CENTRE + 3)) for x in others]
    gradient, precision = leaf.derivatives(weights, others, points_per_edge=32)

    def score(step):
        placement = Placement(CENTRE + step[:-3:-1], leaf.placement.angle + step[-3], 1.0)
        moved = LeafFit(SHAPES, leaf.coefficients + step[:-3], placement)
        return weights.log_likelihood(polygons_of([moved, *others]), 128) + moved.log_prior

    steps = np.append(np.full(SHAPES.modes, 0.01), [0.001, 0.03, 0.03])
    numeric = np.array([score(step) - score(-step) for step in np.diag(steps)]) / 2
    assert np.linalg.norm(gradient * steps - numeric) < 0.02 * np.linalg.norm(numeric)
    assert np.linalg.eigvalsh(precision[:-2, :-2]).min() > 0


@given(seeds)
def test_the_laplace_evidence_is_exact_for_a_linear_gaussian_model(rng):
    design, data = rng.normal(size=(7, 4)), rng.normal(size=7)
    precision = np.eye(4) + design.T @ design
    peak = np.linalg.solve(precision, design.T @ data)
    height = multivariate_normal(design @ peak).logpdf(data) - peak @ peak / 2
    exact = multivariate_normal(cov=np.eye(7) + design @ design.T).logpdf(data)
    assert height + log_occam_factor(precision) == pytest.approx(exact)


@settings(max_examples=10)
@given(seeds)
def test_a_proposal_climbs_to_the_leaf_in_the_mask(rng):
    truth = leaf_at(rng.uniform(-3, 3), 1.2, 0.6 * rng.standard_normal(SHAPES.modes))
    proposal = LeafFit.reaching(SHAPES, CENTRE, truth.outline[49])
    fitted = proposal.fitted(mask_weights(pixels(truth), (0.8, 0.03)))
    assert dice(pixels(fitted), pixels(truth)) > 0.95


def test_a_partly_hidden_leaf_is_completed_under_its_neighbour():
    below, above = leaf_at(0.0, 1.5), leaf_at(0.45, 1.5)
    cover = rasterise(above.outline)
    visible = rasterise(below.outline) - cover
    whole = fit_region(visible, CENTRE, PRIOR, [cover])
    assert dice(pixels(whole), pixels(below)) > dice(visible.within(BOX), pixels(below)) + 0.02
