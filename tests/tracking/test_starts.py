import numpy as np
import pytest
from skimage.draw import disk

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise
from napari_leafseg.io.models import default_model
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.tracking.starts import frame_from_labels, frame_from_outlines

PLANT = simulate_plant(19, size=160, diameter=120, form="arabidopsis", neighbours=0).labels
SQUARE = np.array([[0, 0], [0, 20], [20, 20], [20, 0]]) + 0.5


def discs(*circles):
    labels = np.zeros((120, 200), np.uint16)
    for label, centre, radius in circles:
        labels[disk(centre, radius, shape=labels.shape)] = label
    return labels


@pytest.mark.parametrize(
    "labels",
    [
        PLANT * 7,
        discs(),
        discs((9, (60, 60), 25)),
        discs((3, (20, 20), 12), (700, (100, 190), 18), (5, (60, 90), 7), (6, (5, 150), 1)),
        discs((1, (60, 60), 25), (1, (60, 95), 3)),
    ],
    ids=["rosette", "empty", "one leaf", "scattered", "cut-off tip"],
)
def test_ids_and_pixels_are_kept_exactly(labels):
    frame = frame_from_labels(labels, default_model())
    np.testing.assert_array_equal(frame.labels(), labels)
    assert {leaf.plant for leaf in frame.leaves} == {plant.id for plant in frame.plants}
    for leaf in frame.leaves:
        assert np.isfinite(leaf.landmarks).all() and leaf.landmarks.shape == (4, 2)
        assert (rasterise(leaf.outline) & leaf.pixels).area >= 0.6 * leaf.pixels.area


def test_an_id_on_several_plants_is_split():
    labels = np.hstack([PLANT, PLANT])
    frame = frame_from_labels(labels, default_model())
    ids = np.unique(PLANT)[1:]
    assert len(frame.plants) == 2 and len({leaf.id for leaf in frame.leaves}) == 2 * len(ids)
    np.testing.assert_array_equal(frame.labels() > 0, labels > 0)
    kept = np.isin(frame.labels(), ids)
    np.testing.assert_array_equal(frame.labels()[kept], labels[kept])


def test_outlines_are_kept_and_the_smaller_lies_on_top():
    frame = frame_from_outlines([SQUARE + 10, 2 * SQUARE - 0.5], (50, 50))
    assert [(leaf.id, leaf.pixels.area) for leaf in frame.leaves] == [(1, 400), (2, 1200)]
    assert {*map(tuple, frame.leaves[0].outline)} == {*map(tuple, SQUARE + 10)}


@pytest.mark.parametrize(("second", "cause"), [(SQUARE + 99, "outside"), (SQUARE[:2], "three")])
def test_an_outline_that_holds_nothing_is_named(second, cause):
    with pytest.raises(LeafsegError, match=f"Outline 2 .*{cause}"):
        frame_from_outlines([SQUARE, second], (50, 50))
