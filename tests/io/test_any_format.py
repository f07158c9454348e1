"""One photo gives the same leaves however it was saved, and wherever it lies."""

import csv
import os
import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from napari_leafseg.batch import Workers, segment_files
from napari_leafseg.io.imaging.folders import find_images
from napari_leafseg.io.imaging.images import read_image, read_labels, read_shape
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.store.project import Project
from napari_leafseg.measuring import measure_files
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.traits.scores import score_labels


def saved(**options):
    return lambda path, rgb: Image.fromarray(rgb).save(path, **options)


def tiff(convert, **options):
    return lambda path, rgb: tifffile.imwrite(path, convert(rgb), photometric="rgb", **options)


def on_its_side(**options):
    def write(path, rgb):
        picture = Image.fromarray(np.rot90(rgb))
        picture.getexif()[274] = 6
        if path.suffix.lower() == ".heic":
            picture.info["exif"] = picture.getexif().tobytes()
            pillow_heif.from_bytes("RGB", picture.size, picture.tobytes()).save(
                path, exif=picture.info["exif"], **options
            )
        else:
            picture.save(path, exif=picture.getexif(), **options)

    return write


def opaque(rgb):
    return np.dstack([rgb, np.full_like(rgb[..., 0], 255)])


def png16(path, rgb):
    path.write_bytes(imagecodecs.png_encode(rgb * np.uint16(257)))


LOSSLESS = {
    "plain.png": saved(),
    "plain.BMP": saved(),
    "Pflanze Nr. 3 (grün) 葉 نبات.PNG": saved(),
    "is a bitmap.jpg": saved(format="BMP"),
    "alpha.png": lambda path, rgb: Image.fromarray(opaque(rgb)).save(path),
    "16 bits.png": png16,
    "turned.png": on_its_side(),
    "lzw.tif": saved(compression="tiff_lzw"),
    "alpha.tiff": tiff(opaque, extrasamples=["unassalpha"]),
    "planar.TIF": tiff(lambda rgb: np.moveaxis(rgb, 2, 0), planarconfig="separate"),
    "16 bits.tif": tiff(lambda rgb: rgb * np.uint16(257), byteorder=">"),
    "12 bits in 16.tif": tiff(lambda rgb: rgb * np.uint16(16)),
    "float.tif": tiff(lambda rgb: rgb / np.float32(255)),
    "turned.tif": tiff(np.rot90, extratags=[(274, "H", 1, 6)]),
}
LOSSY = {
    "plain.jpg": saved(quality=95),
    "turned.JPEG": on_its_side(quality=95, progressive=True),
    "turned.HEIC": on_its_side(quality=90),
}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def photo():
    look = {"modality": "colour", "ground": "soil", "neighbours": 0, "stress": 0}
    return simulate_plant(5, size=112, diameter=80, leaf_count=6, **look).image[:, 8:]


@pytest.fixture(scope="module")
def results(photo, tmp_path_factory):
    """Each file's labels and rows, from one run on a folder that has the usual clutter too."""
    folder = tmp_path_factory.mktemp("photos")
    for name, write in (LOSSLESS | LOSSY).items():
        write(folder / name, photo)
    Image.fromarray(photo[..., 1]).save(folder / "grey.png")
    for name in "Thumbs.db", ".DS_Store", "._plain.png", "desktop.ini", "~$samples.xlsx":
        (folder / name).write_bytes(b"\0\5\26\7")
    (folder / "samples.csv").write_text("image,genotype\nplain.png,Col-0\n", "utf-8")
    report = segment_files([folder], folder / "out", workers=Workers(1))
    assert report.failures == []
    rows = rows_of(folder / "out/leaves.csv")
    with Project(report.project, read_only=True) as project:
        labels = {entry.name: project.read_frame(entry.id).labels() for entry in project.entries()}
    return {name: (labels[name], [x for x in rows if x["image"] == name]) for name in labels}


def test_every_photo_is_done_and_nothing_else(results):
    assert results.keys() == {*LOSSLESS, *LOSSY, "grey.png"}
    assert all(len(rows) >= 5 for _, rows in results.values())


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_copy_gives_the_very_same_leaves(results, name):
    (labels, rows), (expected, expected_rows) = results[name], results["plain.png"]
    np.testing.assert_array_equal(labels, expected)
    for row, other in zip(rows, expected_rows, strict=True):
        assert float(row["green_mean"]) == pytest.approx(float(other["green_mean"]), rel=0.01)


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_copy_gives_the_same_leaves_but_for_their_edges(results, name):
    (labels, rows), (expected, expected_rows) = results[name], results["plain.png"]
    assert len(rows) == len(expected_rows)
    assert next(iter(score_labels(labels, expected).values())) > 95


@pytest.mark.parametrize("name", LOSSLESS | LOSSY)
def test_the_header_gives_the_upright_size(photo, tmp_path, name):
    (LOSSLESS | LOSSY)[name](tmp_path / name, photo)
    assert read_shape(tmp_path / name) == read_image(tmp_path / name).shape[:2] == photo.shape[:2]


@pytest.mark.parametrize("out", ["", "results"])
def test_nothing_that_was_published_is_taken_for_a_photo(photo, tmp_path, out):
    Image.fromarray(photo).save(tmp_path / "a.png")
    segment_files([tmp_path], tmp_path / out, publication=Publication())
    assert [image.name for image in find_images([tmp_path])] == ["a.png"]


def test_more_than_255_leaves_keep_their_ids(tmp_path):
    ids = np.append(np.arange(1, 300), 65535).astype(np.uint16).reshape(15, 20)
    labels = np.kron(ids, np.pad(np.ones((5, 5), np.uint16), (0, 1)))
    Image.fromarray(labels).save(tmp_path / "labels.png")
    Image.fromarray(np.uint8(labels > 0) * 200).save(tmp_path / "a.png")
    report = measure_files([tmp_path / "a.png"], tmp_path / "labels.png", tmp_path / "out")
    assert report.failures == []
    np.testing.assert_array_equal(read_labels(tmp_path / "out/labels/a.tif"), labels)
    rows = rows_of(tmp_path / "out/leaves.csv")
    assert sorted(int(row["leaf"]) for row in rows) == ids.ravel().tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have only Unicode names.")
def test_a_name_that_is_not_unicode_is_named_and_stops_nothing(photo, tmp_path):
    for name in "a.png", os.fsdecode("grün.png".encode("latin-1")):
        Image.fromarray(photo).save(tmp_path / name)
    report = segment_files([tmp_path], tmp_path / "out")
    assert list(report.leaf_counts) == ["a.png"]
    assert ["Rename it" in failure for failure in report.failures] == [True]
