import numpy as np
import pytest

from napari_leafseg.geometry import area_gain
from napari_leafseg.simulate import simulate_trial
from napari_leafseg.traits.pot_search import find_grid
from napari_leafseg.traits.pots import Grid


def photo_of(seed, pots, pot_pixels=90, empty=()):
    """Return what `find_grid` takes, and the true grid."""
    (tray,) = simulate_trial(seed, trays=1, pots=pots, days=4, pot_pixels=pot_pixels).trays
    for pot in empty:
        tray.plants.pop(pot, None)
    photo = tray.photo(0)
    seen = photo.image, np.array(list(photo.centres.values())), photo.labels > 0
    return seen, Grid.at(tray.corners, *pots).carried(photo.transform)


def assert_same(found, true):
    assert found.sure and found.grid.is_exact
    assert found.grid.names == true.names
    assert found.grid.names_at(true.centres) == true.names
    places = np.argwhere(np.ones((true.rows, true.columns))) + 0.5
    areas = [area_gain(grid.matrix, places) for grid in (found.grid, true)]
    np.testing.assert_allclose(*areas, rtol=0.03)


@pytest.mark.parametrize("seed", [2, 5], ids=["dark rims and perlite", "a bright edge"])
def test_a_tilted_tray_is_found_with_its_true_scale(seed):
    seen, true = photo_of(seed, (2, 3), 110)
    assert_same(find_grid(*seen), true)


@pytest.mark.parametrize("empty", [("A1", "A2", "A3", "A4"), ("A1", "B1", "C1")])
def test_an_empty_outer_row_or_column_shifts_no_name(empty):
    seen, true = photo_of(3, (3, 4), empty=empty)
    assert_same(find_grid(*seen), true)


def test_a_size_that_the_tray_does_not_have_gives_no_grid():
    seen, true = photo_of(3, (3, 4))
    assert_same(find_grid(*seen, (3, 4)), true)
    for size in (4, 3), (3, 5), (2, 4):
        assert find_grid(*seen, size) is None


def on_black(centres, size=None):
    shape = 400, 500
    return find_grid(np.zeros((*shape, 3), np.uint8), centres, np.zeros(shape, bool), size)


@pytest.mark.parametrize(("scatter", "is_exact"), [(0.5, True), (8, False)])
def test_plants_alone_give_names_once_the_size_is_known_and_a_scale_if_they_are_in_line(
    scatter, is_exact
):
    true = Grid.over((400, 500), 4, 5)
    centres = np.random.default_rng(0).normal(true.centres, scatter)
    assert not on_black(centres).sure
    found = on_black(centres, (4, 5))
    assert found.sure and found.grid.names_at(centres) == true.names
    assert found.grid.is_exact == is_exact


@pytest.mark.parametrize("count", [0, 1, 2, 3, 30])
def test_scattered_plants_give_no_sure_grid(count):
    found = on_black(np.random.default_rng(count).uniform(0, 400, (count, 2)))
    assert found is None or not found.sure
