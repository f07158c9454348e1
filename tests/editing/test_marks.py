"""What a person said of leaves: how it outlasts runs, and how it shows in the tables."""

from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg import series
from napari_leafseg.editing.arranging import bring_to_top
from napari_leafseg.editing.following import Retracking
from napari_leafseg.editing.footage import footage_at
from napari_leafseg.editing.marks import accept, exclude, include, renumber, set_checked
from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.output.rows import SeriesRows
from napari_leafseg.leaves import Frame, Target, Tracked

LEFT, RIGHT, APART = (30, 35), (30, 65), (72, 60)


def ids_at(lapse, point):
    return [int(lapse.document(at).frame.labels()[point]) for at in range(len(lapse))]


def rows(lapse):
    return list(SeriesRows(lapse.project.store, lapse.series_id))


def reasons(lapse, leaf):
    return [next(x["excluded"] for x in f.leaves if x["leaf"] == leaf) for f in rows(lapse)]


@pytest.fixture
def smaller(frame, round_leaf):
    """What a second run finds: the same leaves, a little smaller and in another order."""
    leaves = [round_leaf(i, at, 13, depth=9.0 * i) for i, at in enumerate([APART, RIGHT, LEFT], 1)]
    return replace(frame, leaves=tuple(leaves))


@pytest.fixture
def start_job(document, model):
    return lambda: Segmentation(document, np.zeros(document.frame.shape), model)


def test_a_job_that_was_running_keeps_what_she_did_meanwhile(document, start_job, smaller):
    job = start_job()
    accept(document, [1])
    renumber(document, 2, 7)
    document.edit_outlines(deleted=[3])
    before = document.frame
    job.finish(smaller)
    assert document.frame.leaves == before.leaves


def test_a_checked_image_refuses_jobs_old_and_new(document, start_job, smaller):
    job = start_job()
    set_checked(document)
    for attempt in start_job, lambda: job.finish(smaller):
        with pytest.raises(LeafsegError, match="checked"):
            attempt()
    set_checked(document, False)
    job.finish(smaller)
    assert document.frame.leaves[0].pixels.area == smaller.leaves[2].pixels.area


def test_the_leaf_she_put_on_top_stays_there(document, start_job, smaller):
    document.apply("top", lambda frame, ids: bring_to_top(frame, 1))
    start_job().finish(smaller)
    assert max(document.frame.leaves, key=lambda leaf: leaf.depth).id == 1


def test_a_deleted_plant_returns_only_with_a_new_centre(document, start_job, frame):
    document.edit_centres(deleted=[1])
    start_job().finish(frame)
    assert not (document.frame.plants or document.frame.leaves)
    document.edit_centres(added=[(50, 50)])
    start_job().finish(frame)
    assert len(document.frame.leaves) == 3


@pytest.mark.parametrize(("onwards", "left"), [(False, [1, 2, 1, 1]), (True, [1, 2, 2, 2])])
def test_swapped_ids_outlast_tracking_which_still_renews_the_pixels(
    lapse, run, smaller, onwards, left
):
    run(lapse)
    renumber(lapse.document(1), 1, 2, onwards=onwards)
    run(lapse, found=smaller)
    assert ids_at(lapse, LEFT) == left and ids_at(lapse, RIGHT) == [3 - id_ for id_ in left]
    leaf = lapse.document(1).frame.leaves[1]
    assert leaf.renumbered and leaf.pixels.area == smaller.leaves[2].pixels.area
    for _ in range(2):
        lapse.document(0).undo()
    assert ids_at(lapse, LEFT) == [1] * 4


def test_a_renumbered_leaf_stays_when_tracking_misses_it(lapse, run, frame):
    run(lapse)
    assert renumber(lapse.document(2), 3, onwards=True) == 4
    run(lapse, found=replace(frame, leaves=frame.leaves[:2]))
    assert ids_at(lapse, APART) == [0, 0, 4, 4]
    assert lapse.document(0).next_ids().leaf == 5


def test_tracking_that_is_under_way_keeps_marks_ahead_of_it(lapse, run, frame, smaller):
    def meanwhile(done):
        if done == 0:
            set_checked(lapse.document(1))
            accept(lapse.document(2), [1])
            lapse.document(3).edit_centres(deleted=[1])
            with pytest.raises(LeafsegError, match="wait"):
                renumber(lapse.document(0), 1, 2, onwards=True)

    run(lapse)
    run(lapse, meanwhile, smaller)
    np.testing.assert_array_equal(lapse.document(1).frame.labels(), frame.labels())
    np.testing.assert_array_equal(lapse.document(2).frame.labels() == 1, frame.labels() == 1)
    assert not lapse.document(3).frame.plants


