"""Pot names and millimetres, in views whose map from the tray is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project, rasterise, translation
from napari_leafseg.leaves import Frame, Plant
from napari_leafseg.simulate.poses import handheld
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.pots import Grid, parse_grid_size
from napari_leafseg.traits.scale import (
    Line,
    Pitch,
    PixelSize,
    millimetre_map,
    parse_line,
    parse_pitch,
)

TRAY = Grid.over((400, 500), 4, 5)  # 100 pixels from pot to pot
views = st.integers(0, 2**32 - 1).map(
    lambda seed: (
        handheld(np.random.default_rng(seed), (520, 650), 0.15, 10) @ translation((-200, -250))
    )
)


def test_rows_have_letters_and_columns_numbers():
    points = [(50, 50), (150, 250), (399, 499), (-1, 50), (50, 500)]
    assert TRAY.names_at(np.array(points)) == ["A1", "B3", "D5", None, None]
    assert Grid.over((9, 9), 28, 1).names[-3:] == ["Z1", "AA1", "AB1"]


@given(views)
def test_names_follow_the_tray_into_any_view(view):
    points = TRAY.centres + np.array([45, -45])
    assert TRAY.carried(view).names_at(project(view, points)) == TRAY.names


def test_turning_moves_a1_to_the_next_corner_and_no_pot():
    turned = TRAY.turned()
    assert (turned.rows, turned.columns) == (5, 4)
    assert turned.names_at(np.array([(50, 450), (150, 450)])) == ["A1", "A2"]
    assert turned.turned().turned().turned() == TRAY


@given(views)
def test_an_added_row_lies_where_perspective_puts_it(view):
    smaller = TRAY.extended(top=-1, right=-2).carried(view)
    restored = smaller.extended(top=1, right=2)
    np.testing.assert_allclose(restored.centres, project(view, TRAY.centres), atol=1e-6)


@given(views, st.sampled_from(["pitch", "line"]))
def test_a_tilted_square_has_its_true_area_in_any_corner(view, kind):
    ends = project(view, np.array([(20, 30), (320, 430)]))
    scale = Pitch(50) if kind == "pitch" else Line(*ends, 250)
    placement = Placement(to_mm=millimetre_map(scale, TRAY.carried(view)))
    for cell in TRAY.cells[[0, -1]]:
        assert placement.area_mm2(rasterise(project(view, cell))) == pytest.approx(2500, rel=0.02)


@pytest.mark.parametrize("pitch", [Pitch(50), Pitch(50, 75)])
def test_oblong_pots_keep_their_proportions(pitch):
    to_mm = millimetre_map(pitch, Grid.over((300, 300), 2, 3))
    (way,) = np.diff(project(to_mm, np.array([(0, 0), (100, 100)])), axis=0)
    np.testing.assert_allclose(way, (50, 50))


@pytest.mark.parametrize("scale", [PixelSize(0.25), Line((0, 0), (30, 40), 12.5)])
@pytest.mark.parametrize("grid", [None, TRAY])
def test_a_line_or_a_pixel_size_needs_no_grid(scale, grid):
    assert Placement(to_mm=millimetre_map(scale, grid)).mm_per_px((7, 9)) == pytest.approx(0.25)


def test_a_pitch_gives_no_millimetres_without_an_exact_grid():
    rough = replace(TRAY, rough=True).carried(translation((3, 4))).extended(top=1)
    assert millimetre_map(Pitch(50), None) is None
    assert millimetre_map(Pitch(50), rough) is None
    assert millimetre_map(Pitch(50), replace(rough, confirmed=True)) is not None


def test_a_pot_out_of_view_is_not_called_empty():
    placement = Placement(grid=Grid.over((100, 300), 1, 3), pots={1: "A1"})
    frame = Frame((100, 220), (Plant(1, (50, 50)),))
    assert (placement.empty_pots(frame), placement.unseen_pots(frame)) == (["A2"], ["A3"])


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_grid_size, text) for text in ("4", "0x5", "4x99", "four by five")),
        *((parse_pitch, text) for text in ("", "0", "-5", "nan", "inf", "5 cm", "50x0")),
        *((parse_line, text) for text in ("1,2,3", "0,0,0,1,10", "0,0,0,90,0", "0,0,nan,9,1")),
    ],
)
def test_nonsense_is_refused(parse, text):
    with pytest.raises(LeafsegError):
        parse(text)


def test_crossed_corners_are_refused():
    with pytest.raises(LeafsegError, match="crossed"):
        Grid(2, 2, ((0, 0), (9, 9), (0, 9), (9, 0)))
