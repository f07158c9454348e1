import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from napari_leafseg.geometry import rasterise, regions_of
from napari_leafseg.shape.chains import Chain, chain_of, is_unoccluded
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.shape.learning import NOISE, Residuals, learn_prior
from napari_leafseg.shape.prior import GRID, LANDMARKS, Placement, starting_prior

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
PRIOR = starting_prior()


@given(seeds)
def test_a_chain_does_not_depend_on_where_its_leaf_lies(rng):
    leaf = PRIOR.gaussian.outline(0.4 * rng.standard_normal(PRIOR.gaussian.modes))[8:-9]
    chains = []
    for _ in range(2):
        placement = Placement(rng.uniform(0, 900, 2), rng.uniform(-4, 4), rng.uniform(0.5, 5))
        outline = placement.to_image(leaf)
        chains.append(chain_of(outline, placement.centre, outline.mean(0), None))
    np.testing.assert_allclose(chains[0].points, chains[1].points, atol=1e-6)
    np.testing.assert_allclose(chains[0].t, chains[1].t, atol=1e-6)
    assert (np.diff(chains[0].t) > 0).all() and abs(chains[0].t).max() < np.pi


def test_given_transitions_replace_the_estimated_ones():
    outline, centre = PRIOR.mean_outline()[8:-9], np.zeros(2)
    marked = PRIOR.mean_outline()[[30, 68]]
    chain = chain_of(outline, centre, outline.mean(0), marked)
    np.testing.assert_allclose(chain.on_grid()[LANDMARKS[1::2], ::-1], marked, atol=0.5)
    assert np.abs(find_landmarks(outline, centre)[1::2] - marked).max() > 3


def test_a_leaf_counts_as_unoccluded_on_top_of_another_but_not_below_it():
    centre, labels = np.array([100.0, 20.0]), np.zeros((200, 200), int)
    for leaf_id, angle in (1, 0.0), (2, 0.35):
        leaf = rasterise(Placement(centre, angle, 2.0).to_image(PRIOR.mean))
        labels[leaf.slices][leaf.mask] = leaf_id
    verdicts = [is_unoccluded(leaf, labels, centre) for leaf in regions_of(labels).values()]
    assert verdicts == [False, True]


def test_the_marginal_likelihood_is_that_of_the_seen_points():
    rng = np.random.default_rng(0)
    root, values = rng.normal(size=(6, 6)), rng.normal(size=(5, 6))
    seen = np.arange(6) >= np.array([0, 0, 1, 2, 2])[:, None]
    noisy = root @ root.T + NOISE**2 * np.eye(6)
    expected = [
        multivariate_normal(cov=noisy[s][:, s]).logpdf(v[s]) + s.sum() * np.log(2 * np.pi) / 2
        for v, s in zip(values, seen, strict=True)
    ]
    value, _ = Residuals(values, seen).log_likelihood(root @ root.T)
    np.testing.assert_allclose(value, np.mean(expected))


def test_learning_recovers_the_mean_and_the_spread_of_its_leaves():
    wide = PRIOR.gaussian.sample(np.random.default_rng(0), 150) * [1, 1.6]
    learned = learn_prior([Chain(GRID[:-1], outline[:-1]) for outline in wide])
    np.testing.assert_allclose(learned.mean, PRIOR.mean * [1, 1.6], atol=2)
    spreads = [np.sqrt(np.trace(prior.covariance(1))) for prior in (learned, PRIOR)]
    assert 1.4 < spreads[0] / spreads[1] < 1.8
    x = learned.kernels[0]
    assert x.transition_slope == x.margin_amplitude == x.margin_length == 0
