import numpy as np
import pytest
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise, regions_of, resample, trace
from napari_leafseg.leaves import Hints
from napari_leafseg.rosette.segment import segment
from napari_leafseg.simulate import simulate_ground, simulate_plant, simulate_tray
from napari_leafseg.traits.scores import dice_table, score_labels

PLAIN = {"modality": "colour", "form": "arabidopsis", "stress": 0}
ALONE = PLAIN | {"ground": "pot", "neighbours": 0}


@pytest.fixture(scope="module")
def scene():
    return simulate_plant(19, size=448, diameter=340, leaf_count=12, **ALONE)


@pytest.fixture(scope="module")
def frame(scene, model):
    return segment(scene.image, model)


def test_a_rosette_is_found_with_its_centre_and_its_leaves(scene, frame):
    np.testing.assert_allclose([p.centre for p in frame.plants], [scene.centres[1]], atol=10)
    scores = score_labels(frame.labels(), scene.labels)
    assert scores["sbd"] > 75 and scores["abs_count_error"] <= 2


def test_each_leaf_has_its_own_pixels_a_whole_outline_and_a_confidence(frame):
    assert sum(leaf.pixels.area for leaf in frame.leaves) == np.count_nonzero(frame.labels())
    assert len({leaf.depth for leaf in frame.leaves}) == len(frame.leaves)
    for leaf in frame.leaves:
        np.testing.assert_allclose(leaf.landmarks[0], frame.plants[0].centre, atol=0.01)
        assert (rasterise(leaf.outline) & leaf.pixels).area > 0.75 * leaf.pixels.area
        assert 0 < leaf.confidence < 1


@pytest.mark.parametrize("diameter", [20, 60, 2000])
def test_it_finds_the_scale_itself(model, diameter):
    small = simulate_plant(19, size=448, diameter=340, leaf_count=6, **ALONE)
    size = (round(448 * diameter / 340),) * 2
    image = np.asarray(Image.fromarray(small.image).resize(size))
    truth = np.asarray(Image.fromarray(small.labels).resize(size, Image.Resampling.NEAREST))
    found = segment(image, model)
    assert len(found.plants) == 1
    assert score_labels(found.labels(), truth)["sbd"] > (50 if diameter == 20 else 75)


def test_bit_depth_and_alpha_change_nothing(scene, frame, model):
    opaque = np.full((448, 448), 255, np.uint8)
    for image in scene.image * np.uint16(16), scene.image / 255, np.dstack([scene.image, opaque]):
        assert score_labels(segment(image, model).labels(), frame.labels())["sbd"] > 99


@pytest.mark.parametrize("polarity", [1.0, -1.0])
def test_one_channel_of_either_polarity_works(scene, model, polarity):
    found = segment(20 + polarity * scene.image[..., 1] / 50, model)
    assert score_labels(found.labels(), scene.labels)["sbd"] > 65


def test_a_tray_gives_each_plant_in_reading_order_and_none_for_an_empty_pot(model):
    tray = simulate_tray(4, pitch=200, diameter=130, empty=1, **PLAIN)
    centres = [plant.centre for plant in segment(tray.image, model).plants]
    np.testing.assert_allclose(centres, list(tray.centres.values()), atol=6)


def test_touching_rosettes_keep_their_own_leaves(model):
    tray = simulate_tray(4, rows=1, columns=3, pitch=200, diameter=290, empty=0, **PLAIN)
    found = segment(tray.image, model)
    pairs = np.argwhere(dice_table(found.labels(), tray.labels) > 0.7)
    assert len(found.plants) == 3 and len(pairs) > 0.6 * len(tray.leaves)
    assert np.mean([found.leaves[i].plant == tray.leaves[j].plant for i, j in pairs]) > 0.95


def test_a_neighbour_s_leaf_tips_are_not_counted(scene, model):
    image, tips = scene.image.copy(), np.roll(scene.labels > 0, 110, 1)
    tips[:, 58:] = False
    image[tips] = np.roll(scene.image, 110, 1)[tips]
    found = segment(image, model)
    assert tips.sum() > 1000 and (found.labels()[tips] > 0).mean() < 0.05


@pytest.mark.parametrize("seed", range(6))
def test_bare_ground_has_no_plant(model, seed):
    assert not segment(simulate_ground(seed, 320, "colour"), model).plants


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (64, 64), (40, 30, 3)])
@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_an_image_of_one_value_has_no_plant(model, shape, value):
    assert not segment(np.full(shape, value), model).plants


def test_given_centres_choose_the_plants_and_their_order(model):
    tray = simulate_tray(4, pitch=200, diameter=130, empty=0, **PLAIN)
    centres = np.array([tray.centres[5], tray.centres[1]]) + 2
    found = segment(tray.image, model, hints=Hints(centres=centres))
    np.testing.assert_array_equal([plant.centre for plant in found.plants], centres)
    wanted = np.isin(tray.labels, [leaf.id for leaf in tray.leaves if leaf.plant in (1, 5)])
    assert score_labels(found.labels(), wanted)["foreground_dice"] > 92


@pytest.mark.parametrize("method", ["full", "mask-only"])
def test_a_rough_outline_gives_its_leaf(scene, model, method):
    for index, leaf in list(regions_of(scene.labels).items())[-8:-2:2]:
        rough = resample(trace(leaf), 10) + 1.5
        found = segment(scene.image, model, method=method, hints=Hints(outlines=(rough,)))
        assert dice_table(found.labels(), scene.labels == index).max() > 0.65


def test_a_circle_on_most_of_a_leaf_leaves_it_whole(scene, frame, model):
    pixels, turns = frame.leaves[0].pixels, np.linspace(0, 6, 12)
    rim = 0.5 * np.sqrt(pixels.area) * np.column_stack([np.sin(turns), np.cos(turns)])
    found = segment(scene.image, model, hints=Hints(outlines=(pixels.points.mean(0) + rim,)))
    assert dice_table(found.labels(), frame.labels() == 1).max() > 0.95


def test_two_rough_outlines_split_what_the_network_takes_for_one_leaf(scene, frame, model):
    leaf = frame.leaves[0]
    halves = leaf.outline[[*range(25, 50), 99]], leaf.outline[[*range(49, 75), 99]]
    found = segment(scene.image, model, hints=Hints(outlines=halves))
    shares = np.bincount(found.labels()[leaf.pixels.slices][leaf.pixels.mask])[1:]
    assert (shares > 0.25 * leaf.pixels.area).sum() == 2


def test_a_mask_overrules_the_network(scene, model):
    mask = (scene.labels > 0) & (np.arange(448) < 300)
    found = segment(scene.image, model, hints=Hints(mask)).labels() > 0
    assert not found[~mask].any() and found[mask].mean() > 0.97


def test_a_mask_of_another_size_is_refused(scene, model):
    with pytest.raises(LeafsegError, match="10 x 12"):
        segment(scene.image, model, hints=Hints(np.ones((10, 12))))
