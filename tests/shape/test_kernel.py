from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.shape.kernel import PETIOLE_ENDS, TRANSITIONS, Kernel, Sites
from napari_leafseg.shape.prior import GRID, starting_prior

sizes, lengths = st.floats(0.5, 8), st.floats(0.3, 3)
for_y = st.builds(Kernel, sizes, sizes, *[sizes, lengths] * 3, st.floats(0, 1), st.floats(0, 30))
for_x = for_y.map(lambda k: replace(k, transition_slope=0, margin_amplitude=0, margin_length=0))
kernels = for_x | for_y
VALUES = Sites.values(GRID)
PROBES = Sites.values(np.linspace(-3, 3, 14))


def slopes(t):
    return Sites(t, np.ones(len(t), int))


@given(kernels)
def test_every_stage_is_symmetric_and_positive_semidefinite(kernel):
    whole = kernel.covariance(GRID, starting_prior().mean[:, 1])
    for matrix in kernel.linked(VALUES, VALUES), kernel.pinned(VALUES, VALUES), whole:
        np.testing.assert_allclose(matrix, matrix.T, atol=1e-6)
        assert np.linalg.eigvalsh(matrix).min() > -1e-6


@given(kernels, st.sampled_from(["blade", "petiole", "linked", "pinned"]))
def test_derivatives_match_finite_differences(kernel, stage):
    k, t, h = getattr(kernel, stage), np.array([-2.5, -1.0, 0.1, 1.3, 2.0]), 1e-5
    for other in PROBES, slopes(PROBES.t):
        numeric = (k(Sites.values(t + h), other) - k(Sites.values(t - h), other)) / (2 * h)
        np.testing.assert_allclose(k(slopes(t), other), numeric, rtol=1e-4, atol=1e-3)
        np.testing.assert_allclose(k(other, slopes(t)), numeric.T, rtol=1e-4, atol=1e-3)


@given(kernels)
def test_the_transitions_have_the_stated_covariance(kernel):
    expected = np.diag(np.repeat([kernel.transition**2, kernel.transition_slope**2], 2))
    np.testing.assert_allclose(kernel.linked(TRANSITIONS, TRANSITIONS), expected, atol=1e-7)


@given(kernels, st.sampled_from(["linked", "pinned"]))
def test_value_and_slope_are_continuous_across_the_transitions(kernel, stage):
    k = getattr(kernel, stage)
    before, after = (TRANSITIONS._replace(t=TRANSITIONS.t + h) for h in (-1e-9, 1e-9))
    np.testing.assert_allclose(k(before, PROBES), k(after, PROBES), atol=1e-4)


@given(kernels)
def test_both_ends_of_the_petiole_are_pinned(kernel):
    np.testing.assert_allclose(kernel.pinned(PETIOLE_ENDS, VALUES), 0, atol=1e-6)
