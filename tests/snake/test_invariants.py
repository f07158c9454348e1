import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from napari_leafseg.geometry import resample
from napari_leafseg.snake.densities import Densities
from napari_leafseg.snake.edges import Edges
from napari_leafseg.snake.evolution import POINTS, Mechanics, bends
from napari_leafseg.snake.flow import gradient_vector_flow

SEEDS = range(6)
ANGLES = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
CIRCLE = np.column_stack([np.sin(ANGLES), np.cos(ANGLES)])
IMAGES = arrays(
    np.float32, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.integers(-999, 999)
)


def densities_and_contour(seed):
    rng = np.random.default_rng(seed)
    samples = rng.gamma(2, [[6], [0.5], [rng.uniform(0.05, 0.4)]], (3, 200))
    roughness = rng.normal(0, rng.choice([0.05, 0.3, 2]), (POINTS, 2))
    return Densities(*samples, colour=False), 40 + rng.uniform(8, 25, 2) * CIRCLE + roughness


@settings(max_examples=25)
@given(IMAGES, st.floats(0, 1e12))
def test_scores_are_finite_whatever_the_image(image, value):
    edges = Edges.of(image)
    densities = Densities.learn([(edges, [5 + 4 * CIRCLE])])
    assert np.isfinite(densities.edge_score(np.append(edges.strength, value))).all()
    assert np.isfinite(densities.bend_score(np.array([0, value]))).all()


def test_an_edge_scores_nothing_if_outlines_look_like_everything_else():
    samples = np.random.default_rng(0).gamma(2, 3, 300)
    assert not Densities(samples, samples, samples, False).edge_score(np.arange(99.0)).any()


def test_the_plotted_curves_are_densities_and_give_the_score():
    densities, _ = densities_and_contour(0)
    edge, bend = densities.plots()
    for plot in edge, bend:
        for curve in plot.curves.values():
            assert np.trapezoid(curve, plot.x) == pytest.approx(1, abs=0.03)
    ratio = edge.curves["On outlines"] / edge.curves["All pixels"]
    np.testing.assert_allclose(densities.edge_score(edge.x), np.log(ratio))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_shape_force_is_the_gradient_of_the_bending_score(seed):
    densities, contour = densities_and_contour(seed)
    force = densities.mechanics.force(contour)
    nudges = 1e-6 * np.eye(2 * POINTS).reshape(-1, POINTS, 2)[::5]
    slopes = [
        np.subtract(*(densities.bend_score(bends(contour + s * nudge)).sum() for s in (1, -1)))
        for nudge in nudges
    ]
    np.testing.assert_allclose(
        force.ravel()[::5], np.divide(slopes, 2e-6), atol=0.005 * np.abs(force).max()
    )
    np.testing.assert_allclose(force.sum(0), 0, atol=1e-9)
    turn = np.array([[np.cos(seed), -np.sin(seed)], [np.sin(seed), np.cos(seed)]])
    np.testing.assert_allclose(densities.mechanics.force(contour @ turn), force @ turn, atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_step_under_the_shape_force_never_lowers_the_bending_score(seed):
    densities, contour = densities_and_contour(seed)
    mechanics, scores = densities.mechanics, []
    for _ in range(30):
        scores.append(densities.bend_score(bends(contour)).sum())
        contour = contour + mechanics.preconditioner @ mechanics.force(contour)
    assert np.diff(scores).min() > -1e-9 and scores[-1] > scores[0]


def test_the_classical_step_is_the_semi_implicit_one():
    alpha, beta, one = 0.2, 0.5, np.eye(POINTS)
    contour = densities_and_contour(1)[1]
    second = np.roll(one, 1, 0) - 2 * one + np.roll(one, -1, 0)
    push = np.array([0.3, -0.2], np.float32)
    step = np.linalg.solve(one - alpha * second + beta * second @ second, contour + push) - contour
    expected = resample(contour + step / max(1, np.hypot(*step.T).max()), POINTS)
    flow = np.tile(push[:, None, None], (1, 80, 80))
    moved = Mechanics.classical(alpha, beta).evolve(contour, flow, steps=1)
    np.testing.assert_allclose(moved, expected, atol=1e-6)


@given(IMAGES)
def test_the_flow_is_the_implicit_scheme_and_stays_within_the_slopes(edges):
    slopes = np.array([ndimage.correlate1d(edges, [-0.5, 0, 0.5], axis) for axis in (0, 1)], float)
    grip = (slopes**2).sum(0)
    for part, slope in zip(gradient_vector_flow(edges), slopes, strict=True):
        assert slope.min() - 1e-3 <= part.min() and part.max() <= slope.max() + 1e-3
        expected = slope
        for _ in range(30):
            expected = expected + 2 * (0.1 * ndimage.laplace(expected) + grip * slope)
            expected /= 1 + 2 * grip
        np.testing.assert_allclose(part, expected, atol=1e-2)


def test_a_constant_map_has_no_flow():
    assert not gradient_vector_flow(np.full((9, 7), 3.5)).any()
