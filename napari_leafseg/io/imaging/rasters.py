"""Decoding PNG, JPEG, HEIC, WebP and BMP files, with the limit and the errors of all images."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import Conditions, thermogram_of
from napari_leafseg.io.imaging.units import Unit

FORMATS = "PNG, JPEG, HEIC, WebP, BMP or TIFF"
MAX_PIXELS = 250_000_000

_LOSSY = "JPEG", "MPO", "HEIF", "WEBP"
_TRANSPOSED = 5, 6, 7, 8  # EXIF orientations
_STRIP_PIXELS = 1_000_000
_LARGEST_EXIF = 1_000_000

# Pillow's own limit is below a phone's 200 megapixels, and ours is checked in its place.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels as a file stores them."""

    values: np.ndarray
    """(H, W) grey values or palette indices, or (H, W, 3) colours."""
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None
    orientation: int = 1
    lossy: bool = False
    unit: Unit | None = None
    inverted: bool = False
    """Whether 0 is white."""

    @classmethod
    def from_channels(cls, values: np.ndarray) -> Raster:
        if values.ndim == 2:
            return cls(values)
        channels = values.shape[2]
        colour = values[..., :3] if channels >= 3 else values[..., 0]
        return cls(colour, values[..., -1] if channels in (2, 4) else None)

    def image(self) -> np.ndarray:
        """Return the upright picture. What is transparent is black, or NaN in a float map."""
        image = self.values if self.palette is None else self.palette[self.values]
        if image.dtype == bool:
            image = image.astype(np.uint8) * 255
        if self.inverted:
            image = ~image
        if self.alpha is not None and (clear := self.alpha < self.alpha.max() / 10).any():
            image = image.copy()
            image[clear] = np.nan if image.ndim == 2 and image.dtype.kind == "f" else 0
        return upright(image, self.orientation)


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
        raise LeafsegError(f"{path} is not a {FORMATS} image, or it is damaged.") from error
    except MemoryError as error:
        raise LeafsegError(f"Cannot read {path}: it needs more memory than is free.") from error
    except Exception as error:  # decoders raise all kinds of errors on damaged files
        detail = " ".join(str(error).split())[:200]
        cause = getattr(error, "strerror", None) or f"the file is damaged ({detail})"
        raise LeafsegError(f"Cannot read {path}: {cause}.") from error


def too_large(path: Path | str) -> LeafsegError:
    return LeafsegError(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Crop or shrink it.")


def cut_off(path: Path | str) -> LeafsegError:
    return LeafsegError(f"{path} is cut off. Copy it from the camera or its source again.")


def open_picture(path: Path) -> ImageFile.ImageFile:
    """Open a picture by its content, whatever its suffix, and decode no pixels yet."""
    with Path(path).open("rb") as file:
        start = file.read(12)
    picture: ImageFile.ImageFile
    if start[4:8] == b"ftyp":
        from pillow_heif import HeifImageFile

        picture = HeifImageFile(path)
    else:
        # With one format named, Pillow neither tries nor imports the others.
        kinds = {b"RI": "WEBP", b"II": "TIFF", b"MM": "TIFF", b"BM": "BMP", b"\xff\xd8": "JPEG"}
        picture = Image.open(path, formats=[kinds.get(start[:2], "PNG")])
    if picture.width * picture.height > MAX_PIXELS:
        picture.close()
        raise too_large(path)
    if picture.format == "PNG" and "exif" not in picture.info and (exif := _late_exif(path)):
        picture.info["exif"] = exif
    return picture


def read_picture(path: Path, conditions: Conditions | None, side: int | None = None) -> Raster:
    """With `conditions`, a FLIR JPEG gives its temperatures and not its rendering.

    With `side`, a JPEG is decoded at a fraction of its size, down to that many pixels.
    """
    with open_picture(path) as picture:
        if conditions and (thermogram := thermogram_of(picture)):
            raster = Raster(thermogram.celsius(conditions), unit=Unit.CELSIUS)
        elif picture.format == "PNG" and str(picture.tile[0][3]).endswith(("A;16B", "RGB;16B")):
            from imagecodecs import png_decode  # Pillow would keep only 8 bits of each channel

            raster = Raster.from_channels(png_decode(Path(path).read_bytes()))
        elif picture.mode == "P":
            raster = _with_palette(picture)
        else:
            if picture.format in ("JPEG", "MPO"):
                _check_whole(picture, path)
                picture.draft(None, (side, side) if side else None)
            colours = picture.convert("RGB") if picture.mode == "CMYK" else picture
            raster = Raster.from_channels(_pixels(colours))
        return replace(raster, orientation=orientation_of(picture), lossy=picture.format in _LOSSY)


def orientation_of(picture: Image.Image) -> int:
    """A picture whose EXIF is damaged stays as it is stored, as it does in any viewer."""
    with suppress(Exception):
        # The PNG plugin's own method would decode the picture.
        return int(Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1))
    return 1


def upright_shape(height: int, width: int, orientation: int) -> tuple[int, int]:
    return (width, height) if orientation in _TRANSPOSED else (height, width)


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _TRANSPOSED:
        image = image.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        image = image[:, ::-1]
    if orientation in (3, 4, 7, 8):
        image = image[::-1]
    return np.ascontiguousarray(image)


def _late_exif(png: Path) -> bytes:
    """ImageMagick puts EXIF behind the pixels, where Pillow finds it only by decoding them."""
    with Path(png).open("rb") as file:
        file.seek(8)
        while (chunk := file.read(8))[4:].isalpha():
            length = int.from_bytes(chunk[:4])
            if chunk[4:] == b"eXIf":
                return file.read(min(length, _LARGEST_EXIF))
            file.seek(length + 4, 1)
    return b""


def _pixels(picture: Image.Image) -> np.ndarray:
    """Copy in strips, since NumPy's conversion holds two more copies of what it is given."""
    width, height = picture.size
    picture.load()
    if picture.size != (width, height):
        raise ValueError("its size is not the one that it states")
    step = max(1, _STRIP_PIXELS // width)
    row = np.asarray(picture.crop((0, 0, width, 1)))
    pixels = np.empty((height, *row.shape[1:]), row.dtype)
    for top in range(0, height, step):
        pixels[top : top + step] = picture.crop((0, top, width, min(top + step, height)))
    return pixels


def _with_palette(picture: Image.Image) -> Raster:
    indices = _pixels(picture)
    palette = np.zeros((256, 3), np.uint8)
    colours = np.reshape(picture.getpalette() or [], (-1, 3))
    palette[: len(colours)] = colours
    transparent = "transparency" in picture.info
    alpha = _pixels(picture.convert("RGBA").getchannel("A")) if transparent else None
    return Raster(indices, alpha, palette)


def _check_whole(jpeg: ImageFile.ImageFile, path: Path) -> None:
    """A broken copy may have its full length, ending in zeros that would decode as pixels."""
    assert jpeg.fp
    scan = jpeg.fp.tell()
    jpeg.fp.seek(-4, 2)
    if not any(jpeg.fp.read()):
        jpeg.fp.seek(scan)
        if b"\xff\xd9" not in jpeg.fp.read():
            raise cut_off(path)
