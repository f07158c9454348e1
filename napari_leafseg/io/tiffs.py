"""Decoding one image of a TIFF file."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.rasters import MAX_PIXELS, Raster, cut_off, too_large
from napari_leafseg.io.units import Unit, unit_in

_MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_KINDS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE
_JPEG = tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG

# What is wrong with a file is said once, in a plain sentence.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def is_tiff(path: Path) -> bool:
    with Path(path).open("rb") as file:
        return file.read(4) in _MAGIC


def read_tiff(path: Path) -> Raster:
    with tifffile.TiffFile(path) as tiff:
        series = first_series(tiff, path)
        page = series.keyframe
        sizes = {a: n for a, n in zip(series.axes, series.shape, strict=True) if n > 1 or a in "YX"}
        others = [axis for axis in sizes if axis not in "YX"]
        pages = sum(other.shape == series.shape for other in tiff.series)
        if pages > 1 or others not in ([], ["S"], ["C"]):
            raise LeafsegError(
                f"{path} is a stack of several images. Track it, or save each as its own file."
            )
        if others and sizes[others[0]] > 4:
            raise _neither_grey_nor_rgb(path)
        for each in series:
            check_whole(each, path)
        values = series.asarray().reshape(tuple(sizes.values()))
        if others:
            values = np.moveaxis(values, list(sizes).index(others[0]), -1)
        return replace(raster_of(values, page), unit=tiff_unit(tiff))


def first_series(tiff: tifffile.TiffFile, path: Path) -> tifffile.TiffPageSeries:
    """Return a file's images, if its header shows that they can be used."""
    if not tiff.pages:
        raise cut_off(path)
    page = tiff.pages.first
    if max(page.imagelength * page.imagewidth, page.tilelength * page.tilewidth) > MAX_PIXELS:
        raise too_large(path)
    if not page.size:
        raise ValueError("it has no pixels")
    known = page.photometric in _KINDS or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    )
    if not known or page.samplesperpixel > 4 or page.dtype is None or page.dtype.kind not in "buif":
        raise _neither_grey_nor_rgb(path)
    series = tiff.series[0]
    if series.keyframe.size > page.size:
        raise LeafsegError(f"{path} starts with a preview. Save it as a plain TIFF.")
    return series


def check_whole(page: tifffile.TiffPage | tifffile.TiffFrame | None, name: Path | str) -> None:
    """tifffile would fill in what is missing with zeros."""
    if page is None or len(page.dataoffsets) < np.prod(page.keyframe.chunked):
        raise cut_off(name)
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise cut_off(name)


def raster_of(values: np.ndarray, page: tifffile.TiffPage) -> Raster:
    """Return (H, W) or (H, W, samples) values with what their page says about them."""
    raster = Raster.from_channels(values)
    if not any(page.extrasamples):  # a further band, such as near infrared, is no alpha
        raster = replace(raster, alpha=None)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        raster = replace(raster, values=raster.values.astype(np.uint16), palette=palette)
    elif page.photometric == PHOTOMETRIC.MINISWHITE and values.dtype == np.uint8:
        if not page.parent.is_imagej:  # where it is only a way to show the same values
            raster = replace(raster, inverted=True)
    elif values.ndim == 2 and values.dtype.kind == "f" and "GDAL_NODATA" in page.tags:
        raster = replace(raster, alpha=values != values.dtype.type(page.nodata))
    orientation = int(page.tags.valueof("Orientation", 1))
    return replace(raster, orientation=orientation, lossy=page.compression in _JPEG)


def tiff_unit(tiff: tifffile.TiffFile) -> Unit | None:
    """Return the unit that a float TIFF's description states. Counts would need a scale too."""
    page = tiff.series[0].keyframe
    named = re.findall(r'unit"?\s*[=:]\s*"?[^\n,}]*', page.description, re.IGNORECASE)
    text = re.sub(r"\\u00b0", "°", "\n".join(named), flags=re.IGNORECASE)
    return unit_in(text) if tiff.series[0].dtype.kind == "f" else None


def _neither_grey_nor_rgb(path: Path) -> LeafsegError:
    return LeafsegError(f"{path} is neither a grey nor an RGB image. Save it as one.")
