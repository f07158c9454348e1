import numpy as np
import pytest

from napari_leafseg.geometry import rasterise
from napari_leafseg.leaves import Hints
from napari_leafseg.rosette.segment import segment
from napari_leafseg.shape.prior import Placement, starting_prior
from napari_leafseg.traits.scores import score_labels


@pytest.fixture(scope="module")
def rosette():
    """Draw seven leaves, about `diameter` pixels across."""

    def draw(diameter, centres=((0.55, 0.55),), shape=(1.1, 1.1)):
        labels = np.zeros(np.ceil(np.multiply(shape, diameter)).astype(int), np.uint16)
        for centre in np.multiply(centres, diameter):
            for rank, length in enumerate([1, 0.8, 0.95, 0.7, 0.9, 0.75, 0.85]):
                placement = Placement(centre, 0.9 * rank, length * diameter / 120)
                leaf = rasterise(placement.to_image(starting_prior().mean), labels.shape)
                labels[leaf.slices][leaf.mask] = labels.max() + 1
        return labels

    return draw


@pytest.fixture(scope="module")
def from_mask(model):
    return lambda mask, **hints: segment(
        mask, model, method="mask-only", hints=Hints(mask, **hints)
    )


@pytest.mark.parametrize(("diameter", "least"), [(20, 70), (60, 88), (300, 93), (2000, 93)])
def test_it_works_at_any_size(rosette, from_mask, diameter, least):
    truth = rosette(diameter)
    frame = from_mask(truth > 0)
    assert len(frame.plants) == 1 and not frame.labels()[truth == 0].any()
    assert score_labels(frame.labels(), truth)["sbd"] > least


def test_shifting_or_turning_the_mask_does_the_same_to_the_leaves(rosette, from_mask):
    mask, shift = rosette(240) > 0, ((17, 0), (5, 9))
    labels = from_mask(mask).labels()
    np.testing.assert_array_equal(from_mask(np.pad(mask, shift)).labels(), np.pad(labels, shift))
    assert score_labels(from_mask(np.rot90(mask)).labels(), np.rot90(labels))["sbd"] > 96


def test_each_rosette_in_a_mask_is_a_plant(rosette, from_mask):
    frame = from_mask(rosette(150, [(0.6, 0.6), (0.6, 1.8)], (1.2, 2.4)) > 0)
    np.testing.assert_allclose([p.centre for p in frame.plants], [(90, 90), (90, 270)], atol=8)
    assert [leaf.plant for leaf in frame.leaves] == [1] * 7 + [2] * 7


def test_blades_whose_petioles_do_not_show_are_still_one_plant(rosette, from_mask):
    truth = rosette(200)
    truth[np.hypot(*np.ogrid[-110:111, -110:111])[: len(truth), : len(truth)] < 35] = 0
    frame = from_mask(truth > 0)
    np.testing.assert_allclose([plant.centre for plant in frame.plants], [(110, 110)], atol=20)
    assert score_labels(frame.labels(), truth)["sbd"] > 90


def test_a_given_centre_is_kept_and_every_leaf_starts_there(rosette, from_mask):
    frame = from_mask(rosette(200) > 0, centres=np.array([[112.0, 108.0]]))
    assert frame.plants[0].centre == (112, 108)
    np.testing.assert_allclose([x.landmarks[0] for x in frame.leaves], [(112, 108)] * 7, atol=0.01)


@pytest.mark.parametrize("centres", [None, np.array([[20.0, 20.0]])])
def test_an_empty_mask_has_no_leaves(from_mask, centres):
    assert not from_mask(np.zeros((50, 60), bool), centres=centres).leaves


@pytest.mark.parametrize("box", [np.s_[5, 5], np.s_[5, :], np.s_[:, :], np.s_[:4, :4]])
def test_a_mask_that_is_no_rosette_gives_leaves_only_within_it(from_mask, box):
    mask = np.zeros((40, 50), bool)
    mask[box] = True
    assert not from_mask(mask).labels()[~mask].any()
