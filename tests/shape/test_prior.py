import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.io.models import default_model
from napari_leafseg.shape.prior import LANDMARKS, Placement, starting_prior

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
priors = st.sampled_from([starting_prior(), default_model().prior])


@given(priors, seeds)
def test_every_sampled_leaf_starts_at_the_centre(prior, rng):
    placement = Placement(rng.uniform(0, 500, 2), rng.uniform(-4, 4), rng.uniform(0.2, 9))
    (leaf,) = prior.gaussian.sample(rng, 1)
    outline = placement.to_image(leaf)
    np.testing.assert_allclose(outline[LANDMARKS[0]], placement.centre, atol=1e-4)
    np.testing.assert_allclose(placement.to_leaf(outline), leaf, atol=1e-8)


@given(priors, seeds)
def test_conditioning_meets_its_constraint_and_raises_no_variance(prior, rng):
    shapes, vertices = prior.gaussian, rng.integers(20, 40, 1) + np.array([0, 20, 40])
    points = shapes.sample(rng, 1)[0, vertices]
    given_points = shapes.condition(vertices, points)
    np.testing.assert_allclose(given_points.mean[vertices], points, atol=0.01)
    assert ((given_points.basis**2).sum(2) <= (shapes.basis**2).sum(2) + 1e-9).all()


@pytest.mark.parametrize("prior", [starting_prior(), default_model().prior])
def test_the_reduced_basis_keeps_all_but_half_a_pixel(prior):
    shapes = prior.gaussian
    for axis in 0, 1:
        rows = shapes.basis[:, axis]
        assert np.linalg.norm(prior.covariance(axis) - rows @ rows.T, 2) < 0.25
    coefficients = np.random.default_rng(0).standard_normal(shapes.modes)
    np.testing.assert_allclose(shapes.project(shapes.outline(coefficients)), coefficients)
