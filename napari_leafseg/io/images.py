"""Reading photos, thermal images, labels and masks, upright as their EXIF orientation says."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from PIL import ExifTags, Image, UnidentifiedImageError

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.flir import Conditions, thermogram_of
from napari_leafseg.io.matrices import TEXT_SUFFIXES, read_matrix
from napari_leafseg.io.units import Unit, unit_in

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"})
MOVIE_SUFFIXES = frozenset({".seq", ".csq"})
MAX_PIXELS = 80_000_000
PROJECT_NAME = "project.leafseg"
PICTURE_FOLDERS = ("labels", "overlays")
TABLES = ("leaves.csv", "plants.csv", "references.csv")

_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_CVPPP_COMPANION = re.compile(r"(.*)_(label|fg|centers)")


class ImageFile(NamedTuple):
    path: Path
    name: str
    """The path relative to the input folder, with forward slashes."""


@dataclass(frozen=True, eq=False)
class _Raster:
    values: np.ndarray
    """(H, W) grey values or palette indices, or (H, W, 3) colours."""
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None
    orientation: int = 1
    lossy: bool = False
    unit: Unit | None = None


def read_image(path: Path) -> np.ndarray:
    """Return a picture as (H, W) grey or (H, W, 3) RGB, in the file's own number type.

    Transparent parts are black. A FLIR JPEG gives its °C, and a text matrix its numbers.
    """
    return read_values(path, Conditions())[0]


def read_values(path: Path, conditions: Conditions) -> tuple[np.ndarray, Unit | None]:
    """Return `read_image` of a file, and the unit that it states. `conditions` are for FLIR's."""
    raster = _read(path, conditions)
    image = raster.values if raster.palette is None else raster.palette[raster.values]
    if image.dtype == bool:
        image = image.astype(np.uint8) * 255
    if raster.alpha is not None and 0 < raster.alpha.max() > raster.alpha.min():
        opacity = raster.alpha / np.float32(raster.alpha.max())
        image = (image * (opacity[..., None] if image.ndim == 3 else opacity)).astype(image.dtype)
    return upright(image, raster.orientation), raster.unit


def read_labels(path: Path) -> np.ndarray:
    """Return a grey, palette or colour label image as (H, W) uint16 ids, 0 for background.

    Grey values and palette indices are the ids. Colours, and ids over 65535, are numbered from 1.
    """
    raster = _read(path)
    if raster.lossy:
        raise LeafsegError(f"{path} is a JPEG, which blurs labels. Save them as PNG or TIFF.")
    return upright(as_labels(_label_values(raster), path), raster.orientation)


def as_labels(values: np.ndarray, path: Path) -> np.ndarray:
    """Return the (H, W) values of the file `path` as uint16 ids."""
    if values.ndim != 2:
        raise LeafsegError(f"{path} is a stack in colour. Save its labels as grey values.")
    if values.min() < 0 or (values.dtype.kind == "f" and not np.all(values == np.rint(values))):
        raise LeafsegError(f"{path} is not a label image: it has negative or fractional values.")
    if values.max() > 0xFFFF:
        ids = np.union1d(values, [0])
        if len(ids) > 0xFFFF:
            raise LeafsegError(f"{path} is not a label image: it has {len(ids)} different values.")
        values = np.searchsorted(ids, values)
    return values.astype(np.uint16)


def read_mask(path: Path) -> np.ndarray:
    """Return the (H, W) boolean plant mask of a file whose background is 0 or black."""
    raster = _read(path)
    if raster.lossy:
        brightness = np.atleast_3d(raster.values).max(2)
        return upright(brightness > brightness.max() / 2, raster.orientation)
    return upright(_label_values(raster) > 0, raster.orientation)


def find_images(paths: Iterable[Path], exclude: Iterable[Path] = ()) -> list[ImageFile]:
    """Return the given files, and the images in the given folders and below, in natural order.

    In folders, these are passed over: hidden files, the folders in `exclude`, this program's own
    outputs, and the annotations of a data set. A folder with no pictures gives its text matrices.
    A path that does not exist is returned, so that reading it reports it.
    """
    excluded = {folder.resolve() for folder in exclude}
    found: dict[Path, Path] = {}
    for given in paths:
        given = Path(os.path.abspath(given))  # noqa: PTH100 (resolve would rename links)
        if given.is_dir():
            found |= dict.fromkeys([*_images_below(given, excluded)] or list_matrices(given), given)
        else:
            found.setdefault(given, given.parent)
    names = [path.relative_to(root).as_posix() for path, root in found.items()]
    if len(set(names)) < len(names):
        levels = zip(*(root.parts for root in found.values()), strict=False)
        shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        names = ["/".join(path.parts[max(shared, 1) :]) for path in found]
    return [ImageFile(path, name) for path, name in zip(found, names, strict=True)]


