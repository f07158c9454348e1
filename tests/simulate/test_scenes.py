import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import pdist
from skimage.measure import grid_points_in_poly

from napari_leafseg.errors import LeafsegError
from napari_leafseg.simulate import (
    FORMS,
    GROUNDS,
    MODALITIES,
    simulate_ground,
    simulate_plant,
    simulate_tray,
)


def whole(scene, leaf):
    return grid_points_in_poly(scene.labels.shape, leaf.outline)


def test_the_seed_decides_the_scene():
    first, again, other = (simulate_plant(seed, size=96, modality="colour") for seed in (1, 1, 2))
    assert np.array_equal(first.image, again.image)
    assert np.array_equal(first.labels, again.labels)
    assert not np.array_equal(first.image, other.image)


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_labels_agree_with_outlines_and_depth(seed, form):
    scene = simulate_plant(seed, size=128, form=form, neighbours=2)
    assert {leaf.id for leaf in scene.leaves} == set(np.unique(scene.labels)) - {0}
    depths = np.full(scene.labels.max() + 1, np.inf)
    for leaf in scene.leaves:
        depths[leaf.id] = leaf.depth
    for leaf in scene.leaves:
        inside = whole(scene, leaf)
        near = ndimage.binary_dilation(inside, np.ones((3, 3)))
        # A petiole thinner than a pixel can miss every pixel centre.
        assert np.count_nonzero((scene.labels == leaf.id) & ~near) <= 3
        assert (depths[scene.labels[ndimage.binary_erosion(inside)]] >= leaf.depth).all()
        assert np.allclose(leaf.outline[[0, -1]], scene.centres[leaf.plant])
        for point in leaf.transitions:
            assert np.linalg.norm(leaf.outline - point, axis=1).min() < 1e-6


def test_the_picture_lines_up_with_the_labels():
    errors = []
    for seed in range(8):
        scene = simulate_plant(seed, size=128, modality="fluorescence", ground="black", stress=0)
        plant = scene.labels > 0
        bright = scene.image > np.median(scene.image[plant]) / 2
        errors.append(np.subtract(ndimage.center_of_mass(bright), ndimage.center_of_mass(plant)))
    assert np.abs(np.median(errors, axis=0)).max() < 0.3


@pytest.mark.parametrize("diameter", [20, 2000])
def test_the_rosette_has_the_diameter_asked_for(diameter):
    size = round(1.2 * diameter)
    scene = simulate_plant(
        3, size=size, diameter=diameter, ground="black", neighbours=0, leaf_count=6
    )
    assert scene.image.shape[:2] == scene.labels.shape == (size, size)
    points = np.concatenate([leaf.outline for leaf in scene.leaves])
    assert pdist(points).max() == pytest.approx(diameter, rel=0.02)


@pytest.mark.parametrize("modality", MODALITIES)
def test_only_colour_has_channels(modality):
    shape = (64, 64, 3) if modality == "colour" else (64, 64)
    images = [simulate_ground(0, 64, modality)]
    images += [simulate_plant(0, size=64, modality=modality, ground=g).image for g in GROUNDS]
    for image in images:
        assert (image.shape, image.dtype) == (shape, np.uint8)
        assert image.std() > 0


def test_stress_marks_leaves():
    green, sick = (simulate_plant(4, size=96, stress=s, leaf_count=10) for s in (0, 1))
    assert not any(leaf.stressed for leaf in green.leaves)
    assert np.mean([leaf.stressed for leaf in sick.leaves]) > 0.7


def test_a_tray_numbers_plants_by_pot():
    scene = simulate_tray(5, rows=2, columns=3, pitch=64, diameter=40, empty=2)
    assert scene.labels.shape == (128, 192)
    assert len(scene.centres) == 4
    for plant, (row, column) in scene.centres.items():
        assert plant == 1 + 3 * (row // 64) + column // 64


@pytest.mark.parametrize(
    "bad",
    [{"form": "cactus"}, {"modality": "x-ray"}, {"size": 0}, {"stress": 2}, {"leaf_count": 0}],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(LeafsegError):
        simulate_plant(0, **bad)
