from dataclasses import replace

import numpy as np
import pytest
import tifffile

from napari_leafseg.editing.albums import ListedFile, ListedFrames, is_thermal, list_images
from napari_leafseg.editing.curves import Curves, Measurer, time_axis
from napari_leafseg.editing.footage import Clock, footage_at, footage_of_array
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Thermal, Unit

COUNT = 4


def ids(lapse):
    return [[leaf.id for leaf in lapse.document(at).frame.leaves] for at in range(len(lapse))]


def measured(measurer):
    curves = None
    while measurer.has_work():
        curves = measurer.measure()
    return curves


def test_looking_writes_nothing(lapse, folder, celsius):
    np.testing.assert_array_equal(lapse.read(2).celsius, celsius[2])
    assert ids(lapse) == [[]] * COUNT and len(list(folder.iterdir())) == COUNT


def test_edits_during_a_run_are_kept_and_undone_in_order(lapse, run):
    square = np.array([(5, 95), (5, 110), (20, 110), (20, 95)], float)

    def edit(done):
        if done == 1:
            lapse.document(0).edit_outlines(deleted=[2])
            lapse.document(3).edit_outlines(drawn=[square])
            assert lapse.document(0).next_undo is None

    run(lapse, edit)
    states = [
        [[1, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3, 4]],
        [[1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3, 4]],
        [[], [], [], [4]],
        [[], [], [], []],
    ]
    for state in states:
        assert ids(lapse) == state
        lapse.document(1).undo()
    for state in reversed(states):
        assert ids(lapse) == state
        lapse.document(2).redo()


def test_a_run_that_fails_keeps_its_frames_as_one_step(lapse, run):
    def fail(done):
        if done == 1:
            raise LeafsegError("The disk is full.")

    with pytest.raises(LeafsegError, match="disk"):
        run(lapse, fail)
    assert ids(lapse) == [[1, 2, 3], [1, 2, 3], [], []]
    lapse.document(0).undo()
    assert not lapse.has_results


def test_curves_follow_edits_for_every_measurer(lapse, run):
    run(lapse)
    first, second = Measurer(lapse), Measurer(lapse)
    curves = measured(first)
    np.testing.assert_allclose(curves.values["temp_mean_c"], 20.25 + curves.leaves + curves.frames)
    lapse.document(1).edit_outlines(deleted=[3])
    for curves in measured(first), measured(second):
        assert curves.frames[curves.leaves == 3].tolist() == [0, 2, 3]
    assert not first.has_work()


def test_lines_break_where_a_leaf_is_missing():
    places = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [1, 3, 0, 0], [2, 0, 0, 0]], float)
    curves, x = Curves(places, {"v": np.array([1.0, 3, 5, 7])}), np.array([0.0, 10, 20, 30])
    points = curves.lines("v", x, np.ones(4, bool))
    np.testing.assert_array_equal(points[:, 1], [1, 3, np.nan, 5, np.nan, 7])
    np.testing.assert_array_equal(curves.heights_at("v", x, 2.5), [[1, 2], [1.5, 7]])


def test_settings_are_saved_and_leave_the_leaves(lapse, run, folder, session):
    run(lapse)
    with pytest.raises(LeafsegError, match="impossible"):
        lapse.configure(Thermal(Unit.KELVIN), Clock(), lapse.measuring)
    clock = Clock("2024-05-01 08:00", "2h")
    lapse.configure(Thermal(Unit.FAHRENHEIT), clock, replace(lapse.measuring, edge=3))
    session.close()

    again = TimeLapse(footage_at(folder), session)
    again.attach()
    assert ids(again) == [[1, 2, 3]] * COUNT
    assert (again.sequence.unit, again.footage.clock) == (Unit.FAHRENHEIT, clock)
    assert again.measuring.edge == 3
    title, x = time_axis(again)
    assert (title, x.tolist()) == ("Hours since 2024-05-01 08:00", [0, 2, 4, 6])


def test_a_frame_that_is_added_later_joins_the_time_lapse(lapse, run, folder, celsius, session):
    run(lapse)
    tifffile.imwrite(folder / "10.tif", celsius[0] + 9)
    (listed,) = list_images(folder)
    longer = TimeLapse(listed.open(), session)
    longer.attach()
    assert ids(longer) == [[1, 2, 3]] * COUNT + [[]]


def test_an_array_is_found_again_by_its_pixels(celsius, session, run):
    run(TimeLapse(footage_of_array(celsius, "one name"), session))
    session.close()
    again = TimeLapse(footage_of_array(celsius.copy(), "another"), session)
    again.attach()
    assert ids(again) == [[1, 2, 3]] * COUNT


def test_only_thermal_folders_are_time_lapses_unasked(folder, celsius):
    def kinds(*time_lapse):
        return [type(item) for item in list_images(folder, *time_lapse)]

    assert kinds() == [ListedFrames] and kinds(False) == [ListedFile] * COUNT
    tifffile.imwrite(folder / "0.tif", celsius[0].astype(np.uint8))
    assert kinds() == [ListedFile] * COUNT and kinds(True) == [ListedFrames]
    (folder / "points.csv").write_text("index,axis-0,axis-1\n0,20.5,21.5\n1,22.5,23.5\n")
    assert not is_thermal(folder / "points.csv")