def list_pictures(folder: Path) -> list[Path]:
    """Return the files of one folder that have an image suffix, in natural order."""
    return list_files(folder, SUFFIXES)


def list_matrices(folder: Path) -> list[Path]:
    """Return the text files of one folder that have its commonest suffix, in natural order."""
    files = [path for path in list_files(folder, TEXT_SUFFIXES) if path.name not in TABLES]
    suffixes = [path.suffix.lower() for path in files]
    commonest = max(sorted(TEXT_SUFFIXES), key=suffixes.count)
    return [path for path in files if path.suffix.lower() == commonest]


def list_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    return [p for p in _entries(folder) if p.suffix.lower() in suffixes and not p.is_dir()]


def list_folders(folder: Path) -> list[Path]:
    """Return the subfolders of one folder, without links back to a folder above."""
    here = folder.resolve()
    return [p for p in _entries(folder) if p.is_dir() and not here.is_relative_to(p.resolve())]


def natural_key(name: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _entries(folder: Path) -> list[Path]:
    try:
        shown = [path for path in sorted(folder.iterdir()) if path.name[0] != "."]
        return sorted(shown, key=lambda path: natural_key(path.name))
    except OSError as error:
        raise LeafsegError(f"Cannot read the folder {folder}: {error.strerror}.") from error


def _images_below(folder: Path, excluded: set[Path]) -> Iterator[Path]:
    pictures = list_pictures(folder)
    stems = {path.stem for path in pictures}
    for path in pictures:
        companion = _CVPPP_COMPANION.fullmatch(path.stem)
        if not (companion and f"{companion[1]}_rgb" in stems):
            yield path
    holds_outputs = (folder / PROJECT_NAME).exists() or (folder / "images").is_dir()
    for child in list_folders(folder):
        if not ((holds_outputs and child.name in PICTURE_FOLDERS) or child.resolve() in excluded):
            yield from _images_below(child, excluded)


def _read(path: Path, conditions: Conditions | None = None) -> _Raster:
    """With `conditions`, a FLIR JPEG gives its temperatures and not its rendering."""
    suffix = Path(path).suffix.lower()
    if suffix in MOVIE_SUFFIXES:
        raise movie_refusal(path)
    with plain_errors(path):
        if suffix in TEXT_SUFFIXES:
            values, unit = read_matrix(Path(path))
            return _Raster(values, unit=unit)
        return _read_tiff(path) if is_tiff(path) else _read_with_pillow(path, conditions)


def is_tiff(path: Path) -> bool:
    with Path(path).open("rb") as file:
        return file.read(4) in _TIFF_MAGIC


def tiff_unit(tiff: tifffile.TiffFile) -> Unit | None:
    """Return the unit that a float TIFF's description states. Counts would need a scale too."""
    page = tiff.series[0].keyframe
    named = re.findall(r'unit"?\s*[=:]\s*"?[^\n,}]*', page.description, re.IGNORECASE)
    text = re.sub(r"\\u00b0", "°", "\n".join(named), flags=re.IGNORECASE)
    return unit_in(text) if tiff.series[0].dtype.kind == "f" else None


def movie_refusal(path: Path) -> LeafsegError:
    return LeafsegError(
        f"{path} is a FLIR recording, which cannot be read. Open it in FLIR Research Studio or "
        "Thermal Studio, export every frame into one folder as CSV or 32-bit TIFF in °C, or as "
        "radiometric JPEG, and give that folder."
    )


@contextmanager
def plain_errors(path: Path | str) -> Iterator[None]:
    """Turn whatever reading the file raises into a sentence."""
    try:
        yield
    except LeafsegError:
        raise
    except Image.DecompressionBombError as error:
        raise too_large(path) from error
    except UnidentifiedImageError as error:
        raise LeafsegError(f"{path} is not a PNG, JPEG, BMP or TIFF image.") from error
    except Exception as error:  # decoders raise all kinds of errors on damaged files
        cause = getattr(error, "strerror", None) or f"the file is damaged ({error})"
        raise LeafsegError(f"Cannot read {path}: {cause}.") from error


def too_large(path: Path | str) -> LeafsegError:
    return LeafsegError(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Crop or shrink it.")


def _read_with_pillow(path: Path, conditions: Conditions | None) -> _Raster:
    with Image.open(path, formats=("PNG", "JPEG", "BMP")) as picture:
        if picture.width * picture.height > MAX_PIXELS:
            raise too_large(path)
        deep = picture.format == "PNG" and str(picture.tile[0][3]).endswith(";16B")
        if conditions and (thermogram := thermogram_of(picture)):
            raster = _Raster(thermogram.celsius(conditions), unit=Unit.CELSIUS)
        elif deep:  # Pillow would keep only 8 bits of each colour
            from imagecodecs import png_decode

            raster = _split_channels(png_decode(Path(path).read_bytes()))
        elif picture.mode == "P":
            indices = np.array(picture)
            palette = np.zeros((256, 3), np.uint8)
            colours = np.reshape(picture.getpalette() or [], (-1, 3))
            palette[: len(colours)] = colours
            transparent = "transparency" in picture.info
            alpha = np.array(picture.convert("RGBA"))[..., 3] if transparent else None
            raster = _Raster(indices, alpha, palette)
        else:
            rgb = picture.convert("RGB") if picture.mode == "CMYK" else picture
            raster = _split_channels(np.array(rgb))
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        return replace(raster, orientation=orientation, lossy=picture.format in ("JPEG", "MPO"))


def _read_tiff(path: Path) -> _Raster:
    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        sizes = {a: n for a, n in zip(series.axes, series.shape, strict=True) if n > 1 or a in "YX"}
        others = [axis for axis in sizes if axis not in "YX"]
        pages = sum(other.shape == series.shape for other in tiff.series)
        if pages > 1 or others not in ([], ["S"], ["C"]):
            raise LeafsegError(
                f"{path} is a stack of several images. Track it, or save each as its own file."
            )
        if page.imagelength * page.imagewidth > MAX_PIXELS:
            raise too_large(path)
        kind = tifffile.PHOTOMETRIC(page.photometric).name
        known = kind in ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE") or page.compression == 7
        channels = sizes[others[0]] if others else 1
        if not known or kind == "SEPARATED" or channels > 4 or series.dtype.kind not in "buif":
            raise LeafsegError(f"{path} is neither a grey nor an RGB image. Save it as one.")
        values = series.asarray().reshape(tuple(sizes.values()))
        if others:
            values = np.moveaxis(values, list(sizes).index(others[0]), -1)
        raster = _split_channels(values)
        if not any(page.extrasamples):  # a further band, such as near infrared, is no alpha
            raster = replace(raster, alpha=None)
        if kind == "PALETTE" and page.colormap is not None:
            colours = page.colormap.T
            palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            raster = replace(raster, values=raster.values.astype(np.uint16), palette=palette)
        orientation = int(page.tags.valueof("Orientation", 1))
        return replace(raster, orientation=orientation, unit=tiff_unit(tiff))


def _split_channels(values: np.ndarray) -> _Raster:
    if values.ndim == 2:
        return _Raster(values)
    channels = values.shape[2]
    colour = values[..., :3] if channels >= 3 else values[..., 0]
    return _Raster(colour, values[..., -1] if channels in (2, 4) else None)


def _label_values(raster: _Raster) -> np.ndarray:
    values = raster.values
    if raster.palette is not None and raster.palette[0].any():
        black = raster.palette.max(1)[values] == 0
        if black.any():  # an editor reordered the palette, so index 0 is not the background
            values = np.where(black, 0, np.where(values == 0, int(values.max()) + 1, values))
    if values.ndim == 3:
        if (values == values[..., :1]).all():
            values = values[..., 0]
        else:
            scaled = values * 255 if values.dtype.kind == "f" else values
            values = scaled.astype(np.int64) @ np.array([1 << 32, 1 << 16, 1])
            if values.all():  # no black: the background is the commonest colour
                colours, counts = np.unique(values, return_counts=True)
                values[values == colours[counts.argmax()]] = 0
            values[values > 0] += 0x10000  # so that colours are always numbered from 1
    if raster.alpha is not None and raster.alpha.any():
        values = np.where(raster.alpha > 0, values, 0)
    return values


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    if orientation in (3, 4, 7, 8):
        image = image[::-1]
    return np.ascontiguousarray(image)
