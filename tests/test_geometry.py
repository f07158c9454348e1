import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from napari_leafseg.geometry import Region, arc_lengths, rasterise, resample, signed_area, trace

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
EVERYWHERE = slice(-40, 60), slice(-40, 60)


def star(rng):
    angles = (np.arange(12) + rng.uniform(0, 0.8, 12)) * np.pi / 6
    rim = np.column_stack([np.sin(angles), np.cos(angles)]) * rng.uniform(6, 20, (12, 1))
    return (rim + rng.uniform(-10, 30, 2))[:: rng.choice([-1, 1])]


@given(seeds, st.integers(24, 200))
def test_resampling_spaces_points_evenly_along_the_polygon_and_keeps_its_sense(rng, count):
    polygon = star(rng)
    points, closed = resample(polygon, count), np.vstack([polygon, polygon[:1]])
    along = arc_lengths(closed)
    assert len(points) == count and signed_area(points) * signed_area(polygon) > 0
    for point, distance in zip(points, np.arange(count) * along[-1] / count, strict=True):
        edge = np.searchsorted(along, distance, "right") - 1
        gaps = np.hypot(*(closed[edge : edge + 2] - point).T)
        np.testing.assert_allclose(gaps, abs(along[edge : edge + 2] - distance), atol=1e-8)


@given(seeds)
def test_rasterising_agrees_with_scikit_image(rng):
    polygon, grid = star(rng), np.argwhere(np.ones((100, 100))) - 40
    expected = points_in_poly(grid, polygon).reshape(100, 100)
    np.testing.assert_array_equal(rasterise(polygon).within(EVERYWHERE), expected)
    clipped = rasterise(polygon, (20, 25)).within((slice(0, 20), slice(0, 25)))
    np.testing.assert_array_equal(clipped, expected[40:60, 40:65])


@given(seeds)
def test_regions_combine_as_their_masks_do(rng):
    a, b = rasterise(star(rng)), rng.choice([rasterise(star(rng)), Region.empty()], p=[0.9, 0.1])
    x, y = a.within(EVERYWHERE), b.within(EVERYWHERE)
    for region, mask in (a & b, x & y), (a | b, x | y), (a - b, x & ~y):
        np.testing.assert_array_equal(region.within(EVERYWHERE), mask)


def test_a_traced_outline_gives_its_pixels_back():
    disc = Region.from_mask(np.hypot(*np.ogrid[-9:10, -9:10]) < 8.5, (5, -3))
    np.testing.assert_array_equal(rasterise(trace(disc)).points, disc.points)


@given(seeds)
def test_the_overlap_counts_shared_pixels(rng):
    a, b = rasterise(star(rng)), rasterise(star(rng))
    assert a.overlap(b) == np.count_nonzero(a.within(EVERYWHERE) & b.within(EVERYWHERE))
    assert a.overlap(Region.empty()) == 0
