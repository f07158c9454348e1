from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import ellipse

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, regions_of, trace
from napari_leafseg.io.models import default_model, model_from_bytes, model_to_bytes
from napari_leafseg.leaves import Annotation, Status, TrackMethod
from napari_leafseg.tracking.registration import BLANK
from napari_leafseg.tracking.snakes import MANY_LOST, track_snakes
from napari_leafseg.tracking.starts import frame_from_labels, frame_from_outlines
from napari_leafseg.training.train import train

MODEL = replace(default_model(), densities=None)
SNAKE = TrackMethod.PROBABILISTIC_SNAKE
BOTH = pytest.mark.parametrize("method", [SNAKE, TrackMethod.CLASSICAL_SNAKE])


def truth(step=0, zoom=1):
    """Three leaves that drift and grow. Two of them are 4 px apart."""
    labels = np.zeros((100 * zoom, 130 * zoom), np.uint16)
    for leaf_id, (row, column) in enumerate([(28, 30), (28, 68), (70, 50)], start=1):
        sizes = np.array([row + step, column + 2 * step, 10 + 0.6 * step, 17]) * zoom
        labels[ellipse(*sizes, shape=labels.shape)] = leaf_id
    return labels


def thermal(labels, cooling=2.0):
    noise = np.random.default_rng(int(labels.sum())).normal(0, 0.06, labels.shape)
    return np.float32(ndimage.gaussian_filter(24 - cooling * (labels > 0), 0.9) + noise)


def photo(labels):
    colours = np.where(labels[..., None] > 0, [60, 130, 50], [130, 70, 40])
    return np.uint8(colours + np.random.default_rng(0).normal(0, 5, colours.shape))


def cut_out(labels):
    return np.where(labels > 0, thermal(labels), np.nan)


def dead_pixels(labels):
    return np.where(np.random.default_rng(0).random(labels.shape) < 0.02, np.nan, thermal(labels))


def rough(labels, reach=5):
    masks = (ndimage.distance_transform_edt(labels != i) <= reach for i in regions_of(labels))
    return frame_from_outlines([trace(Region.from_mask(m)) for m in masks], labels.shape)


def worst_dice(result, labels):
    found = result.frame.labels()
    assert np.count_nonzero(found) == sum(leaf.pixels.area for leaf in result.frame.leaves)
    return min(
        2 * ((found == i) & (labels == i)).sum() / ((found == i).sum() + (labels == i).sum())
        for i in regions_of(labels)
    )


@BOTH
@pytest.mark.parametrize(
    "render",
    [thermal, lambda x: thermal(x, -1.0), photo, cut_out, dead_pixels, lambda x: x > 0],
    ids=["cool", "warm", "photo", "cut out", "dead pixels", "no noise"],
)
def test_rough_outlines_are_refined_on_one_image(method, render):
    (result,) = track_snakes([render(truth())], MODEL, method, rough(truth()))
    assert worst_dice(result, truth()) > 0.93 and not result.note
    assert {leaf.status for leaf in result.frame.leaves} == {Status.OK}


def test_leaves_are_told_from_soil_that_varies_as_much_in_brightness():
    grit = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 150, (100, 130)), 1)
    image = photo(truth()) + grit[..., None]
    (result,) = track_snakes([image], MODEL, SNAKE, rough(truth()))
    assert worst_dice(result, truth()) > 0.9


def test_large_leaves_are_found_from_as_rough_a_start():
    labels = truth(zoom=7)
    (result,) = track_snakes([thermal(labels)], MODEL, SNAKE, rough(labels, 14))
    assert worst_dice(result, labels) > 0.96


@BOTH
def test_leaves_are_followed_lazily_with_their_ids(method):
    start = frame_from_labels(5 * truth(), MODEL)
    endless = (thermal(truth(step)) for step in count())
    for step, result in enumerate(islice(track_snakes(endless, MODEL, method, start), 9)):
        assert worst_dice(result, 5 * truth(step)) > 0.93


@pytest.mark.parametrize("at", [0, 1])
@pytest.mark.parametrize(
    ("bad", "shape"),
    [
        (None, (0, 0)),
        (np.zeros((9, 8)), (9, 8)),
        (np.zeros((100, 130)), (100, 130)),
        (np.full((100, 130), np.nan), (100, 130)),
    ],
)
def test_a_bad_frame_has_no_leaves_and_is_passed_over(bad, shape, at):
    images = [thermal(truth()), thermal(truth(1))]
    images.insert(at, bad)
    results = list(track_snakes(images, MODEL, SNAKE, rough(truth())))
    assert results[at].frame.shape == shape and not results[at].frame.leaves
    assert (results[at].transform is None) == (shape != (100, 130))
    assert ("8 x 9" in results[at].note) == (shape == (9, 8))
    assert worst_dice(results[2], truth(1)) > 0.93


