from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe
from skimage.measure import perimeter_crofton

from napari_leafseg.geometry import Region, project, rasterise, trace
from napari_leafseg.leaves import Leaf
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.traits.shapes import bearing, leaf_shape, rosette_shape, turn

SHAPE, CENTRE = (400, 400), (200.3, 199.6)
# It points right: a petiole of 4 x 40, and a blade of 20 x 60.
HALF = np.array([(-2, 0), (-2, 40), (-10, 40), (-10, 100)])
PADDLE = np.vstack([(0, 0), HALF, (0, 100), HALF[::-1] * (-1, 1)])
TRUE = {"length": 100, "blade_length": 60, "blade_width": 20, "petiole_length": 40}


def paddle(matrix):
    outline = project(matrix, PADDLE)
    return Leaf(1, 1, outline, outline[[0, 2, 5, 8]], rasterise(outline, SHAPE))


def ellipse(long, short, degrees=0):
    angles = np.linspace(np.pi, 3 * np.pi, 200, endpoint=False)
    points = np.column_stack([short * np.sin(angles), long * np.cos(angles)])
    outline = project(similarity(1, degrees, CENTRE), points)
    return Leaf(1, 1, outline, outline[[0, 0, 100, 199]], rasterise(outline, SHAPE))


def block(top, left, height, width):
    return replace(ellipse(1, 1), pixels=Region((top, left), np.ones((height, width), bool)))


@given(st.floats(0, 360))
def test_a_leaf_measures_the_same_in_any_direction(degrees):
    row = leaf_shape(paddle(similarity(1, degrees, CENTRE)), SHAPE)
    assert {name: row[f"{name}_px"] for name in TRUE} == pytest.approx(TRUE, abs=0.01)
    assert row["area_px"] == row["whole_area_px"] == pytest.approx(1360, rel=0.03)
    assert row["blade_area_px"] == pytest.approx(1200, rel=0.03)
    assert row["perimeter_px"] == pytest.approx(240)
    assert (row["hidden_fraction"], row["cut_by_edge"]) == (0, 0)
    assert not [name for name in row if "_mm" in name]


@given(st.floats(0, 360), st.floats(2, 3), st.floats(-8e-4, 8e-4), st.floats(-8e-4, 8e-4))
def test_millimetres_undo_zoom_and_tilt(degrees, zoom, down, across):
    tilt = np.array([[1, 0, 0], [0, 1, 0], [down, across, 1]])
    camera = similarity(zoom / 2, degrees, CENTRE) @ tilt @ np.diag([2, 2, 1])
    leaf = paddle(camera @ np.diag([0.5, 0.5, 1]))  # at half its size, in millimetres
    row = leaf_shape(leaf, SHAPE, np.linalg.inv(camera))
    assert {name: 2 * row[f"{name}_mm"] for name in TRUE} == pytest.approx(TRUE, abs=0.5)
    assert row["perimeter_mm"] == pytest.approx(120)
    assert (row["area_mm2"], row["blade_area_mm2"]) == pytest.approx((340, 300), rel=0.04)
    plant = rosette_shape([leaf], SHAPE, np.linalg.inv(camera))
    assert plant["area_mm2"] == row["area_mm2"]
    assert plant["diameter_mm"] == pytest.approx(np.hypot(50, 6), abs=0.6)
    assert plant["hull_area_mm2"] == pytest.approx(300 + 20 * 6, rel=0.05)


@pytest.mark.parametrize("degrees", [0, 22, 45])
@pytest.mark.parametrize("size", [12, 60])
def test_an_outline_that_follows_the_pixels_has_no_longer_perimeter(size, degrees):
    pixels = ellipse(size, size / 2, degrees).pixels
    outline = trace(pixels)
    row = leaf_shape(Leaf(1, 1, outline, find_landmarks(outline, (0, 0)), pixels), SHAPE)
    assert row["perimeter_px"] == pytest.approx(4 * size * ellipe(0.75), rel=0.025)


