import numpy as np
import pytest

from napari_leafseg.geometry import Region
from napari_leafseg.traits.references import Kind, Reference
from napari_leafseg.traits.temperatures import Measuring, compare, plant_temperature, temperatures

SQUARE = Region((2, 2), np.ones((6, 6), bool))
PAIR = Measuring(references=tuple(Reference(k, np.eye(3, 2), Kind(k)) for k in ("wet", "dry")))


def test_mixed_pixels_and_nan_stay_out():
    celsius = np.full((10, 10), 30.0)
    celsius[3:7, 3:7] = values = 20 + np.arange(16.0).reshape(4, 4) ** 2 / 100
    celsius[3, 3], values = np.nan, values.ravel()[1:]
    expected = [values.mean(), np.median(values), values.min(), values.max(), values.std(ddof=1)]
    assert list(temperatures(SQUARE, celsius, Measuring()).values()) == pytest.approx(
        [*expected, 15, None]
    )
    assert temperatures(SQUARE, celsius, Measuring(edge=0))["temp_max_c"] == 30


def test_a_small_leaf_has_a_reason_and_no_temperature():
    row = temperatures(SQUARE, np.zeros((10, 10)), Measuring(edge=2))
    assert (row["temp_mean_c"], row["temp_pixels"]) == (None, 4)
    assert row["temp_note"] == "too few unmixed pixels"


@pytest.mark.parametrize(
    ("leaf", "dry", "indices"),
    [(21, 24, (0.25, 3)), (20, 24, (0, None)), (20.2, 20.5, (None, None))],
)
def test_indices(leaf, dry, indices):
    row = compare(leaf, {"wet": 20, "dry": dry}, PAIR)
    assert (row["cwsi"], row["ig"]) == indices
    assert row["temp_minus_dry_c"] == leaf - dry


def test_a_plant_has_the_mean_of_its_unmixed_pixels():
    leaves = [{"temp_mean_c": c, "temp_pixels": n} for c, n in [(20, 30), (24, 10), (None, 2)]]
    assert plant_temperature(leaves) == {"temp_mean_c": 21, "temp_pixels": 40}
    assert plant_temperature(leaves[2:])["temp_mean_c"] is None
