import numpy as np
import pytest
import tifffile
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project, signed_area
from napari_leafseg.io.samples import sample_sequence, sample_sequence_labels
from napari_leafseg.simulate import Pose, simulate_sequence


def test_a_frame_is_the_same_whenever_it_is_asked_for():
    series = simulate_sequence(1, frames=100_000, size=64, shake=0.02)
    last = series[-1]
    assert not np.array_equal(series[5].image, last.image)
    assert np.array_equal(series[99_999].image, last.image)
    assert last.image.shape == (64, 64, 3) and last.image.dtype == np.uint8


def test_leaves_keep_their_ids_and_their_look():
    before, after = simulate_sequence(2, frames=60)[30:32]
    plant = before.labels > 0
    assert (before.labels == after.labels)[plant].mean() > 0.9
    assert np.median(np.abs(before.image.astype(int) - after.image)[plant]) <= 3


@pytest.mark.parametrize("seed", range(3))
def test_leaves_are_born_hide_and_die(seed):
    frames = simulate_sequence(seed, frames=3, births=2, deaths=1, hidden=1)[:]
    first, middle, last = (set(frame.outlines) for frame in frames)
    assert (len(first), len(last - first), len(first - last)) == (7, 2, 1)
    areas = np.array([np.bincount(frame.labels.ravel(), minlength=10) for frame in frames])
    assert any(areas[1, leaf] < 0.1 * areas[[0, 2], leaf].min() for leaf in first & middle & last)


def test_a_leaf_can_triple_in_length():
    first, last = simulate_sequence(3, frames=2, growth=3, sway=0)
    gains = [signed_area(last.outlines[i]) / signed_area(v) for i, v in first.outlines.items()]
    assert max(gains) == pytest.approx(9)


def test_leaves_are_cool_by_day_and_warm_by_night():
    noon, night = simulate_sequence(4, frames=2, thermal=True, hours=(12, 24), references=True)
    for frame, sign in (noon, -1), (night, 1):
        soil = np.median(frame.image[frame.labels == 0])
        assert sign * (np.mean(list(frame.temperatures.values())) - soil) > 0.3
    wet, dry = (noon.image[*noon.references[k].mean(0).astype(int)] for k in ("wet", "dry"))
    assert all(wet < temperature < dry for temperature in noon.temperatures.values())


def test_the_inside_of_a_leaf_shows_its_true_temperature():
    frame = simulate_sequence(5, size=256, thermal=True)[3]
    leaf = np.bincount(frame.labels.ravel())[1:].argmax() + 1
    inside = ndimage.binary_erosion(frame.labels == leaf, iterations=2)
    assert frame.image.dtype == np.float32
    assert frame.image[inside].mean() == pytest.approx(frame.temperatures[leaf], abs=0.1)


def test_the_transform_carries_a_trays_leaves_into_a_moved_frame():
    pose = Pose((6, -4), 1.1, 170, (0.04, 0.02), shape=(150, 230))
    series = simulate_sequence(
        6, frames=2, size=(128, 192), plants=(2, 3), growth=1, sway=0, poses={1: pose}
    )
    before, after = series
    points = np.argwhere(before.labels)
    moved = project(after.transform, points).T
    assert after.labels.shape == (150, 230) and set(series.plants.values()) == set(range(1, 7))
    same = ndimage.map_coordinates(after.labels, moved, order=0) == before.labels[*points.T]
    assert same.mean() > 0.8


@pytest.mark.parametrize("bad", [{"frames": 0}, {"deaths": 7}, {"references": True}, {"form": "x"}])
def test_impossible_settings_are_refused(bad):
    with pytest.raises(LeafsegError):
        simulate_sequence(0, **bad)


def test_the_sample_shows_each_leaf_in_each_frame():
    frames, labels = tifffile.imread(sample_sequence()), tifffile.imread(sample_sequence_labels())
    assert frames.dtype == np.float32 and frames.shape == labels.shape == (24, 192, 192)
    assert all(np.bincount(frame.ravel(), minlength=9).min() > 50 for frame in labels)
