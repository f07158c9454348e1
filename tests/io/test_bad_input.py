"""Input that cannot give leaves gets the right result or a plain message, and stops nothing."""

import csv
import struct
import tracemalloc
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

from napari_leafseg.cli import app
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import MAX_TEXT_BYTES
from napari_leafseg.io.imaging.images import read_image, read_shape, read_thumbnail
from napari_leafseg.io.imaging.stacks import MAX_FRAMES, open_stack
from napari_leafseg.simulate import simulate_ground, simulate_plant

TINY = np.zeros((16, 16, 3), np.uint8)


@pytest.fixture(scope="module")
def plant():
    look = {"modality": "colour", "ground": "soil", "neighbours": 0}
    return simulate_plant(5, size=96, diameter=70, leaf_count=5, **look)


@pytest.fixture
def leafseg(tmp_path, monkeypatch):
    """Run a command on the folder `in`; give its status, its errors, and plants.csv by image."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()

    def run(line):
        result = CliRunner().invoke(
            app, [*line.split(), "in", "--out", "out"], catch_exceptions=False
        )
        assert "Unexpected" not in result.output
        with (tmp_path / "out/plants.csv").open(encoding="utf-8") as file:
            counts = {row["image"]: row["leaf_count"] for row in csv.DictReader(file)}
        errors = [line for line in result.output.splitlines() if line.startswith("Error")]
        return result.exit_code, errors, counts

    return run


def test_cut_off_and_empty_files_are_named_and_the_rest_is_done(leafseg, plant, tmp_path):
    picture = Image.fromarray(plant.image)
    picture.save("in/good.png")
    bad = ["cut.bmp", "cut.jpg", "cut.png", "cut.tif", "cut.webp"]
    for path in (tmp_path / "in" / name for name in bad):
        picture.save(path)
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    picture.save(whole := BytesIO(), "JPEG")
    content = whole.getvalue()
    others = {
        "empty.png": b"",
        "text.jpg": b"<html>Please sign in</html>",
        "zeros.jpg": content[: len(content) // 2].ljust(len(content), b"\0"),
    }
    for name, content in others.items():
        (tmp_path / "in" / name).write_bytes(content)
    status, errors, counts = leafseg("segment --workers 1")
    assert (status, counts) == (1, {"good.png": "5"})
    assert all(name in error for name, error in zip([*bad, *others], errors, strict=True))


def test_images_with_no_plant_have_no_leaves(leafseg):
    Image.fromarray(simulate_ground(3, 96, "colour")).save("in/soil.png")
    flat = {"black": 0, "white": (255, 255, 255), "green": (60, 140, 40)}
    for name, colour in flat.items():
        Image.new("RGB", (96, 64), colour).save(f"in/{name}.png")
    Image.new("RGBA", (96, 64)).save("in/transparent.png")
    Image.new("RGB", (1, 1)).save("in/one pixel.png")
    Image.new("L", (3000, 2)).save("in/strip.png")
    tifffile.imwrite("in/warm.tif", np.full((64, 96), 21.5, np.float32))
    tifffile.imwrite("in/nan.tif", np.full((64, 96), np.nan, np.float32))
    status, errors, counts = leafseg("segment --workers 1")
    assert (status, errors, list(counts.values())) == (0, [], ["0"] * 9)


@pytest.mark.parametrize("command", ["segment --masks", "segment --outlines", "measure --labels"])
def test_masks_and_labels_of_the_wrong_size(leafseg, plant, tmp_path, command):
    (tmp_path / "given").mkdir()
    image, labels = plant.image[:, 4:], plant.labels[:, 4:].astype(np.uint8)
    for name, given in ("good", labels), ("small", labels[::2, ::2]), ("turned", labels.T):
        Image.fromarray(image).save(f"in/{name}.png")
        Image.fromarray(given).save(f"given/{name}.png")
    status, (small, turned), counts = leafseg(f"{command} given")
    assert (status, counts) == (1, {"good.png": "5"})
    assert "small.png is 46 x 48 pixels" in small and "92 x 96" in small
    assert "EXIF" in turned and "EXIF" not in small


def test_a_frame_of_one_value_gives_no_made_up_leaf(leafseg, plant, tmp_path):
    for day, image in enumerate([plant.image, plant.image * 0, plant.image], 1):
        Image.fromarray(image).save(f"in/2024-05-0{day}.png")
    _, _, counts = leafseg("track")
    first, dark, last = counts.values()
    assert (first, last) == ("5", "5")
    assert dark in ("", "0")


def huge_png(side):
    data = bytearray(imagecodecs.png_encode(TINY))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return data


def huge_jpeg(side):
    data = bytearray(imagecodecs.jpeg_encode(TINY))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    return data


def huge_bmp(side):
    data = bytearray(imagecodecs.bmp_encode(TINY))
    struct.pack_into("<ii", data, 18, side, side)
    return data


def huge_tiff(side):
    tifffile.imwrite(file := BytesIO(), TINY, compression="zlib", metadata=None)
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        for name in "ImageWidth", "ImageLength":
            tiff.pages.first.tags[name].overwrite(side)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
@pytest.mark.parametrize("huge", [huge_png, huge_jpeg, huge_bmp, huge_tiff])
def test_a_huge_image_is_refused_from_its_header(tmp_path, huge, side):
    (path := tmp_path / "huge.tif").write_bytes(huge(side))
    for read in read_image, read_shape, read_thumbnail:
        with pytest.raises(LeafsegError, match=r"huge\.tif has over 250 megapixels"):
            read(path)


@pytest.mark.parametrize("huge", [huge_png, huge_jpeg, huge_bmp, huge_tiff])
def test_200_megapixels_are_within_the_limit(tmp_path, huge):
    (path := tmp_path / "phone.jpg").write_bytes(huge(14_200))
    assert read_shape(path) == (14_200, 14_200)


def test_a_huge_text_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "a.csv").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    tracemalloc.start()
    with pytest.raises(LeafsegError, match=r"a\.csv has over 100 MB"):
        read_image(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_a_stack_of_too_many_frames_is_refused(tmp_path):
    frames = np.zeros((MAX_FRAMES + 1, 2, 5), np.uint8)
    options = {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}
    tifffile.imwrite(path := tmp_path / "long.tif", frames, **options)
    with pytest.raises(LeafsegError, match=r"long\.tif has over 100,000 frames"):
        open_stack(path)
