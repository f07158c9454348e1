"""Reading photos, thermal images, labels and masks, upright as their EXIF says."""

from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.io.imaging.flir import JPEG_SUFFIXES, Conditions, thermogram_of
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES, read_matrix, rim_of
from napari_leafseg.io.imaging.rasters import (
    FORMATS,
    Raster,
    open_picture,
    orientation_of,
    plain_errors,
    read_picture,
    upright,
    upright_shape,
)
from napari_leafseg.io.imaging.stacks import Stack, open_stack
from napari_leafseg.io.imaging.tiffs import is_tiff, read_tiff
from napari_leafseg.io.imaging.units import Unit

SUFFIXES = JPEG_SUFFIXES | {".png", ".heic", ".heif", ".hif", ".webp", ".bmp", ".tif", ".tiff"}
MOVIE_SUFFIXES = frozenset({".seq", ".csq"})

_RAW_SUFFIXES = ".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2"
_BACKGROUND_RIM = 0.9
_FULLEST_MASK = 0.98
_BLURRED_SHARE = 0.1  # of a lossy mask's pixels are neither black nor white


def read_image(path: Path) -> np.ndarray:
    """Return a picture as (H, W) grey or (H, W, 3) RGB, in the file's own number type.

    Transparent parts are black. A FLIR JPEG gives its °C, and a text matrix its numbers.
    """
    return read_values(path, Conditions())[0]


def read_values(path: Path, conditions: Conditions) -> tuple[np.ndarray, Unit | None]:
    """Return `read_image` of a file, and the unit that it states. `conditions` are for FLIR's."""
    raster = _read(path, conditions)
    return raster.image(), raster.unit


def read_shape(path: Path) -> tuple[int, int]:
    """Return the upright (H, W) of an image, or of a stack's frames, from the header."""
    with plain_errors(path):
        if Path(path).suffix.lower() not in SUFFIXES:
            height, width = read_image(path).shape[:2]
            return height, width
        if is_tiff(path):
            with closing(Stack(path)) as stack:
                return stack.shape
        with open_picture(path) as picture:
            thermogram = thermogram_of(picture)
            width, height = thermogram.size if thermogram else picture.size
            return upright_shape(height, width, orientation_of(picture))


def read_thumbnail(path: Path, side: int = 128) -> np.ndarray:
    """Return an image, or a stack's first frame, as uint8 RGB of at most `side` pixels each way."""
    if stack := open_stack(path):
        with closing(stack):
            image = stack.read(0)
    else:
        image = _read(path, Conditions(), side).image()
    step = max(1, max(image.shape[:2]) // (4 * side))
    picture = Image.fromarray(as_rgb8(image[::step, ::step]))
    picture.thumbnail((side, side))
    return np.array(picture)


def read_labels(path: Path) -> np.ndarray:
    """Return a grey, palette or colour label image as (H, W) uint16 ids, 0 for background.

    Grey values and palette indices are the ids. Colours, and ids over 65535, are numbered from 1.
    """
    return labels_in(_read(path), path)


def labels_in(raster: Raster, path: Path) -> np.ndarray:
    """Like `read_labels`, for pixels that were read from the file `path`."""
    if raster.lossy:
        raise LeafsegError(
            f"{path} is a JPEG or the like, which blurs labels. Save them as PNG or lossless TIFF."
        )
    values = _label_values(raster)
    # Leaves are patches of one value, whereas most pixels of a photo differ from the next.
    if np.count_nonzero(values[:, 1:] != values[:, :-1]) > max(values.size / 3, 1000):
        raise LeafsegError(f"{path} is not a label image: it looks like a photo.")
    return upright(as_labels(values, path), raster.orientation)


def as_labels(values: np.ndarray, path: Path) -> np.ndarray:
    """Return the (H, W) values of the file `path` as uint16 ids."""
    if values.ndim != 2:
        raise LeafsegError(f"{path} is not one grey label image.")
    if values.min() < 0 or (values.dtype.kind == "f" and not np.all(values == np.rint(values))):
        raise LeafsegError(f"{path} is not a label image: it has negative or fractional values.")
    if values.max() > 0xFFFF:
        ids = np.union1d(values, [0])
        if len(ids) > 0xFFFF:
            raise LeafsegError(f"{path} is not a label image: it has {len(ids)} different values.")
        values = np.searchsorted(ids, values)
    return values.astype(np.uint16)


def read_mask(path: Path) -> np.ndarray:
    """Return the (H, W) boolean plant mask of a file.

    The background is the value that lines the image's edge, or else 0 or black. So ImageJ's black
    on white and ilastik's 1 and 2 give the same mask as white on black.
    """
    raster = _read(path)
    if raster.lossy:
        brightness = np.atleast_3d(raster.values).max(2)
        values, top = brightness > brightness.max() / 2, brightness.max()
        if np.mean((brightness > 0.25 * top) & (brightness < 0.75 * top)) > _BLURRED_SHARE:
            raise LeafsegError(f"{path} is not a mask: it looks like a photo.")
    else:
        values = _label_values(raster)
    kinds, counts = np.unique(rim_of(values), return_counts=True)
    lined = counts.max() > _BACKGROUND_RIM * counts.sum()
    mask = values != (kinds[counts.argmax()] if lined else 0)
    if mask.mean() > _FULLEST_MASK:
        raise LeafsegError(f"{path} is not a mask: it has no background. Make that black.")
    return upright(mask, raster.orientation)


def movie_refusal(path: Path) -> LeafsegError:
    return LeafsegError(
        f"{path} is a FLIR recording, which cannot be read. Open it in FLIR Research Studio or "
        "Thermal Studio, export every frame into one folder as CSV or 32-bit TIFF in °C, or as "
        "radiometric JPEG, and give that folder."
    )


def _read(path: Path, conditions: Conditions | None = None, side: int | None = None) -> Raster:
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in MOVIE_SUFFIXES:
        raise movie_refusal(path)
    if suffix in _RAW_SUFFIXES:  # Most are TIFFs, whose small preview would pass for the photo.
        raise LeafsegError(f"{path} is a camera's raw file. Export it as {FORMATS}.")
    with plain_errors(path):
        if path.is_file() and not path.stat().st_size:
            raise LeafsegError(f"{path} is empty.")
        if suffix in TEXT_SUFFIXES:
            values, unit = read_matrix(path)
            return Raster(values, unit=unit)
        return read_tiff(path) if is_tiff(path) else read_picture(path, conditions, side)


def _label_values(raster: Raster) -> np.ndarray:
    values = raster.values
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=0, posinf=-1)  # NaN is ImageJ's background
    if raster.palette is not None and raster.palette[0].any():
        black = raster.palette.max(1)[values] == 0
        if black.sum() > (values == 0).sum():  # an editor reordered the palette
            values = np.where(black, 0, np.where(values == 0, int(values.max()) + 1, values))
    if values.ndim == 3:
        if (values == values[..., :1]).all():
            values = values[..., 0]
        else:
            channels = np.moveaxis(values * 255 if values.dtype.kind == "f" else values, 2, 0)
            values = np.zeros(channels.shape[1:], np.int64)
            for channel in channels:
                values <<= 16
                np.add(values, channel, out=values, casting="unsafe")
            if values.all():  # no black: the background is the commonest colour
                colours, counts = np.unique(values, return_counts=True)
                values[values == colours[counts.argmax()]] = 0
            values[values > 0] += 0x10000  # so that colours are always numbered from 1
    if raster.alpha is not None and raster.alpha.any():
        values = np.where(raster.alpha > 0, values, 0)
    return values
