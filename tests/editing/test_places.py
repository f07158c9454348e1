import numpy as np
import pytest
from PIL import Image

from napari_leafseg.editing.albums import list_images
from napari_leafseg.editing.places import Picture, new_model_path, places_for_array
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.samples import sample_image

TRIANGLE = np.array([[2.0, 2], [2, 18], [18, 10]])


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "photos" / "day 1" / "pflänzchen.png"
    path.parent.mkdir(parents=True)
    Image.new("RGB", (30, 20), "green").save(path)
    return path


def first_document(session, path):
    return session.document(list_images(path)[0].load(session)[1])


def test_looking_writes_nothing(session, photo):
    first_document(session, photo)
    assert list(photo.parent.iterdir()) == [photo]


@pytest.mark.parametrize("folder_first", [True, False])
def test_work_comes_back_however_the_image_is_opened(session, photo, folder_first):
    first, second = (photo.parents[1], photo)[:: 1 if folder_first else -1]
    document = first_document(session, first)
    document.edit_outlines(drawn=[TRIANGLE])
    project = document.project.store.path
    assert project.parent == photo.parents[int(folder_first)].resolve()
    for path in second, project:
        session.close()
        assert len(first_document(session, path).frame.leaves) == 1


def test_an_array_is_found_by_content_under_another_name(session, data_folder):
    pixels = np.arange(600.0).reshape(30, 20).T

    def document(name):
        return session.document(Picture(name, (20, 30), places_for_array(pixels, name), pixels))

    document("a/b: c").edit_outlines(drawn=[TRIANGLE])
    session.close()
    assert len(document("renamed").frame.leaves) == 1
    assert document("renamed").project.store.path.is_relative_to(data_folder.resolve())


def test_a_shipped_sample_is_saved_in_the_data_folder(session, data_folder):
    picture = list_images(sample_image("rosette"))[0].load(session)[1]
    assert all(place.is_relative_to(data_folder.resolve()) for place in picture.places)


def test_a_folder_that_cannot_be_written_gives_way_to_the_data_folder(session, photo, data_folder):
    (photo.parent / ".project.leafseg.lock").mkdir()  # Permissions would not stop root.
    document = first_document(session, photo)
    document.edit_outlines(drawn=[TRIANGLE])
    assert document.project.store.path.is_relative_to(data_folder.resolve())
    session.close()
    assert len(first_document(session, photo).frame.leaves) == 1


def test_a_second_window_cannot_write_the_same_project(session, photo):
    first_document(session, photo).edit_outlines(drawn=[TRIANGLE])
    with pytest.raises(LeafsegError, match="another window"):
        first_document(Session(), photo)


def test_a_changed_file_keeps_its_leaves_and_is_flagged(session, photo):
    first_document(session, photo).edit_outlines(drawn=[TRIANGLE])
    session.close()
    Image.new("RGB", (30, 20), "red").save(photo)
    document = first_document(session, photo)
    assert document.snapshot.stale and len(document.frame.leaves) == 1


def test_a_new_model_overwrites_no_other():
    first = new_model_path("tray")
    first.parent.mkdir(parents=True)
    first.touch()
    assert new_model_path("tray").name == "tray-2.leafmodel"
