"""Whatever happened to a file, reading it gives a result or an error that names it.

Set LEAFSEG_MANGLINGS to try more damaged copies of each file.
"""

import os
import zipfile
from contextlib import closing, contextmanager
from datetime import datetime
from io import BytesIO

import imagecodecs
import numpy as np
import openpyxl
import pillow_heif
import pytest
import tifffile
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.io.imaging.images import (
    read_image,
    read_labels,
    read_mask,
    read_shape,
    read_thumbnail,
)
from napari_leafseg.io.imaging.matrices import is_table
from napari_leafseg.io.imaging.stacks import Stack
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.models import default_model, load_model, model_to_bytes
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_array
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.summaries import Summaries
from napari_leafseg.io.timelapse.loggers import read_logger
from napari_leafseg.io.timelapse.readings import read_still
from napari_leafseg.leaves import Exclusion, Frame, Plant, Target

# A warning would reach the user as a line of source.
# Pillow's are hidden by the reader, whose filter pytest undoes.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning:PIL.*")

MANGLINGS = int(os.environ.get("LEAFSEG_MANGLINGS", 60))
SCENE = 20 + 0.25 * np.arange(48, dtype=np.float32).reshape(6, 8)
PHOTO = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
FRAMES = SCENE + np.arange(5, dtype=np.float32)[:, None, None]
TOKENS = [
    *(bytes([byte]) for byte in b"\t\n\r ,;|\"'.:-/09eE%"),
    *(b"nan", b"inf", b"1e999", b"9" * 30, b"Frame 2", b"sep=", b"time", b"\xb0F", b"\xff\xfe"),
    *("²".encode(), "٣".encode(), b"\xff\xff\xff\x7f", b"\0\0\0\0"),
]


