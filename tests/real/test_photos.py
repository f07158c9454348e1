import numpy as np

from napari_leafseg.batch import Workers, track_files
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.imaging.folders import list_pictures
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.rosette.segment import segment


def test_the_tray_has_19_plants_and_none_in_its_empty_pot(real_data):
    (photo,) = list_pictures(real_data / "tray")
    centres = np.array([p.centre for p in segment(read_image(photo), default_model()).plants])
    assert len(centres) == 19
    assert np.hypot(*(centres - (220, 1780)).T).min() > 250


def test_a_growing_rosette_is_one_plant_that_grows(real_data):
    photos = list_pictures(real_data / "growth_series")
    frames = [segment(read_image(photo), default_model()) for photo in photos]
    assert [len(frame.plants) for frame in frames] == [1] * 11
    assert (np.diff([np.count_nonzero(frame.labels()) for frame in frames]) > 0).all()
    assert 4 <= len(frames[0].leaves) <= 7 and 10 <= len(frames[-1].leaves) <= 15


def test_one_series_is_exported_whole_by_two_workers(real_data, tmp_path):
    plan = plan_series([real_data / "growth_series"])
    track_files(plan, tmp_path, workers=Workers(2))
    assert len(list(tmp_path.glob("labels/*.tif"))) == 11
