import numpy as np
import pytest
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.store.intake import add_array
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame, Plant


def write(folder, values, size=(8, 6)):
    for name, value in values.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size, value).save(folder / name)


@pytest.mark.parametrize(
    "layout",
    [
        {"images/a.BMP": 90, "labels/a.tif": 2, "images/unlabelled.png": 7},
        {"images/d1/a.png": 90, "images/d2/a.png": 7, "labels/d1/a.png": 2},
        {"a_rgb.png": 90, "a_label.png": 2, "a_fg.png": 1, "a_centers.png": 1},
        {"images/a_rgb.png": 90, "labels/a_label.png": 2},
    ],
)
def test_labels_are_paired_with_their_photo(tmp_path, layout):
    write(tmp_path, layout)
    (annotation,) = read_dataset(tmp_path)
    assert (annotation.image[0, 0], annotation.labels[0, 0]) == (90, 2)


@pytest.mark.parametrize("name", ["a.png", "labels/a.png"])
def test_labels_alone(tmp_path, name):
    write(tmp_path, {name: 2})
    (annotation,) = read_dataset(tmp_path)
    assert (annotation.image, annotation.labels[0, 0]) == (None, 2)


@pytest.mark.parametrize(
    ("images", "message"),
    [(["b.png"], "has no image"), (["a.png", "a.bmp"], "Remove one"), (["a.png"], "8 x 6 pixels")],
)
def test_a_pair_that_does_not_fit_is_named(tmp_path, images, message):
    write(tmp_path, {"labels/a.png": 1})
    write(tmp_path / "images", dict.fromkeys(images, 9), size=(6, 8))
    with pytest.raises(LeafsegError, match=message):
        read_dataset(tmp_path)


def test_a_project_gives_the_plants_that_she_corrected(tmp_path, round_leaf):
    plants = Plant(1, (20, 20)), Plant(2, (20, 70))
    leaves = round_leaf(1, (20, 10), 8), round_leaf(2, (20, 80), 8, plant=2)
    hers = round_leaf(3, (20, 30), 8, manual=True)
    with Project(tmp_path / "project.leafseg", create=True) as project:
        for value in (1, 2):
            entry = add_array(project, np.full((40, 90), value), f"image {value}")
            project.write_frame(entry.id, Frame((40, 90), plants, leaves))
        assert len(read_dataset(project.path)) == 2
        project.write_frame(entry.id, Frame((40, 90), plants, (*leaves, hers)))
        (annotation,) = read_dataset(tmp_path)
    assert np.unique(annotation.labels).tolist() == [0, 1, 3]
    assert (annotation.image[0, 0], annotation.centres.tolist()) == (2, [[20, 20]])
    assert list(annotation.transitions) == [3]
