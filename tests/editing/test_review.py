"""The review queue, the timeline and the strip of crops."""

from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg.editing.curves import Curves
from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.marks import exclude, set_checked
from napari_leafseg.editing.review import Reason, accept_doubt, review_queue
from napari_leafseg.editing.strips import leaf_strip
from napari_leafseg.editing.timeline import Cell, timeline_of
from napari_leafseg.leaves import Frame, Plant, Target

PLACES = {1: (20, 20), 2: (20, 60), 3: (60, 20), 4: (60, 60), 5: (80, 100)}


@pytest.fixture
def film(lapse, round_leaf):
    """Fill the frames with five leaves, the last on plant 2. Changes are by (leaf, frame)."""

    def film(confidence=(), radius=(), zoom=(1, 1, 1, 1)):
        for at in range(len(lapse)):
            leaves = [
                round_leaf(
                    i, place, r, 1 + (i == 5), confidence=dict(confidence).get((i, at), 0.95)
                )
                for i, place in PLACES.items()
                if (r := zoom[at] * dict(radius).get((i, at), 8))
            ]
            plants = Plant(1, (40, 40)), Plant(2, (80, 90))
            lapse.document(at).commit("run", Snapshot(Frame((100, 120), plants, tuple(leaves))))
        return lapse.project

    return film


def listed(queue):
    return [(doubt.leaf, list(doubt.frames), doubt.entry.position) for doubt in queue]


def test_a_run_of_doubtful_frames_is_one_entry_and_one_acceptance(lapse, film):
    project = film({(1, 0): 0.45, (1, 1): 0.3, (1, 3): 0.4, (5, 2): 0.1})
    queue = review_queue(project)
    assert listed(queue) == [(5, [2], 2), (1, [0, 1, 2, 3], 1)]
    assert queue[0].why == "weak evidence"
    assert review_queue(project, plant=1) == queue[1:]
    accept_doubt(lapse.document(1), queue[1])
    assert review_queue(project) == queue[:1]
    lapse.document(1).undo()
    assert review_queue(project) == queue


def test_a_jump_in_area_is_doubted_but_not_the_growth_of_a_whole_plant(film):
    assert not review_queue(film(zoom=(0.6, 1, 1, 1.6)), plant=1)
    (doubt,) = review_queue(film(radius={(2, 2): 14, (2, 3): 14}))
    assert (doubt.leaf, doubt.frames, doubt.reasons) == (2, range(2, 3), (Reason.AREA_JUMP,))
    assert doubt.why.startswith("jump in area (+") and doubt.score < 0.1


def test_a_jump_in_temperature_is_doubted_but_not_a_cloud(lapse, film):
    places = np.array([(leaf, at, 0, 0) for leaf in (1, 2, 3, 4) for at in range(4)], float)
    celsius = 25 - 4.0 * (places[:, 1] == 1) + 3 * ((places[:, 0] == 4) & (places[:, 1] == 3))
    (doubt,) = review_queue(film(), {lapse.series_id: Curves(places, {"temp_mean_c": celsius})})
    assert (doubt.leaf, doubt.entry.position, doubt.why) == (4, 3, "jump in temperature (+3.0 K)")


def test_a_notched_blade_is_an_odd_shape(document, frame, round_leaf):
    notched, plain = (
        round_leaf(1, (30, 40), confidence=0.2),
        round_leaf(2, (70, 40), confidence=0.4),
    )
    notched.outline[16:24] = 30, 40
    document.commit("run", Snapshot(replace(frame, leaves=(notched, plain))))
    queue = review_queue(document.project)
    assert [doubt.reasons for doubt in queue] == [(Reason.ODD_SHAPE,), (Reason.WEAK_EVIDENCE,)]


def test_the_timeline_shows_gaps_doubts_and_marks_and_the_queue_only_doubts(lapse, film):
    doubts = {(leaf, at): 0.2 for leaf in (2, 5) for at in range(4)}
    project = film(doubts, radius={(1, 1): 0, (3, 0): 0})
    set_checked(lapse.document(3))
    exclude(lapse.document(1), Target.PLANT, [2], "dead", onwards=True)
    timeline = timeline_of(lapse)
    assert (timeline.leaves.tolist(), timeline.plants.tolist()) == ([*PLACES], [1, 1, 1, 1, 2])
    assert [" ".join(Cell(cell).name for cell in row) for row in timeline.cells] == [
        "OK GAP OK ACCEPTED",
        "DOUBTFUL DOUBTFUL DOUBTFUL ACCEPTED",
        "ABSENT OK OK ACCEPTED",
        "OK OK OK ACCEPTED",
        "DOUBTFUL EXCLUDED EXCLUDED EXCLUDED",
    ]
    assert sorted(listed(review_queue(project))) == [(2, [0, 1, 2], 0), (5, [0], 0)]


def test_a_time_lapse_without_results_has_an_empty_timeline(lapse):
    assert timeline_of(lapse).cells.shape == (0, 4)
    assert not review_queue(lapse.attach()) and not list(leaf_strip(lapse, 1))


def test_a_strip_shows_one_leaf_at_one_scale(lapse, run, frame):
    run(lapse)
    lapse.document(1).edit_outlines(deleted=[3])
    crops = list(leaf_strip(lapse, 3))
    assert [crop.position for crop in crops] == [0, 2, 3]
    assert len({crop.image.shape for crop in crops}) == 1
    for crop in crops:
        assert (
            crop.image[crop.mask].tolist() == [23.25 + crop.position] * frame.leaves[2].pixels.area
        )
