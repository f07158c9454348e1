from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.leaves import Frame, Leaf, Plant
from napari_leafseg.traits.tables import LEAF_COLUMNS, PLANT_COLUMNS, leaf_rows, plant_rows

# A petiole of 2 x 20 pixels, and a blade of 10 x 30.
HALF = np.array([(-1, 0), (-1, 20), (-5, 20), (-5, 50)])
OUTLINE = np.vstack([(0, 0), HALF, (0, 50), HALF[::-1] * (-1, 1)]) + 9.5
PADDLE = Leaf(3, 1, OUTLINE, OUTLINE[[0, 2, 5, 8]], rasterise(OUTLINE, (40, 30)), confidence=0.2)
PLANTS = Plant(1, (9.5, 9.5)), Plant(2, (30, 30), manual=True)


def test_a_leaf_of_known_shape_with_its_blade_hidden():
    (row,) = leaf_rows(Frame((40, 80), PLANTS, (PADDLE,)))
    assert tuple(row) == LEAF_COLUMNS
    assert list(row.values())[:12] == pytest.approx(
        [1, 3, "doubtful", 40, 340, 300, 50, 20, 9.5, 19.5, 0.2, 0]
    )


def test_whole_area_includes_visible_pixels_outside_the_outline():
    painted = replace(PADDLE, pixels=Region((0, 0), np.ones((40, 80), bool)), manual=True)
    (row,) = leaf_rows(Frame((40, 80), PLANTS, (painted,)))
    assert row["whole_area_px"] == row["area_px"] == 3200
    assert (row["status"], row["corrected"]) == ("ok", 1)


def test_a_wholly_hidden_leaf_has_no_centroid():
    hidden = replace(PADDLE, pixels=PADDLE.pixels - PADDLE.pixels)
    (row,) = leaf_rows(Frame((40, 80), PLANTS, (hidden,)))
    assert (row["area_px"], row["centroid_row"]) == (0, None)


def test_every_plant_and_an_empty_pot_have_a_row():
    rows = plant_rows(Frame((40, 80), PLANTS, (PADDLE,))) + plant_rows(Frame((40, 80)))
    assert [[row[column] for column in PLANT_COLUMNS[:6]] for row in rows] == [
        [1, 1, 40, 9.5, 9.5, 0],
        [2, 0, 0, 30, 30, 1],
        [None, 0, 0, None, None, 0],
    ]
