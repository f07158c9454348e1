import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import find_images
from napari_leafseg.io.imaging.images import read_image, read_labels, read_mask
from napari_leafseg.io.imaging.labels import label_frames

RGB = np.random.default_rng(0).integers(1, 256, (12, 20, 3), np.uint8)
LABELS = np.zeros((12, 20), np.uint8)
LABELS[1:4, 2:6], LABELS[6:9, 10:18] = 3, 7
COLOURS = np.array([(0, 0, 0), *[(30 * i, 255 - 30 * i, 9) for i in range(1, 8)]], np.uint8)
INVERTING_LUT = np.repeat(np.arange(255, -1, -1), 3)


def save_palette(path, indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(colours.ravel().tolist())
    picture.save(path)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "Blätter 葉.PNG"])
def test_lossless_formats_read_back_exactly(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), RGB)


@pytest.mark.parametrize("image", [RGB, RGB[..., 0]])
def test_sixteen_bit_png_keeps_its_low_bits(tmp_path, image):
    twelve_bit = image.astype(np.uint16) * 16 + 3
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(twelve_bit))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), twelve_bit)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, ">u2"])
def test_planar_compressed_tiff(tmp_path, dtype):
    planes = np.moveaxis(RGB, 2, 0).astype(dtype)
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}
    tifffile.imwrite(tmp_path / "a.tif", planes, **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_palette_is_colour_in_a_photo_and_id_in_labels(tmp_path, name):
    save_palette(tmp_path / name, LABELS, COLOURS)
    np.testing.assert_array_equal(read_image(tmp_path / name), COLOURS[LABELS])
    np.testing.assert_array_equal(read_labels(tmp_path / name), LABELS)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparent_pixels_are_black(tmp_path, name):
    Image.fromarray(np.dstack([RGB, (LABELS > 0) * np.uint8(255)])).save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), RGB * (LABELS > 0)[..., None])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_obeyed(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for name in ("a.jpg", "a.png"):
        Image.fromarray(RGB).save(tmp_path / name, exif=exif)
        with Image.open(tmp_path / name) as picture:
            upright = np.array(ImageOps.exif_transpose(picture))
        np.testing.assert_array_equal(read_image(tmp_path / name), upright)
    tifffile.imwrite(tmp_path / "a.tif", RGB, extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), upright)


@pytest.mark.parametrize("name", ["bad.png", "bad.jpg", "bad.tif"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_cut_off_file_is_named(tmp_path, name, kept):
    path = tmp_path / name
    Image.fromarray(np.tile(RGB, (9, 9, 1))).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(LeafsegError, match=name):
        read_image(path)


def test_a_palette_too_short_for_its_pixels_is_damage(tmp_path):
    save_palette(path := tmp_path / "a.tif", LABELS, COLOURS)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ColorMap"].overwrite([0, 300] * 3)
    with pytest.raises(LeafsegError, match=r"a\.tif: the file is damaged"):
        read_image(path)


def test_stack_is_not_mistaken_for_colour(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([LABELS] * 3), photometric="minisblack")
    with pytest.raises(LeafsegError, match="stack"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("background", [(0, 0, 0), (255, 255, 255)])
def test_colour_labels_are_numbered(tmp_path, background):
    Image.fromarray(np.vstack([background, COLOURS[1:]]).astype(np.uint8)[LABELS]).save(
        tmp_path / "a.png"
    )
    np.testing.assert_array_equal(
        read_labels(tmp_path / "a.png"), (LABELS == 3) + 2 * (LABELS == 7)
    )


@pytest.mark.parametrize(
    ("frame", "photometric"),
    [(LABELS, "miniswhite"), (np.where(LABELS, LABELS, np.nan).astype("f4"), "minisblack")],
)
def test_a_stack_of_labels_has_the_ids_that_one_image_has(tmp_path, frame, photometric):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([frame] * 2), photometric=photometric)
    np.testing.assert_array_equal(list(label_frames(tmp_path / "a.tif")), [LABELS] * 2)


def test_a_stack_of_colour_labels_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([COLOURS[LABELS]] * 2))
    with pytest.raises(LeafsegError, match="stack in colour"):
        list(label_frames(tmp_path / "a.tif"))


def test_large_ids_do_not_wrap_round(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS.astype(np.int32) << 16)
    assert np.unique(read_labels(tmp_path / "a.tif")).tolist() == [0, 1, 2]


def test_what_cannot_be_labels_is_refused(tmp_path):
    Image.fromarray(LABELS).save(tmp_path / "a.jpg")
    tifffile.imwrite(tmp_path / "a.tif", LABELS / 2)
    for name in ("a.jpg", "a.tif"):
        with pytest.raises(LeafsegError, match=name):
            read_labels(tmp_path / name)


def test_every_spelling_of_a_mask(tmp_path):
    mask = LABELS > 0
    white = mask * np.uint8(255)
    for index, array in enumerate([mask, mask * np.uint8(1), white, np.dstack([white] * 3)]):
        Image.fromarray(array).save(tmp_path / f"{index}.png")
    Image.fromarray(white).save(tmp_path / "lossy.jpg")
    save_palette(tmp_path / "swapped.png", ~mask * np.uint8(1), COLOURS[[1, 0]])
    Image.fromarray(~white).save(tmp_path / "black on white.png")
    Image.fromarray(~white).save(tmp_path / "black on white.jpg")
    Image.fromarray(np.uint8(2) - mask).save(tmp_path / "ilastik.tif")
    save_palette(tmp_path / "imagej.png", white, INVERTING_LUT)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_mask(path), mask, err_msg=path.name)


def test_a_plant_that_reaches_the_edge_is_still_the_plant(tmp_path):
    mask = np.ones(LABELS.shape, bool)
    mask[:4, :9] = False
    Image.fromarray(mask).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png"), mask)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_photo_is_no_mask(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name)
    with pytest.raises(LeafsegError, match=f"{name} is not a mask"):
        read_mask(tmp_path / name)


def test_a_black_leaf_in_a_palette_is_not_the_background(tmp_path):
    labels = np.where(LABELS == 7, np.uint8(255), LABELS)
    save_palette(tmp_path / "a.png", labels, INVERTING_LUT)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.png"), labels)


def test_folders_give_photos_only_in_natural_order(tmp_path):
    touch(tmp_path, "p10.JPG", "p2.png", "._p2.png", "notes.txt", "day/p2.tiff", "masks/p2.png")
    touch(tmp_path, "x_rgb.png", "x_fg.png", "x_label.png", "x_centers.png")
    touch(tmp_path, "out/project.leafseg", "out/labels/p2.tif", "out/overlays/p2.jpg")
    found = find_images([tmp_path, tmp_path / "p2.png"], exclude=[tmp_path / "masks"])
    assert [image.name for image in found] == ["p2.png", "p10.JPG", "x_rgb.png", "day/p2.tiff"]


def test_equal_names_in_two_folders_get_their_folder(tmp_path):
    touch(tmp_path, "wet/a.png", "dry/a.png")
    found = find_images([tmp_path / "wet", tmp_path / "dry/a.png"])
    assert [image.name for image in found] == ["wet/a.png", "dry/a.png"]