@BOTH
def test_a_vanished_leaf_is_left_out_until_it_returns(method):
    images = map(thermal, [truth(), truth() * (truth() != 2), truth(1)])
    results = track_snakes(images, MODEL, method, rough(truth()))
    assert [[leaf.id for leaf in r.frame.leaves] for r in results] == [[1, 2, 3], [1, 3], [1, 2, 3]]


def test_a_hole_in_the_canopy_is_not_taken_for_a_leaf():
    labels = np.zeros((100, 130), np.uint16)
    labels[ellipse(50, 60, 30, 40)] = 1
    labels[ellipse(50, 60, 8, 9)] = 2
    (result,) = track_snakes([thermal(labels == 1)], MODEL, SNAKE, frame_from_labels(labels, MODEL))
    assert [leaf.id for leaf in result.frame.leaves] == [1]
    assert not result.frame.labels()[45:55, 55:65].any()


def test_a_jump_in_area_is_doubted():
    shrunk = truth() * (truth() != 3)
    shrunk[ellipse(70, 50, 5, 12)] = 3
    *_, result = track_snakes(map(thermal, [truth(), shrunk]), MODEL, SNAKE, rough(truth()))
    assert [leaf.status for leaf in result.frame.leaves] == [Status.OK, Status.OK, Status.DOUBTFUL]


def test_what_she_set_stays_in_the_first_frame_and_is_then_followed():
    start = rough(truth())
    mine, erased = replace(start.leaves[0], manual=True), Region((68, 48), np.ones((4, 4), bool))
    start = replace(start, leaves=(mine, *start.leaves[1:]), rejected=erased)
    first, second = track_snakes([thermal(truth())] * 2, MODEL, SNAKE, start)
    assert first.frame.leaves[0] is mine and not first.frame.labels()[erased.slices].any()
    assert all(not (leaf.pixels & mine.pixels).area for leaf in first.frame.leaves[1:])
    assert worst_dice(second, truth()) > 0.9 and not second.frame.leaves[0].manual


def test_densities_are_learned_from_one_frame_and_saved():
    square = np.zeros((100, 130), np.uint16)
    square[:40, :50] = 1
    model = train([Annotation("a", square, thermal(square))], method=SNAKE, start=MODEL)
    assert model.prior is MODEL.prior and model.onnx == MODEL.onnx
    loaded = model_from_bytes(model_to_bytes(model), "a")
    assert model_to_bytes(loaded) == model_to_bytes(model) != model_to_bytes(MODEL)
    assert loaded.densities.edge_score(np.array([1.0])) < 0 < loaded.densities.edge_score(25.0)
    assert model_from_bytes(model_to_bytes(MODEL), "b").densities is None


def test_densities_serve_any_unit_but_not_another_kind_of_image():
    labels, celsius = truth(), thermal(truth())
    on_counts, on_photo = (
        train([Annotation("a", labels, image)], method=SNAKE, start=MODEL)
        for image in (np.uint16(100 * (celsius + 273.15)), photo(labels))
    )
    for model, warned in (on_counts, False), (on_photo, True):
        (result,) = track_snakes([celsius], model, SNAKE, rough(labels))
        assert worst_dice(result, labels) > 0.93
        assert ("another kind of image" in result.note) == warned


def test_other_methods_store_densities_if_there_are_images():
    for image in None, thermal(truth()):
        model = train([Annotation("a", truth(), image)], method="mask-only", start=MODEL)
        assert (model.densities is None) == (image is None)


@pytest.mark.parametrize(
    ("labels", "image", "method", "message"),
    [
        (truth(), None, SNAKE, "a.tif has no image"),
        (truth(), thermal(truth())[1:], SNAKE, "a.tif differ"),
        (np.eye(5, dtype=int), np.eye(5), SNAKE, "too small"),
        (truth(), thermal(truth()), "classical-snake", "learns nothing"),
    ],
)
def test_what_gives_no_densities_is_explained(labels, image, method, message):
    with pytest.raises(LeafsegError, match=message):
        train([Annotation("a.tif", labels, image)], method=method)


def test_a_blank_frame_and_a_changed_scene_are_named():
    labels = truth()
    images = [thermal(x) for x in (labels, 0 * labels, labels, labels * (labels == 1))]
    results = list(track_snakes(images, MODEL, SNAKE, frame_from_labels(labels, MODEL)))
    assert [result.note for result in results] == ["", BLANK, "", MANY_LOST]
    assert [leaf.status for leaf in results[-1].frame.leaves] == [Status.DOUBTFUL]
