from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.geometry import project
from napari_leafseg.io.models import default_model
from napari_leafseg.tracking.registration import register
from napari_leafseg.tracking.track import track
from napari_leafseg.tracking.views import is_blank, landmarks_of


def test_a_tray_turned_round_comes_out_turned(real_data):
    photo = np.array(Image.open(real_data / "tray" / "arabidopsis_tray.jpg"))
    matrix = register(landmarks_of(photo), landmarks_of(photo[::-1, ::-1][40:, 70:]))
    points = np.array([[400, 500], [1500, 2000]])
    expected = np.subtract(photo.shape[:2], 1) - points - (40, 70)
    assert np.allclose(project(matrix, points), expected, atol=2)


def test_padded_crops_of_a_growing_rosette_differ_by_a_shift(real_data):
    paths = sorted((real_data / "growth_series").glob("*.jpg"))
    photos = [np.array(Image.open(path)) for path in paths]
    assert not any(map(is_blank, photos))
    for before, after in pairwise(map(landmarks_of, photos[-4:])):
        assert np.allclose(register(before, after)[:2, :2], np.eye(2), atol=0.02)


def test_a_seedling_that_grows_is_not_taken_for_a_zoom(real_data):
    paths = sorted((real_data / "growth_series").glob("*.jpg"))[:3]
    for result in track((np.array(Image.open(path)) for path in paths), default_model()):
        assert np.allclose(result.transform[:, :2], np.eye(3, 2), atol=1e-5)


def last_transform(real_data, days, turn):
    paths = sorted((real_data / "growth_series").glob("*.jpg"))
    before, after = (Image.open(paths[day]) for day in days)
    *_, last = track([np.array(before), np.array(after.rotate(turn))], default_model())
    return last.transform


@pytest.mark.parametrize("days", [(5, 7), (2, 5)])
def test_a_rosette_with_new_leaves_is_not_taken_for_itself_turned_and_zoomed(real_data, days):
    assert np.allclose(last_transform(real_data, days, 0)[:, :2], np.eye(3, 2), atol=1e-5)


def test_a_turned_rosette_gets_no_zoom_from_its_leaves_alone(real_data):
    assert last_transform(real_data, (4, 5), 90) is None
