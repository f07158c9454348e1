import numpy as np
from PIL import Image

from napari_leafseg.geometry import project
from napari_leafseg.io.models import default_model
from napari_leafseg.simulate import simulate_trial
from napari_leafseg.tracking.registration import register
from napari_leafseg.tracking.track import track
from napari_leafseg.tracking.tracker import UNMATCHED
from napari_leafseg.tracking.views import landmarks_of


def test_a_photo_of_another_tray_of_the_same_make_is_not_registered():
    own, other = simulate_trial(3, trays=2, pots=(2, 2), days=9, pot_pixels=110).trays
    photos = own.photo(0), own.photo(1), other.photo(2), own.photo(3)
    results = list(track([photo.image for photo in photos], default_model()))
    assert [result.note for result in results] == ["", "", UNMATCHED, ""]
    assert [result.transform is None for result in results] == [False, False, True, False]


def test_a_seedling_that_comes_up_late_is_found_as_the_others_grow():
    (tray,) = simulate_trial(3, trays=1, pots=(1, 2), pot_pixels=150, zoom=0, tilt=0).trays
    later = [tray.photo(day).image for day in (9, 10, 11)]
    del tray.plants["A2"]
    results = track([tray.photo(day).image for day in (3, 4, 6)] + later, default_model())
    counts = [len(result.frame.plants) for result in results]
    assert counts[:3] == [1, 1, 1] and counts[-2:] == [2, 2]


def test_coarse_perlite_gives_no_plant():
    tray = simulate_trial(4, trays=2, genotypes=2).trays[1]
    photo, corner = tray.photo(0), (slice(400, 1050), slice(850, 1300))
    (result,) = track([photo.image[corner]], default_model())
    on_leaves = photo.labels[corner] > 0
    for plant in result.frame.plants:
        own = [leaf.pixels.points for leaf in result.frame.leaves if leaf.plant == plant.id]
        assert on_leaves[*np.vstack(own).T].mean() > 0.7
    assert len(result.frame.plants) >= 5


def test_a_camera_in_the_same_place_with_another_tilt_is_not_taken_for_fixed(tmp_path):
    tray, views = simulate_trial(4, trays=2, genotypes=2).trays[1], []
    for day in 3, 4:
        Image.fromarray(tray.photo(day).image).save(tmp_path / "photo.jpg", quality=93)
        views.append(landmarks_of(np.array(Image.open(tmp_path / "photo.jpg"))))
    found = project(register(*views) @ tray.view(3), tray.corners)
    np.testing.assert_allclose(found, project(tray.view(4), tray.corners), atol=1)
