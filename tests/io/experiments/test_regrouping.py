"""What a project keeps when its images are grouped anew."""

from contextlib import ExitStack

import numpy as np
import pytest

from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.experiments.sheet_join import join_project
from napari_leafseg.io.experiments.sheets import read_sheet, save_sheet
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.intake import add_image, add_sequences
from napari_leafseg.io.store.layouts import Layout, read_layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.takeover import take_over
from napari_leafseg.leaves import Frame, Plant, Tracked
from napari_leafseg.merging import TrackMerger
from napari_leafseg.traits.pots import Grid

PATTERN = "tray{tray}/IMG_{count}.jpg"
SHAPE = 40, 60


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path / "p.leafseg", create=True) as opened:
        yield opened


@pytest.fixture
def frame_with(round_leaf):
    def make(leaf_id, radius=8, **fields):
        leaf = round_leaf(leaf_id, np.array([20, 30]), radius, **fields)
        return Frame(SHAPE, (Plant(1, (20.0, 20.0)),), (leaf,))

    return make


def enter(project, plan):
    with ExitStack() as stack:
        sequences = [stack.enter_context(series.open()) for series in plan.series]
        return add_sequences(project, sequences, [x.shot.path for x in plan.left_out])


def frames_of(project, series):
    return {entry.name: entry.id for entry in project.series_entries(series)}


def tracked(project, entry, found):
    merger = TrackMerger(None, None)
    merged = merger.merge(project.read_frame(entry.id), found, project.next_ids(entry.id), [])
    project.write_tracked(entry.id, Tracked(merged, np.eye(3)))
    (automatic,) = merged.leaves
    take_over(project, project.entry(entry.id), found, merger)
    return automatic.id


def test_new_days_and_a_new_name_keep_series_and_frames(folder, shoot, project):
    shoot(PATTERN, exif=True, days=(2, 3))
    ids = enter(project, plan_series([folder]))
    before = frames_of(project, ids[0])
    trays = shoot(PATTERN, exif=True)
    assert enter(project, plan_series([folder]).rename("tray1", "dry")) == ids
    assert [[*frames_of(project, series)] for series in ids] == trays
    assert before.items() < frames_of(project, ids[0]).items()
    assert project.series(ids[0]).name == "dry"


def test_a_correction_follows_its_image_to_another_series(folder, shoot, project, frame_with):
    trays = shoot(PATTERN, exif=True, skip=[(2, 2)])
    plan, moved = plan_series([folder]), trays[0][1]
    one, two, _ = enter(project, plan)
    hers = frame_with(7, 9, manual=True)
    project.write_frame(frames_of(project, one)[moved], hers)
    enter(project, plan.move([moved], "tray2").drop([trays[0][0]]))
    assert [*frames_of(project, one)] == trays[0][2:]
    assert trays[0][0] not in [entry.name for entry in project.entries()]
    entry = project.series_entries(two)[1]
    leaf_id = tracked(project, entry, frame_with(1))
    (leaf,) = project.read_frame(entry.id).leaves
    assert (leaf.id, leaf.manual, leaf.pixels.area) == (leaf_id, True, hers.leaves[0].pixels.area)
    assert [x.id for x in project.entries() if x.name == moved] == [entry.id]


def test_a_correction_waits_while_its_image_is_left_out(folder, shoot, project, frame_with):
    name = shoot(PATTERN, exif=True)[0][1]
    plan = plan_series([folder])
    one, *_ = enter(project, plan)
    project.write_frame(frame := frames_of(project, one)[name], frame_with(7, manual=True))
    enter(project, plan.drop([name]))
    assert project.entry(frame).state is State.STALE
    enter(project, plan)
    assert frames_of(project, one)[name] == frame
    assert project.read_frame(frame).leaves[0].manual


def test_a_still_hands_its_grid_to_the_series_that_the_sheet_joins(
    folder, shoot, project, frame_with, tmp_path
):
    name = shoot(PATTERN, exif=True)[0][0]
    still = add_image(project, folder / name, SHAPE, name)
    project.write_frame(still.id, frame_with(4, manual=True))
    grid = Grid.at(np.array(Grid.over(SHAPE, 1, 2).corners), 1, 2, confirmed=True)
    write_layout(project, still.series_id, Layout().with_grid(grid, still))
    one, *_ = enter(project, plan_series([folder]))
    tracked(project, project.series_entries(one)[0], frame_with(1))
    assert read_layout(project, one).grid == grid
    assert all(entry.in_sequence for entry in project.entries())
    (tmp_path / "s.csv").write_text("tray,pot,genotype\n1,A2,cry1")
    save_sheet(project, read_sheet(tmp_path / "s.csv"))
    assert join_project(project).of("tray1", "A2") == {"genotype": "cry1"}