def test_hidden_parts_count_only_for_the_whole_leaf():
    leaf = paddle(similarity(1, 0, (49.5, 9.5)))
    row = leaf_shape(replace(leaf, pixels=rasterise(leaf.outline, (400, 80))), SHAPE)
    assert (row["area_px"], row["whole_area_px"], row["blade_area_px"]) == (760, 1360, 1200)
    assert row["hidden_fraction"] == pytest.approx(600 / 1360)
    assert (row["length_px"], row["centroid_row"]) == (100, 49.5)

    row = leaf_shape(replace(leaf, pixels=Region.empty()), SHAPE, np.eye(3))
    assert (row["area_px"], row["area_mm2"], row["hidden_fraction"]) == (0, 0, 1)
    assert "centroid_row" not in row


def test_whole_area_includes_visible_pixels_outside_the_outline():
    row = leaf_shape(block(150, 150, 100, 100), SHAPE)
    assert row["whole_area_px"] == row["area_px"] == 10_000


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize(("start", "cut"), [(99, 0), (100, 1), (150, 1)])
def test_a_leaf_is_cut_where_it_reaches_any_edge(degrees, start, cut):
    leaf = paddle(similarity(1, degrees, (199.5, 199.5)) @ similarity(1, 0, (0, start)))
    assert leaf_shape(leaf, SHAPE)["cut_by_edge"] == cut
    assert rosette_shape([leaf], SHAPE)["cut_by_edge"] == cut


def test_a_disc_is_as_compact_and_stocky_as_can_be():
    row = rosette_shape([ellipse(80, 80)], SHAPE, np.diag([0.5, 0.5, 1]))
    true = {"area_px": 6400 * np.pi, "diameter_px": 160, "perimeter_px": 160 * np.pi}
    true |= {"area_mm2": 1600 * np.pi, "diameter_mm": 80, "perimeter_mm": 80 * np.pi}
    true |= {"hull_area_px": 6400 * np.pi, "hull_area_mm2": 1600 * np.pi}
    true |= {"compactness": 1, "stockiness": 1, "leaf_count": 1, "cut_by_edge": 0}
    assert row == pytest.approx(true, rel=0.015)


@given(st.floats(0, 180))
def test_the_stockiness_of_an_ellipse(degrees):
    row = rosette_shape([leaf := ellipse(120, 60, degrees)], SHAPE)
    assert row["stockiness"] == pytest.approx(0.5 * (np.pi / 2 / ellipe(0.75)) ** 2, rel=0.02)
    assert row["perimeter_px"] == pytest.approx(perimeter_crofton(np.pad(leaf.pixels.mask, 2)))


def test_a_cross_fills_five_sevenths_of_its_hull():
    leaves = [block(100, 160, 180, 60), block(160, 100, 60, 60), block(160, 220, 60, 60)]
    row = rosette_shape(leaves, SHAPE)
    assert (row["leaf_count"], row["area_px"]) == (3, 5 * 3600)
    assert (row["compactness"], row["hull_area_px"]) == pytest.approx((5 / 7, 7 * 3600), rel=0.005)
    assert row["diameter_px"] == pytest.approx(np.hypot(180, 60), abs=0.5)


@pytest.mark.parametrize("size", [(1, 1), (1, 30)])
def test_a_speck_or_a_line_has_shares_of_at_most_one(size):
    row = rosette_shape([block(5, 5, *size)], SHAPE)
    assert row["diameter_px"] == pytest.approx(size[1])
    assert 0 < row["stockiness"] <= row["compactness"] == 1


@pytest.mark.parametrize(("way", "degrees"), [((-1, 0), 0), ((0, 1), 90), ((1, -1), 225)])
def test_bearings_run_clockwise_from_up(way, degrees):
    landmarks = np.outer([0, 4, 10, 4], way) + CENTRE
    assert bearing(landmarks, np.array(CENTRE)) == pytest.approx(degrees)


def test_a_turn_takes_the_shorter_way():
    assert (turn(350, 10), turn(10, 350), turn(0, 170)) == (20, -20, 170)