def mangled(data, rng):
    """Return `data` cut short, or with parts changed, zeroed, lost, repeated or added."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        start = int(len(data) * rng.random() ** rng.choice([1, 3]))  # Headers come first.
        part = slice(start, start + int(rng.geometric(rng.choice([0.5, 0.02]))))
        token = TOKENS[rng.integers(len(TOKENS))]
        match rng.integers(9):
            case 0:
                del data[start:]
            case 1:
                data[part] = bytes(len(data[part]))
            case 2:
                del data[part]
            case 3:
                data[part] *= 2
            case 4:
                data[start:start] = token
            case 5 | 6:
                data[start : start + len(token)] = token
            case _:
                data[start : start + 1] = rng.bytes(1)
    return bytes(data)


def mangled_inside(data, rng):
    """Return a zip that is whole, but one of whose members is not."""
    with zipfile.ZipFile(BytesIO(data)) as old, zipfile.ZipFile(out := BytesIO(), "w") as new:
        chosen = rng.choice([name for name in old.namelist() if not name.endswith(".onnx")])
        for name in old.namelist():
            new.writestr(name, mangled(old.read(name), rng) if name == chosen else old.read(name))
    return out.getvalue()


def damaged_copies(path, mangle=mangled, share=1.0):
    """Put each in the place of the file in turn."""
    data = path.read_bytes()
    for seed in range(round(share * MANGLINGS)):
        path.write_bytes(copy := mangle(data, np.random.default_rng(seed)))
        yield copy


@contextmanager
def result_or_error_naming(path):
    try:
        yield
    except LeafsegError as error:
        assert path.name in str(error)
        assert len(str(error)) < 1000


def check_picture(path):
    with result_or_error_naming(path):
        shape = read_shape(path)
        image = read_image(path)
        assert image.size and image.shape in (shape, (*shape, 3))
        assert as_rgb8(image).shape == (*shape, 3)
    with result_or_error_naming(path):
        celsius = read_still(path, Thermal())[0].celsius
        assert celsius is None or -80 <= np.nanmedian(celsius) <= 150
    for read, dtype in (read_labels, np.uint16), (read_mask, bool), (read_thumbnail, np.uint8):
        with result_or_error_naming(path):
            assert read(path).dtype == dtype


def turned(path, picture):
    exif = Image.Exif()
    exif[274] = 6
    picture.save(path, exif=exif)


PICTURES = {
    "turned.jpg": lambda path: turned(path, Image.fromarray(PHOTO)),
    "turned.png": lambda path: turned(path, Image.fromarray(PHOTO).convert("RGBA")),
    "palette.png": lambda path: Image.fromarray(PHOTO).quantize(8).save(path, transparency=0),
    "deep.png": lambda path: path.write_bytes(imagecodecs.png_encode(PHOTO.astype("u2") * 16)),
    "a.bmp": lambda path: Image.fromarray(PHOTO).save(path),
    "a.webp": lambda path: Image.fromarray(PHOTO).save(path),
    "a.heic": lambda path: pillow_heif.from_pillow(Image.fromarray(PHOTO)).save(path),
    "lzw.tif": lambda path: tifffile.imwrite(path, PHOTO, compression="lzw", metadata=None),
    "tiled.tif": lambda path: tifffile.imwrite(path, PHOTO, tile=(16, 16), bigtiff=True),
    "palette.tif": lambda path: Image.fromarray(PHOTO).quantize(8).save(path),
    "celsius.tif": lambda path: tifffile.imwrite(path, SCENE, metadata={"unit": "°C"}),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures(tmp_path, name):
    PICTURES[name](path := tmp_path / name)
    assert read_image(path).size
    for _ in damaged_copies(path):
        check_picture(path)


@pytest.mark.parametrize("png", [False, True])
def test_flir_jpegs(tmp_path, write_flir, png):
    write_flir(path := tmp_path / "a.jpg", SCENE, png=png)
    for _ in damaged_copies(path, share=2):
        check_picture(path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"ome": True},
        {"compression": "zlib", "metadata": None},
        {"photometric": "rgb", "planarconfig": "separate"},
    ],
)
def test_stacks(tmp_path, options):
    frames = FRAMES[:3] if "planarconfig" in options else FRAMES
    tifffile.imwrite(path := tmp_path / "stack.tif", frames, **options)
    for _ in damaged_copies(path):
        with result_or_error_naming(path), closing(Stack(path)) as stack:
            for index in {0, len(stack) // 2, len(stack) - 1}:
                with result_or_error_naming(path):
                    assert stack.read(index).shape[:2] == stack.shape


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"ome": True},
        {"metadata": None},
        {"compression": "lzw", "metadata": None},
    ],
)
def test_a_cut_off_stack_never_loses_or_changes_a_frame_in_silence(tmp_path, options):
    tifffile.imwrite(path := tmp_path / "stack.tif", FRAMES, **options)
    data = path.read_bytes()
    for length in np.random.default_rng(0).integers(len(data), size=MANGLINGS):
        path.write_bytes(data[:length])
        with result_or_error_naming(path), closing(Stack(path)) as stack:
            for index in range(len(stack)):
                np.testing.assert_array_equal(stack.read(index), FRAMES[index])
            assert len(stack) == len(FRAMES)


def lines_of(separator, decimal="."):
    rows = (separator.join(f"{value:.2f}" for value in row) for row in SCENE)
    return "\r\n".join(rows).replace(".", decimal)


@pytest.mark.parametrize(
    "text",
    [
        "8,6\n" + lines_of(","),
        "File:,a.jpg\n\nFrame 1," + lines_of(",").replace("\n", "\n,"),
        "[Settings]\nImageWidth=8\nImageHeight=6\nTempUnit=°C\n[Data]\n" + lines_of("\t", ","),
        lines_of(" ", ","),
    ],
)
def test_text_matrices(tmp_path, text):
    (path := tmp_path / "frame.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read_image(path), SCENE)
    for _ in damaged_copies(path):
        is_table(path)
        check_picture(path)


def check_logger(path, time_format=None):
    with result_or_error_naming(path):
        logger = read_logger(path, time_format=time_format)
        assert np.isfinite(logger.seconds).all() and (np.diff(logger.seconds) >= 0).all()
        assert all(-80 <= value <= 150 for value in logger.at("2024-05-13T08:15").values())


@pytest.mark.parametrize(
    ("top", "line", "time_format"),
    [
        ("time,T_wet (°C),RH", "2024-05-13 08:{0}0:00,2{0}.5,55", None),
        ("Bay 3\nDate;Time;air\n;;°F", "13.05.2024;08:{0}0;7{0},5", None),
        ("Date Time\tdry", "5/13/24 8:{0}0 AM\t2{0} °C", None),
        ("time,air", "45425.3{0}333,2{0}", None),
        ("Elapsed,air", "0:{0}0:00,2{0}", "since 2024-05-13 08:00"),
    ],
)
def test_loggers(tmp_path, top, line, time_format):
    (path := tmp_path / "log.csv").write_text("\n".join([top, *map(line.format, "0123")]), "utf-8")
    assert len(read_logger(path, time_format=time_format).seconds) == 4
    for _ in damaged_copies(path):
        check_logger(path, time_format)


@pytest.mark.parametrize("mangle", [mangled, mangled_inside])
def test_workbooks(tmp_path, mangle):
    book = openpyxl.Workbook()
    for row in ["time", "air"], *([datetime(2024, 5, 13, 8, m), 20 + m] for m in range(4)):
        book.active.append(row)
    book.save(path := tmp_path / "log.xlsx")
    assert len(read_logger(path).seconds) == 4
    for _ in damaged_copies(path, mangle, share=0.5):
        check_logger(path)


@pytest.mark.parametrize("mangle", [mangled, mangled_inside])
def test_models(tmp_path, mangle):
    (path := tmp_path / "a.leafmodel").write_bytes(model_to_bytes(default_model()))
    for copy in damaged_copies(path, mangle, share=0.25):
        with result_or_error_naming(path):
            assert np.isfinite(load_model(path).prior.gaussian.basis).all()
        assert path.read_bytes() == copy


def mangled_in_place(data, rng):
    """Return a database of the same length, damaged where it holds something."""
    start = rng.choice(np.flatnonzero(np.frombuffer(data, np.uint8)))
    part = data[start : start + 40]
    return data[:start] + (mangled(part, rng) + part)[: len(part)] + data[start + len(part) :]


@pytest.mark.parametrize("mangle", [mangled, mangled_in_place])
def test_projects(tmp_path, round_leaf, mangle):
    with Project(path := tmp_path / "a.leafseg", create=True) as project:
        excluded = (Exclusion(Target.LEAF, 2, "torn"),)
        leaves = round_leaf(2, (8, 6), 4, confidence=0.5), round_leaf(3, (8, 16), 4, manual=True)
        frame = Frame((16, 24), (Plant(1, (8, 11)),), leaves, exclusions=excluded)
        run = Run(project.store_model(b"model", "mine"), {"method": "full"})
        project.write_frame(add_array(project, PHOTO[..., 0] // 128, "photo").id, frame, run)
        project.update_settings(edge=2)
    for copy in damaged_copies(path, mangle, share=3):
        with result_or_error_naming(path), Project(path) as project:
            project.settings()
            Summaries(project).frames()
            for entry in project.entries():
                project.exclusions(entry.series_id)
                project.read_image(entry.id)
                for leaf in project.read_frame(entry.id).leaves:
                    assert leaf.landmarks.shape == (4, 2) and leaf.pixels.area
        assert path.read_bytes() == copy