def test_retracking_carries_a_correction_both_ways_as_one_step(lapse, run, model, monkeypatch):
    run(lapse)
    renumber(lapse.document(2), 1, 2)
    lapse.document(2).edit_outlines(deleted=[3])
    seen = []

    def track(images, model, *, start, **options):
        for image in images:
            seen.append(int(image[0, 0] - 20))
            yield Tracked(Frame(start.shape, start.plants, start.leaves))

    monkeypatch.setattr(series, "track", track)
    Retracking(lapse, model, 2).follow()
    assert seen == [2, 3, 2, 1, 0]
    assert (ids_at(lapse, LEFT), ids_at(lapse, APART)) == ([2] * 4, [0] * 4)
    assert not any(leaf.renumbered for leaf in lapse.document(0).frame.leaves)
    lapse.document(0).undo()
    assert (ids_at(lapse, LEFT), ids_at(lapse, APART)) == ([1, 1, 2, 1], [3, 3, 0, 3])


def test_an_excluded_leaf_has_no_measures_and_leaves_its_plants_totals(lapse, run, frame):
    run(lapse)
    exclude(lapse.document(1), Target.LEAF, [3], " eaten\n", onwards=True)
    run(lapse)
    first, *_, last = rows(lapse)
    leaf, (plant,) = last.leaves[2], last.plants
    assert (leaf["status"], leaf["excluded"]) == ("excluded", "eaten")
    assert leaf["area_px"] is leaf["temp_mean_c"] is None
    assert (plant["leaf_count"], plant["excluded_leaves"], plant["excluded"]) == (2, 1, None)
    assert plant["area_px"] == first.plants[0]["area_px"] - frame.leaves[2].pixels.area


@pytest.mark.parametrize("target", [Target.PLANT, Target.FRAME])
def test_an_excluded_plant_or_frame_is_not_an_empty_pot(lapse, run, target):
    run(lapse)
    exclude(lapse.document(1), target, [1], "flooded")
    assert reasons(lapse, 2) == [None, "flooded", None, None]
    assert [frame.plants[0]["leaf_count"] for frame in rows(lapse)] == [3, None, 3, 3]
    with pytest.raises(LeafsegError, match="not itself excluded"):
        include(lapse.document(1), Target.LEAF, [2])


def test_exclusions_can_end_follow_their_leaf_and_be_undone(lapse, run):
    run(lapse)
    with pytest.raises(LeafsegError, match="reason"):
        exclude(lapse.document(0), Target.LEAF, [3], " ")
    exclude(lapse.document(0), Target.LEAF, [3], "shade", onwards=True)
    include(lapse.document(0), Target.LEAF, [3])
    include(lapse.document(3), Target.LEAF, [3], onwards=True)
    assert reasons(lapse, 3) == [None, "shade", "shade", None]
    renumber(lapse.document(0), 3, 1, onwards=True)
    assert (reasons(lapse, 1), reasons(lapse, 3)) == ([None, "shade", "shade", None], [None] * 4)
    for _ in range(3):
        lapse.document(0).undo()
    assert lapse.document(3).excluded.leaf(3, 1) == "shade"


def test_an_exclusion_outlasts_the_file_of_its_first_frame(lapse, run, folder, session):
    run(lapse)
    exclude(lapse.document(1), Target.PLANT, [1], "dead", onwards=True)
    (folder / "1.tif").unlink()
    shorter = TimeLapse(footage_at(folder), session)
    shorter.attach()
    assert reasons(shorter, 1) == [None, "dead", "dead"]


def test_the_tables_say_what_a_person_set(lapse, run, frame):
    run(lapse, found=replace(frame, leaves=tuple(replace(x, confidence=0.1) for x in frame.leaves)))
    accept(lapse.document(0), [1])
    renumber(lapse.document(0), 2)
    set_checked(lapse.document(1))
    columns = "leaf", "status", "accepted", "renumbered", "checked"
    first, second, *_ = ([tuple(map(x.get, columns)) for x in f.leaves] for f in rows(lapse))
    assert first == [(1, "ok", 1, 0, 0), (3, "doubtful", 0, 0, 0), (4, "doubtful", 0, 1, 0)]
    assert second[:3] == [(leaf, "ok", 0, 0, 1) for leaf in (1, 2, 3)]
