"""Correcting a time-lapse: playback, the timeline, the strip of crops, ids and re-tracking."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.runs import frame_to_start
from napari_leafseg.editing.timeline import Cell
from napari_leafseg.geometry import regions_of, resample, trace
from napari_leafseg.gui.crop_strip import GAP, SIDE
from napari_leafseg.gui.drawing import anchor_of
from napari_leafseg.gui.over_time import TITLE
from napari_leafseg.io.samples import sample_sequence, sample_sequence_labels
from napari_leafseg.io.store.entries import Run

KEY, LEFT = Qt.Key, Qt.MouseButton.LeftButton
CELSIUS = tifffile.imread(sample_sequence())[:5]
TRUTH = tifffile.imread(sample_sequence_labels())[:5]
FIRST, SECOND = (np.argsort(-np.bincount(TRUTH[0].ravel())[1:])[:2] + 1).tolist()


@pytest.fixture(scope="module")
def frames(shared_user):
    """The largest leaf is missing in frame 2, and the next is in doubt from 1 to 3."""
    frames = []
    for position, labels in enumerate(TRUTH):
        frame = frame_to_start(labels, labels.shape, shared_user.workspace.model())
        doubts = {SECOND: 0.1 * position} if 1 <= position <= 3 else {}
        leaves = [
            replace(leaf, manual=False, confidence=doubts.get(leaf.id, 1.0))
            for leaf in frame.leaves
            if (leaf.id, position) != (FIRST, 2)
        ]
        frames.append(replace(frame, leaves=tuple(leaves)))
    return frames


@pytest.fixture(scope="module")
def film(shared_user, tmp_path_factory):
    stack = tmp_path_factory.mktemp("film") / "day.tif"
    tifffile.imwrite(stack, CELSIUS)
    shared_user.workspace.album.open(stack)
    shared_user.rest()
    return shared_user.workspace.film


@pytest.fixture
def user(shared_user, film, frames, qtbot):
    for position, frame in enumerate(frames):
        film.lapse.document(position).commit("start", Snapshot(frame, Run("", {})))
    film.go_to(0)
    shared_user.tool("Select")
    shared_user.result.select(0)
    shared_user.rest()
    QTest.qWait(100)
    shared_user.viewer.reset_view()
    return shared_user


def has_its_id(film, leaf_id, true_id):
    """Return for each frame whether the leaf lies mostly on that true leaf."""
    labels = [film.lapse.document(at).frame.labels() for at in range(len(TRUTH))]
    return [np.mean(x[t == true_id] == leaf_id) > 0.7 for x, t in zip(labels, TRUTH, strict=True)]


def test_playback_shows_every_frame_and_stops_at_the_end(user, film):
    dock, seen = user.viewer.window.dock_widgets[TITLE], set()
    user.key(KEY.Key_Q)
    assert dock.play_button.text() == "Pause"
    user.wait(lambda: seen.add(user.result.document.position) or not film.player.isActive())
    assert seen == set(range(5)) and dock.play_button.text() == "Play"
    user.check_layers()
    user.click(dock.play_button)
    user.drag(anchor_of(user.largest_leaf))
    assert not film.player.isActive() and film.position < 4
    assert (
        user.workspace.window.height() <= 768
        and not user.steps.scroller.verticalScrollBar().maximum()
    )


def test_the_timeline_and_the_strip_go_where_she_clicks(user, film):
    dock = user.viewer.window.dock_widgets[TITLE]
    user.click_tab(dock.tabs, 1)
    view, timeline = dock.timeline, dock.timeline.timeline
    first, second = map(timeline.leaves.tolist().index, (FIRST, SECOND))
    assert timeline.cells[first, 2] == Cell.GAP
    picture = view.viewport().grab().toImage()
    cells = (first, 1), (first, 2), (second, 2)
    assert len({picture.pixel(view.place_of(*cell)) for cell in cells}) == 3
    QTest.mouseClick(view.viewport(), LEFT, pos=view.place_of(first, 3))
    assert (film.position, user.result.selected) == (3, FIRST)

    user.wait(lambda: [crop.position for crop in dock.strip.crops] == [0, 1, 3, 4])
    QTest.mouseClick(dock.strip, LEFT, pos=QPoint(SIDE + GAP + 9, 9))
    assert (film.position, user.result.selected) == (1, FIRST)


def test_a_run_of_doubtful_frames_is_one_entry_and_one_key_accepts_it(user, film):
    rows = [row for row in user.steps.correct.doubts.cells.rows if row[0] == f"Leaf {SECOND}"]
    assert [row[1] for row in rows] == ["frame 1–3"]
    user.key(KEY.Key_N)
    assert (film.position, user.result.selected) == (1, SECOND)
    user.key(KEY.Key_Y)
    leaves = (x for at in range(5) for x in film.lapse.document(at).frame.leaves if x.id == SECOND)
    assert [leaf.accepted for leaf in leaves] == [False, True, True, True, False]


def test_ids_swap_from_here_on_or_in_this_frame(user, film):
    film.go_to(3)
    ends = [anchor_of(user.leaf(leaf_id)) for leaf_id in (FIRST, SECOND)]
    user.key(KEY.Key_I)
    user.drag(*ends)
    assert has_its_id(film, FIRST, SECOND) == [False, False, False, True, True]
    user.undo()
    QTest.mouseClick(user.steps.correct.onwards, LEFT, pos=QPoint(8, 8))
    user.drag(*ends)
    assert has_its_id(film, FIRST, SECOND) == [False, False, False, True, False]


def test_exclude_from_a_frame_on(user, film):
    film.go_to(3)
    user.drag(anchor_of(user.leaf(FIRST)))
    user.tool("Exclude")
    QTest.mouseClick(user.dialog.onwards, LEFT, pos=QPoint(8, 8))
    QTest.keyClicks(user.dialog.reason, "dead")
    user.click(user.dialog.exclude_button)
    user.key(KEY.Key_Right)
    assert user.result.marks == {FIRST: "×"}
    film.go_to(1)
    assert FIRST not in user.result.marks


def test_re_track_carries_a_correction_both_ways(user, film):
    film.go_to(2)
    user.tool("Draw round")
    user.drag(*resample(trace(regions_of(TRUTH[2])[FIRST]), 24))
    new, job = user.result.selected, user.steps.correct.retrack
    user.key(KEY.Key_R, Qt.KeyboardModifier.ShiftModifier)
    assert job.running
    user.wait(lambda: not job.running)
    assert job.message.text().startswith("Tracked")
    assert has_its_id(film, new, FIRST) == [True] * 5
    user.undo()
    assert has_its_id(film, new, FIRST) == [False, False, True, False, False]
