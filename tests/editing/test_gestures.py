from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from napari_leafseg.editing.arranging import bring_to_top, move_to_plant, place_transition
from napari_leafseg.editing.clicking import add_leaf, leaf_at
from napari_leafseg.editing.cutting import join_leaves, split_leaves
from napari_leafseg.editing.dragging import Drag, drag_handles
from napari_leafseg.editing.lasso import lasso_leaf
from napari_leafseg.editing.outlines import delete_leaves
from napari_leafseg.editing.sight import Sight
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import dice, oriented, resample, trace
from napari_leafseg.leaves import Frame, Plant
from napari_leafseg.merging import NextIds
from napari_leafseg.simulate import simulate_sequence
from napari_leafseg.tracking.starts import frame_from_labels

IDS = NextIds(5, 50)


@pytest.fixture(scope="module")
def photo():
    return simulate_sequence(5, frames=1, leaf_count=5, size=240)[0]


@pytest.fixture(scope="module")
def sight(photo, model):
    return Sight(photo.image, model)


@pytest.fixture(scope="module")
def rosette(photo, model):
    frame = frame_from_labels(photo.labels, model)
    return replace(frame, leaves=tuple(replace(leaf, manual=False) for leaf in frame.leaves))


@pytest.fixture(scope="module")
def big(rosette):
    return max(rosette.leaves, key=lambda leaf: leaf.pixels.area)


def middle(leaf):
    inset = ndimage.distance_transform_edt(np.pad(leaf.pixels.mask, 1))
    return np.argwhere(inset == inset.max())[0] + leaf.pixels.origin - 1.0


def with_id(frame, leaf_id):
    (leaf,) = (leaf for leaf in frame.leaves if leaf.id == leaf_id)
    assert sum(x.pixels.area for x in frame.leaves) == np.count_nonzero(frame.labels())
    return leaf


def across(leaf):
    """A stroke through the middle of the blade, at right angles to the leaf."""
    down, right = leaf.landmarks[2] - leaf.landmarks[0]
    return middle(leaf) + np.outer([-0.35, 0.35], [right, -down])


def test_a_click_outlines_a_missed_leaf(rosette, big, sight):
    frame = add_leaf(delete_leaves(rosette, [big.id]), middle(big) + 2, IDS, sight)
    added = with_id(frame, IDS.leaf)
    assert added.manual
    assert dice(added.pixels, big.pixels) > 0.85
    assert leaf_at(frame, middle(big)) is added


def test_a_click_works_on_an_image_that_has_no_plant_yet(photo, big, model):
    frame = add_leaf(Frame(photo.labels.shape), middle(big), IDS, Sight(photo.image, model))
    assert dice(with_id(frame, IDS.leaf).pixels, big.pixels) > 0.7
    assert [plant.id for plant in frame.plants] == [IDS.plant]


def test_a_click_on_a_right_leaf_or_off_the_image_is_refused(rosette, big, sight):
    for point, message in (middle(big), f"That is leaf {big.id}"), ((-5, 3), "inside the image"):
        with pytest.raises(LeafsegError, match=message):
            add_leaf(rosette, point, IDS, sight)


def test_a_click_where_the_network_sees_no_plant_gives_the_likeliest_leaf(rosette, sight):
    soil = ndimage.distance_transform_edt(np.pad(rosette.labels()[40:-40, 40:-40] == 0, 40))
    point = np.unravel_index(soil.argmax(), soil.shape)
    frame = add_leaf(rosette, point, IDS, sight)
    assert leaf_at(frame, point).id == IDS.leaf
    assert with_id(frame, IDS.leaf).pixels.area > 200


def test_a_split_keeps_every_pixel_and_a_join_undoes_it(rosette, big, sight):
    split = split_leaves(rosette, across(big), IDS, sight)
    larger, smaller = with_id(split, big.id), with_id(split, IDS.leaf)
    assert larger.manual and smaller.manual
    assert larger.pixels.area + smaller.pixels.area == big.pixels.area
    assert larger.pixels.area >= smaller.pixels.area > 0.25 * big.pixels.area
    joined = join_leaves(split, np.array([middle(smaller), middle(larger)]), sight)
    assert np.array_equal(joined.labels(), rosette.labels())


