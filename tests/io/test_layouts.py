"""Pots and millimetres through a series, with true leaves and true registration."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.editing.document import OpenProject
from napari_leafseg.editing.review import Reason, review_queue
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project as mapped
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.layouts import (
    NOT_REGISTERED,
    Layout,
    Placements,
    read_layout,
    write_layout,
)
from napari_leafseg.io.store.pot_finding import set_layouts
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.choices import By, Choices
from napari_leafseg.leaves import Frame, Plant, Tracked
from napari_leafseg.simulate import simulate_trial
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import Line, Pitch, PixelSize

POT = 80
TURNED = 2
(TRAY,) = simulate_trial(3, trays=1, pots=(2, 3), days=4, pot_pixels=POT).trays
(WIDE,) = simulate_trial(3, trays=1, pots=(2, 4), days=4, pot_pixels=POT).trays
GRID = Grid.at(TRAY.corners, *TRAY.pots)
POTS = dict(enumerate(TRAY.plants, 1))


@cache
def photo_of(tray, day):
    return tray.photo(day)


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path / "project.leafseg", create=True) as project:
        yield project


@pytest.fixture
def add(project, tmp_path, round_leaf):
    """Add a series of these days' photos, and return its id."""

    def add(days=range(4), *, tray=TRAY, name="tray", adrift=()):
        (folder := tmp_path / name).mkdir()
        photos = [photo_of(tray, day) for day in days]
        for index, photo in enumerate(photos):
            Image.fromarray(photo.image).save(folder / f"{name}_{index}.png", compress_level=1)
        with plan_series([folder], Choices(by=By.ONE)).series[0].open(None) as sequence:
            key = add_sequence(project, sequence)
        for entry, photo in zip(project.series_entries(key), photos, strict=True):
            plants = tuple(Plant(i, tuple(centre)) for i, centre in photo.centres.items())
            leaves = tuple(round_leaf(p.id, p.centre, 0.3 * POT, p.id) for p in plants)
            step = photo.transform @ np.linalg.inv(photos[0].transform)
            result = Tracked(
                Frame(photo.labels.shape, plants, leaves),
                None if entry.position in adrift else step,
            )
            project.write_tracked(entry.id, result, Run("", {}))
        return key

    return add


def placed(project, key):
    placements = Placements(project, key)
    return [placements.of(entry) for entry in project.series_entries(key)]


def diagonal_mm(placement, day):
    ends = mapped(TRAY.view(day), np.array([(0, 0), (1.5 * POT, 2 * POT)]))
    return np.hypot(*np.diff(placement.mm(ends), axis=0)[0])


@pytest.mark.parametrize("kind", ["pitch", "line"])
def test_names_and_millimetres_follow_zoom_tilt_and_a_half_turn(project, add, kind):
    key, ends = add(), mapped(TRAY.view(0), np.array([(0, 0), (0, 3 * POT)]))
    assert not set_layouts(project, scale=Pitch(60) if kind == "pitch" else Line(*ends, 180))
    (empty,) = set(GRID.names) - set(TRAY.plants)
    for entry, placement in zip(project.series_entries(key), placed(project, key), strict=True):
        assert placement.pots == POTS
        assert placement.empty_pots(project.read_frame(entry.id)) == [empty]
        assert diagonal_mm(placement, entry.position) == pytest.approx(150, rel=0.015)


@pytest.mark.parametrize("days", [(0, TURNED), (1, TURNED), (3, TURNED)])
def test_a1_is_at_the_top_left_of_the_first_frame_whichever_shows_the_tray_best(project, add, days):
    key = add(days)
    set_layouts(project)
    assert placed(project, key)[0].pots == POTS


def test_a_tray_that_is_turned_in_its_first_frame_alone_gets_no_names(project, add):
    key = add((TURNED, 0, 1))
    (warning,) = set_layouts(project)
    assert "A1 is in doubt" in warning and not placed(project, key)[0].pots
    assert not set_layouts(project, pots="2x3")
    assert placed(project, key)[0].pots


def test_a_first_frame_that_matches_no_other_gets_no_names(project, add):
    key = add((0, 1, 3), adrift=[1, 2])
    (warning,) = set_layouts(project)
    assert "tray_0.png matches no later frame" in warning and not placed(project, key)[0].pots


def test_a_frame_that_is_not_registered_gets_neither_and_is_queued(project, add):
    key = add(adrift=[1])
    set_layouts(project, scale=Pitch(60))
    first, adrift, *_ = placed(project, key)
    assert first.pots == POTS and first.to_mm is not None
    assert (adrift.pots, adrift.to_mm, adrift.note) == ({}, None, NOT_REGISTERED)
    doubt = review_queue(OpenProject(project))[0]
    assert (doubt.entry.position, doubt.reasons) == (1, (Reason.NOT_REGISTERED,))
    with pytest.raises(LeafsegError, match="not registered"):
        Layout().with_scale(PixelSize(1), doubt.entry)


def test_a_grid_that_she_set_on_a_later_frame_outlasts_the_next_run(project, add):
    key = add()
    top_row = replace(GRID.extended(bottom=-1), confirmed=True).carried(TRAY.view(TURNED))
    layout = Layout().with_grid(top_row, project.series_entries(key)[TURNED])
    write_layout(project, key, layout)
    for pots in None, "1x3":
        set_layouts(project, pots=pots)
        assert read_layout(project, key) == layout
    assert placed(project, key)[0].pots == {i: x for i, x in POTS.items() if x.startswith("A")}
    assert any("outside the grid" in doubt for doubt in Placements(project, key).doubts())


def test_a_scale_whose_image_has_changed_gives_no_millimetres(project, add):
    key = add((0, 1))
    set_layouts(project, pots="none", scale=PixelSize(0.5))
    project.mark_stale(project.series_entries(key)[0].id)
    later = placed(project, key)[1]
    assert later.to_mm is None and "Set it again" in later.note


def test_none_is_remembered_and_a_wrong_size_is_reported(project, add):
    key = add((0,))
    set_layouts(project, pots="none")
    set_layouts(project)
    assert read_layout(project, key).grid is None
    (warning,) = set_layouts(project, pots="4x5")
    assert "No pot grid of 4 rows" in warning and read_layout(project, key).grid is None


def test_a_tray_of_another_size_than_most_gets_no_names(project, add):
    keys = add((0,), name="a"), add((1,), name="b"), add((0,), tray=WIDE, name="c")
    (warning,) = set_layouts(project)
    assert "2 x 4 pots" in warning
    assert [bool(placed(project, key)[0].pots) for key in keys] == [True, True, False]
