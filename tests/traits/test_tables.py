from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg.geometry import Region
from napari_leafseg.leaves import Excluded, Frame, Plant, Target
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.traits.columns import LEAF_COLUMNS, LEAF_TRAITS, PLANT_COLUMNS
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.tables import leaf_rows, plant_rows

SHAPE = 100, 300
PLANTS = Plant(1, (50, 30)), Plant(2, (50, 150), manual=True)
ON_TRAY = Placement(np.eye(3), np.diag([0.5, 0.5, 1]), Grid.over(SHAPE, 1, 3), {1: "A1", 2: "A2"})


@pytest.fixture
def frame(round_leaf):
    leaves = round_leaf(4, (80, 30), manual=True), round_leaf(3, (50, 50), confidence=0.2)
    return Frame(SHAPE, PLANTS, leaves)


def cells(rows, *columns):
    return [tuple(row.get(column) for column in columns) for row in rows]


def test_leaves_come_in_order_with_their_marks(frame):
    rows = leaf_rows(frame, Excluded(), ON_TRAY)
    assert cells(rows, "leaf", "pot", "status", "confidence", "corrected") == [
        (3, "A1", "doubtful", 0.2, 0),
        (4, "A1", "ok", None, 1),
    ]
    assert rows[0]["area_mm2"] == rows[0]["area_px"] / 4
    assert rows[0].keys() <= set(LEAF_COLUMNS)


def test_angles_are_as_in_the_first_frame_and_unknown_without_registration(frame):
    def angle(to_series):
        return leaf_rows(frame, Excluded(), Placement(to_series))[0].get("angle_deg")

    assert angle(np.eye(3)) == pytest.approx(90)
    assert angle(similarity(2, 180, (7, 7))) == pytest.approx(270)
    assert angle(None) is None


def test_an_excluded_leaf_has_no_measures_and_is_not_in_its_plant(frame):
    excluded = Excluded({(Target.LEAF, 3): "eaten"})
    gone, kept = leaf_rows(frame, excluded, ON_TRAY)
    assert (gone["status"], gone["excluded"]) == ("excluded", "eaten")
    assert not gone.keys() & LEAF_TRAITS.keys()
    plants = plant_rows(frame, excluded, ON_TRAY)
    assert cells(plants, "leaf_count", "area_px", "excluded_leaves")[0] == (1, kept["area_px"], 1)


def test_every_plant_and_every_empty_pot_has_a_row(frame):
    rows = plant_rows(frame, Excluded(), ON_TRAY)
    assert cells(rows, "plant", "pot", "leaf_count", "corrected") == [
        (1, "A1", 2, 1),
        (2, "A2", 0, 1),
        (None, "A3", 0, 0),
    ]
    assert cells(rows, "area_mm2", "compactness")[2] == (0, None)
    assert rows[0].keys() <= set(PLANT_COLUMNS)


def test_a_pot_out_of_view_is_not_called_empty(frame):
    wider = replace(ON_TRAY, grid=ON_TRAY.grid.extended(right=1))
    rows = plant_rows(frame, Excluded(), wider)
    assert cells(rows, "pot", "leaf_count")[2:] == [("A3", 0), ("A4", None)]


def test_a_pot_that_a_person_emptied_is_corrected(frame):
    erased = replace(frame, rejected=Region((40, 240), np.ones((5, 5), bool)))
    assert cells(plant_rows(erased, Excluded(), ON_TRAY), "pot", "corrected")[2] == ("A3", 1)


def test_an_image_with_no_plant_is_one_empty_pot():
    rows = plant_rows(Frame(SHAPE), Excluded(), Placement())
    assert cells(rows, "plant", "leaf_count", "area_px", "area_mm2") == [(None, 0, 0, None)]