@pytest.mark.parametrize("stroke", [[(2, 2), (2, 20)], [(3, 3)], [(-50, -50), (-9, 900)]])
def test_a_stroke_that_meets_no_leaf_is_refused(rosette, sight, stroke):
    stroke = np.array(stroke, float)
    with pytest.raises(LeafsegError, match="through the leaf"):
        split_leaves(rosette, stroke, IDS, sight)
    with pytest.raises(LeafsegError, match="one piece"):
        join_leaves(rosette, stroke, sight)
    with pytest.raises(LeafsegError, match="all the way round"):
        lasso_leaf(rosette, stroke, IDS, sight)


def test_a_loose_shaky_line_round_a_leaf_gives_that_leaf(rosette, big, sight):
    loose = replace(
        big.pixels, mask=np.pad(big.pixels.mask, 3), origin=tuple(np.subtract(big.pixels.origin, 3))
    )
    stroke = resample(
        trace(replace(loose, mask=ndimage.binary_dilation(loose.mask, iterations=2))), 40
    )
    stroke += np.random.default_rng(0).normal(0, 1, stroke.shape)
    frame = lasso_leaf(delete_leaves(rosette, [big.id]), stroke, IDS, sight)
    assert dice(with_id(frame, IDS.leaf).pixels, big.pixels) > 0.87


def test_a_redrawn_leaf_keeps_its_id_and_leaves_the_rest_to_its_neighbour(rosette, big, sight):
    split = split_leaves(rosette, across(big), IDS, sight)
    split = replace(split, leaves=tuple(replace(leaf, manual=False) for leaf in split.leaves))
    part = with_id(split, IDS.leaf)
    stroke = middle(part) + 0.6 * (trace(part.pixels) - middle(part))
    frame = lasso_leaf(split, stroke, NextIds(5, 51), sight, part.id)
    assert with_id(frame, part.id).pixels.area < 0.6 * part.pixels.area
    assert with_id(frame, big.id).pixels.area > with_id(split, big.id).pixels.area
    assert len(frame.leaves) == len(split.leaves)


@pytest.mark.parametrize("handle", range(8))
def test_a_dragged_point_follows_the_mouse_and_the_far_side_stays(rosette, big, model, handle):
    grabbed = big.outline[np.hypot(*(big.outline - drag_handles(big)[handle]).T).argmin()]
    drag, step = Drag(rosette, big.id, grabbed, model), np.array([5.0, -4.0])
    assert np.array_equal(drag.outline_at(grabbed), big.outline)
    moves = drag.outline_at(grabbed + step) - big.outline
    held = np.hypot(*(big.outline - grabbed).T).argmin()
    assert np.allclose(moves[held], step)
    lengths = np.roll(np.hypot(*moves.T), -held)
    assert lengths[[1, -1]].min() > 3
    assert lengths[35:65].max() < 0.5


def test_a_drag_takes_pixels_from_the_leaf_that_lay_on_top(frame, model):
    drag = Drag(frame, 1, (30, 56), model)
    after = drag.dropped_at(frame, (30, 64))
    assert leaf_at(after, (30, 59)).id == 1
    assert with_id(after, 1).depth > with_id(after, 2).depth


def test_a_raised_leaf_shows_where_it_was_hidden(frame):
    assert leaf_at(frame, (30, 51)).id == 2
    after = bring_to_top(frame, 1)
    assert leaf_at(after, (30, 51)).id == 1
    assert with_id(after, 1).manual
    assert np.array_equal(after.labels() > 0, frame.labels() > 0)


def test_a_leaf_moves_to_another_plant_with_its_pixels(frame, model):
    frame = replace(frame, plants=(*frame.plants, Plant(2, (72.0, 100.0))))
    moved = with_id(move_to_plant(frame, 3, 2, model), 3)
    assert (moved.plant, moved.manual, moved.pixels) == (2, True, with_id(frame, 3).pixels)
    assert np.allclose(moved.landmarks[0], (72, 100), atol=1)


def test_the_blade_begins_where_she_clicks(rosette, big):
    base, _, tip, _ = big.landmarks
    point = base + 0.7 * (tip - base)
    landmarks = with_id(place_transition(rosette, big.id, point), big.id).landmarks
    assert np.allclose(np.hypot(*(landmarks[[1, 3]] - base).T), np.hypot(*(point - base)), atol=1)
    assert oriented(landmarks) is landmarks
    with pytest.raises(LeafsegError, match="no blade"):
        place_transition(rosette, big.id, tip)
