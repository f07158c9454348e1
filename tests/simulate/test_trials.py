import numpy as np
import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import area_gain, turn_of
from napari_leafseg.simulate import simulate_trial


def test_a_photo_shows_the_true_areas_through_its_view():
    trial = simulate_trial(0, trays=1, pots=(1, 2), days=3, pot_pixels=200)
    (tray,) = trial.trays
    photo = tray.photo(2)
    np.testing.assert_array_equal(photo.transform, tray.view(2))
    seen = area_gain(np.linalg.inv(photo.transform), np.argwhere(photo.labels)).sum()
    true = sum(sum(tray.areas_mm2(2, pot).values()) for pot in tray.plants)
    assert seen * (trial.pitch_mm / 200) ** 2 == pytest.approx(true, rel=0.02)


def test_the_zoom_varies_and_only_the_first_tray_is_turned_once():
    trays = simulate_trial(0, trays=3, pots=(1, 1)).trays
    views = {(x.name, day): x.view(day) for x in trays for day in range(21)}
    assert [key for key, view in views.items() if abs(turn_of(view)) > 90] == [("tray01", 10)]
    zooms = np.sqrt([area_gain(view, np.array([(100, 100)])) for view in views.values()])
    assert zooms.min() < 0.89 and zooms.max() > 1.12


@pytest.mark.parametrize("size", [{"trays": 0}, {"pot_pixels": 10}, {"genotypes": 5}])
def test_an_impossible_trial_is_refused(size):
    with pytest.raises(LeafsegError):
        simulate_trial(0, **size)
