from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame, Plant

SQUARE = np.array([[70.5, 90.5], [70.5, 110.5], [90.5, 110.5], [90.5, 90.5]])


def leaf(document, leaf_id):
    return next(leaf for leaf in document.frame.leaves if leaf.id == leaf_id)


def ids(document):
    return [leaf.id for leaf in document.frame.leaves]


def block(row, column, size=6):
    return Region((row, column), np.ones((size, size), bool))


def start_run(document, model, **hints):
    return Segmentation(document, np.zeros(document.frame.shape), model, **hints)


@pytest.mark.parametrize("step", [7, -7])
def test_a_vertex_drag_changes_only_the_part_that_moved(document, frame, step):
    before, outline = document.frame.labels(), leaf(document, 3).outline.astype(np.float32)
    outline[32, 1] += step
    document.edit_outlines({3: outline})
    changed = np.argwhere(document.frame.labels() != before)
    assert len(changed) and np.abs(changed[:, 0] - 72).max() <= 2 and changed[:, 1].min() > 65
    assert document.frame.labels()[72, 76 + step // 2] == (3 if step > 0 else 0)
    assert leaf(document, 3).manual
    unmoved = [0, 1, 3]
    assert (leaf(document, 3).landmarks[unmoved] == frame.leaves[2].landmarks[unmoved]).all()


def test_a_moved_leaf_leaves_no_crumbs(document):
    outline = leaf(document, 3).outline + np.array([3, 12])
    document.edit_outlines({3: outline})
    np.testing.assert_array_equal(leaf(document, 3).pixels.points, rasterise(outline).points)


def test_a_lower_leaf_grows_under_an_upper_one(document):
    upper = leaf(document, 2).pixels.area
    document.edit_outlines({1: leaf(document, 1).outline + np.array([0, 8])})
    assert leaf(document, 2).pixels.area == upper


def test_an_upper_leaf_covers_and_uncovers_a_lower_one(document):
    outline, area = leaf(document, 2).outline, leaf(document, 1).pixels.area
    document.edit_outlines({2: outline - (0, 8)})
    assert leaf(document, 1).pixels.area < area
    document.edit_outlines(deleted=[2])
    assert leaf(document, 1).pixels.area == rasterise(leaf(document, 1).outline).area


def test_painted_pixels_are_kept_exactly_and_the_outline_follows(document, model):
    expected, stroke = document.frame.labels(), block(64, 72, 16)
    expected[stroke.slices] = 3
    document.paint({3: stroke}, model)
    np.testing.assert_array_equal(document.frame.labels(), expected)
    assert (rasterise(leaf(document, 3).outline) & stroke).area > 0.6 * stroke.area


def test_ids_are_never_reused(document, model):
    document.edit_outlines(drawn=[SQUARE])
    assert leaf(document, 4).pixels.area == 400
    document.undo()
    document.edit_outlines(deleted=[3])
    assert document.paint({3: block(5, 100)}, model) == {3: 5}
    assert document.paint({65535: block(15, 100)}, model) == {65535: 6}
    assert ids(document) == [1, 2, 5, 6]


def test_a_self_crossing_polygon_keeps_both_lobes(document):
    document.edit_outlines(drawn=[SQUARE[[0, 1, 3, 2]]])
    assert document.frame.labels()[[72, 88], 100].tolist() == [4, 4]


@pytest.mark.parametrize("polygon", [SQUARE[:2], SQUARE + 500, SQUARE * np.nan])
def test_an_impossible_outline_changes_nothing(document, frame, polygon):
    with pytest.raises(LeafsegError, match="outline"):
        document.edit_outlines({1: polygon})
    assert document.frame is frame


def test_an_edit_that_cannot_be_saved_changes_nothing(document, frame):
    with document.project.store.transaction() as database:
        database.execute("PRAGMA query_only = 1")
    with pytest.raises(LeafsegError, match=r"plant\.leafseg"):
        document.edit_outlines(deleted=[1])
    with pytest.raises(LeafsegError):
        document.undo()
    assert document.frame is frame
    assert document.history.next_undo(document).name == "start"


def test_deleting_a_centre_never_loses_a_corrected_leaf(document):
    document.edit_outlines(drawn=[SQUARE])
    with pytest.raises(LeafsegError, match="corrected"):
        document.edit_centres(deleted=[1])
    document.edit_centres(added=[(80, 85)])
    document.edit_centres(deleted=[1])
    assert [(leaf.id, leaf.plant) for leaf in document.frame.leaves] == [(4, 2)]


def test_centres_steer_only_once_they_were_changed(document, model):
    assert start_run(document, model).hints.centres is None
    document.edit_centres(added=[(10, 100)])
    assert start_run(document, model).hints.centres.tolist() == [[52, 50], [10, 100]]


def test_a_run_keeps_the_edits_made_while_it_ran(document, frame, model):
    run = start_run(document, model)
    document.edit_outlines(deleted=[3], drawn=[SQUARE])
    document.paint({0: block(27, 30)}, model)
    edited = document.frame.labels()
    run.finish(frame)
    np.testing.assert_array_equal(document.frame.labels(), edited)


def test_a_run_is_dropped_if_the_centres_changed_while_it_ran(document, frame, model):
    run = start_run(document, model)
    document.edit_centres(deleted=[1])
    with pytest.raises(LeafsegError, match="centres changed"):
        run.finish(frame)
    assert not document.frame.plants


def test_a_rough_outline_brings_back_a_deleted_leaf(document, frame, model):
    document.edit_outlines(deleted=[3])
    start_run(document, model, outlines=[frame.leaves[2].outline]).finish(frame)
    assert ids(document) == [1, 2, 4]


def test_only_a_run_makes_an_image_count_as_an_empty_pot(session, picture, model):
    document = session.document(picture)
    document.edit_centres(added=[(50, 50)])
    state = lambda: document.project.store.entries()[0].state  # noqa: E731
    assert state() is not State.SEGMENTED
    start_run(document, model).finish(Frame(picture.shape, (Plant(1, (50, 50)),)))
    assert state() is State.SEGMENTED
    document.undo()
    assert state() is not State.SEGMENTED


def test_undo_leaves_the_other_images_of_a_project_alone(session, picture, document):
    other = session.document(replace(picture, content=picture.content + 1))
    other.edit_outlines(drawn=[SQUARE])
    document.undo()
    assert (ids(document), ids(other)) == ([], [1])
    with Project(picture.places[0], read_only=True) as saved:
        assert [len(saved.read_frame(entry.id).leaves) for entry in saved.entries()] == [0, 1]
