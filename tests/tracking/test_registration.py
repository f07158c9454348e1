from itertools import pairwise

import numpy as np
import pytest

from napari_leafseg.geometry import project
from napari_leafseg.simulate import Pose, simulate_sequence
from napari_leafseg.tracking.registration import candidates, register
from napari_leafseg.tracking.views import is_blank, landmarks_of

TRAY = {"plants": (2, 3), "size": (200, 300)}


def registered(before, after):
    return register(landmarks_of(before), landmarks_of(after))


def error(matrix, truth, labels):
    points = np.argwhere(labels)
    return np.hypot(*(project(matrix, points) - project(truth, points)).T).max()


@pytest.mark.parametrize(
    "settings",
    [{"thermal": True}, {"growth": 3, "births": 2}, {"ground": "foam", "form": "brassica"}, TRAY],
)
def test_a_fixed_camera_gives_exactly_the_identity(settings):
    views = [landmarks_of(frame.image) for frame in simulate_sequence(1, frames=12, **settings)]
    for before, after in pairwise(views):
        assert np.array_equal(register(before, after), np.eye(3))


def test_growth_on_a_bare_ground_is_no_zoom():
    before, after = simulate_sequence(2, frames=8, ground="black", growth=2)[5:7]
    assert np.array_equal(registered(before.image, after.image), np.eye(3))


@pytest.mark.parametrize(
    "pose",
    [
        Pose((1.5, -1)),
        Pose(turn=2),
        Pose(turn=180),
        Pose((12, -20), 1.2, 65, (0.06, -0.04)),
        Pose(zoom=1.5, turn=-90, shape=(450, 300)),
    ],
)
def test_a_moved_tray_is_found(pose):
    before, after = simulate_sequence(0, frames=8, poses={1: pose}, **TRAY)[:2]
    assert error(registered(before.image, after.image), after.transform, before.labels) < 1


def test_reversed_contrast_and_missing_pixels_do_no_harm():
    pose = Pose((8, 5), 0.9, 140)
    noon, night = simulate_sequence(
        3, frames=2, thermal=True, hours=(12, 24), growth=1.02, sway=1, poses={1: pose}
    )
    night.image[:12, :30] = np.nan
    assert error(registered(noon.image, night.image), night.transform, noon.labels) < 1.5


def test_a_dim_grey_frame_matches_a_colour_one():
    before, after = simulate_sequence(4, poses={1: Pose((9, -7))})[:2]
    grey = (after.image.mean(2) * 0.4).astype(np.uint8)
    assert error(registered(before.image, grey), after.transform, before.labels) < 1


def test_black_padding_is_no_part_of_the_scene():
    image = simulate_sequence(5)[0].image
    before = np.pad(image[20:140, 20:140], [(100, 100), (100, 100), (0, 0)])
    after = np.pad(image[10:150, 20:150], [(90, 91), (95, 95), (0, 0)])
    assert np.allclose(project(registered(before, after), np.full((1, 2), 160)), [160, 155], atol=1)


@pytest.mark.parametrize("settings", [{}, TRAY])
def test_another_scene_is_refused_though_the_identity_is_offered(settings):
    views = [landmarks_of(simulate_sequence(seed, **settings)[0].image) for seed in (0, 10)]
    offered = list(candidates(*views))
    assert not any(sure for _, sure in offered)
    assert sum(np.array_equal(matrix, np.eye(3)) for matrix, _ in offered) == 1


@pytest.mark.parametrize(
    "image",
    [
        np.random.default_rng(0).normal(20, 1, (160, 160)),
        np.full((160, 160), np.nan),
        np.zeros((160, 160, 3), np.uint8),
        np.ones((1, 2)),
    ],
)
def test_a_frame_that_shows_nothing_is_blank_and_matches_nothing(image):
    scene = simulate_sequence(0)[0].image
    assert is_blank(image)
    assert registered(scene, image) is None
    assert registered(image, scene) is None


def test_a_black_night_is_blank_but_a_faint_frame_is_not():
    rng = np.random.default_rng(0)
    night = rng.normal(5, 3, (480, 640, 3)).clip(0).astype(np.uint8)
    night[rng.integers(480, size=20), rng.integers(640, size=20)] = 255
    assert is_blank(night)
    assert not is_blank(simulate_sequence(0)[0].image // 4)
    assert not any(is_blank(frame.image) for frame in simulate_sequence(0, thermal=True))


def test_a_tray_turned_on_a_bench_that_stayed_is_never_taken_for_unmoved():
    before, after = (frame.image for frame in simulate_sequence(2, **TRAY)[:2])
    bench = simulate_sequence(1, size=(340, 500), ground="perlite")[0].image
    scenes = [bench.copy(), bench.copy()]
    scenes[0][70:270, 100:400], scenes[1][70:270, 100:400] = before, after[::-1, ::-1]
    matrix = registered(*scenes)
    assert matrix is None or matrix[0, 0] == pytest.approx(-1, abs=0.02)
