"""Decoding one image of a TIFF file."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.rasters import MAX_PIXELS, Raster, cut_off, too_large
from napari_leafseg.io.imaging.units import Unit, plausible_unit, unit_in

_MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_KINDS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE
_JPEG = tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG
_PREVIEW_SHARE = 0.3  # of the pixels

# What is wrong with a file is said once, in a plain sentence.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def is_tiff(path: Path) -> bool:
    with Path(path).open("rb") as file:
        return file.read(4) in _MAGIC


def read_tiff(path: Path) -> Raster:
    with tifffile.TiffFile(path) as tiff:
        series, *further = main_parts(tiff, path)
        page = series.keyframe
        sizes = {a: n for a, n in zip(series.axes, series.shape, strict=True) if n > 1 or a in "YX"}
        others = [axis for axis in sizes if axis not in "YX"]
        if further or others not in ([], ["S"], ["C"]) or planes_are_frames(series, path):
            raise LeafsegError(
                f"{path} is a stack of several images. Track it, or save each as its own file."
            )
        if others and sizes[others[0]] > 4:
            raise _neither_grey_nor_rgb(path)
        if breaks_off(tiff):
            raise cut_off(path)
        for each in series:
            check_whole(each, path)
        values = series.asarray().reshape(tuple(sizes.values()))
        if others:
            values = np.moveaxis(values, list(sizes).index(others[0]), -1)
        return replace(raster_of(values, page), unit=tiff_unit(series))


def main_parts(tiff: tifffile.TiffFile, path: Path) -> list[tifffile.TiffPageSeries]:
    """Return a file's images without their previews, if its header shows that they can be used."""
    if not tiff.pages:
        raise cut_off(path)
    _check_size(tiff.pages.first, path)  # Listing the rest of a large file takes long.
    pictures = [part for part in tiff.series if not part.keyframe.is_reduced]
    if not pictures:
        raise LeafsegError(f"{path} shows only a preview. Save it as a plain TIFF.")
    page = max((part.keyframe for part in pictures), key=_pixel_count)
    _check_size(page, path)
    known = page.photometric in _KINDS or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    )
    if not known or page.samplesperpixel > 4 or page.dtype is None or page.dtype.kind not in "buif":
        raise _neither_grey_nor_rgb(path)
    large = [
        part
        for part in pictures
        if _pixel_count(part.keyframe) > _PREVIEW_SHARE * _pixel_count(page)
        and not part.keyframe.is_mask
    ]
    if any(part.keyframe.shape != page.shape for part in large):
        raise LeafsegError(f"{path} has pages of unlike size or kind. Save each as its own file.")
    return large


def planes_are_frames(series: tifffile.TiffPageSeries, path: Path) -> bool:
    """Tell three or four grey frames, which tifffile saves as RGB by default, from a photo."""
    page = series.keyframe
    if not (page.axes == "SYX" and page.is_shaped and series.size == page.size):
        return False
    if series.axes == "TYX" or tiff_unit(series):
        return True
    if series.dtype == np.uint8:
        return False
    check_whole(page, path)
    first = page.asarray()[0]
    known = first[np.isfinite(first) & (first != 0)]
    if not known.size or plausible_unit(first) is not Unit.NONE:
        return True
    low, high = np.percentile(known[:: known.size // 5000 + 1], [1, 99])
    are_counts = low > 0.7 * high  # A photo has shadows.
    are_ids = first.dtype.kind != "f" and high < 1000 and np.mean(known[1:] == known[:-1]) > 0.7
    return bool(are_counts or are_ids)


def check_whole(page: tifffile.TiffPage | tifffile.TiffFrame | None, name: Path | str) -> None:
    """tifffile would fill in what is missing with zeros."""
    if page is None or page.keyframe is None:
        raise cut_off(name)
    if len(page.dataoffsets) < np.prod(page.keyframe.chunked):
        raise cut_off(name)
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise cut_off(name)


def breaks_off(tiff: tifffile.TiffFile) -> bool:
    """Return whether the last page points to another. tifffile takes that for the end."""
    pointer = tiff.pages.next_page_offset
    assert pointer is not None  # Only a page's own sub-pages have none.
    tiff.filehandle.seek(pointer)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def raster_of(values: np.ndarray, page: tifffile.TiffPage) -> Raster:
    """Return (H, W) or (H, W, samples) values with what their page says about them."""
    raster = Raster.from_channels(values)
    if not any(page.extrasamples):  # a further band, such as near infrared, is no alpha
        raster = replace(raster, alpha=None)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        if values.dtype.kind not in "bu" or raster.values.max() >= len(colours):
            raise ValueError("its pixels do not fit its palette")
        palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        raster = replace(raster, values=raster.values.astype(np.uint16), palette=palette)
    elif page.photometric == PHOTOMETRIC.MINISWHITE and values.dtype == np.uint8:
        if not page.parent.is_imagej:  # where it is only a way to show the same values
            raster = replace(raster, inverted=True)
    elif values.ndim == 2 and values.dtype.kind == "f" and "GDAL_NODATA" in page.tags:
        raster = replace(raster, alpha=values != values.dtype.type(page.nodata))
    return replace(raster, orientation=page_orientation(page), lossy=page.compression in _JPEG)


def page_orientation(page: tifffile.TiffPage) -> int:
    return int(page.tags.valueof("Orientation", 1))


def tiff_unit(series: tifffile.TiffPageSeries) -> Unit | None:
    """Return the unit that a float TIFF's description states. Counts would need a scale too."""
    page = series.keyframe
    named = re.findall(r'unit"?\s*[=:]\s*"?[^\n,}]*', page.description, re.IGNORECASE)
    text = re.sub(r"\\u00b0", "°", "\n".join(named), flags=re.IGNORECASE)
    return unit_in(text) if series.dtype.kind == "f" else None


def _pixel_count(page: tifffile.TiffPage) -> int:
    return page.imagelength * page.imagewidth * page.imagedepth


def _check_size(page: tifffile.TiffPage, path: Path) -> None:
    if max(_pixel_count(page), page.tilelength * page.tilewidth) > MAX_PIXELS:
        raise too_large(path)
    if not page.size:
        raise ValueError("it has no pixels")


def _neither_grey_nor_rgb(path: Path) -> LeafsegError:
    return LeafsegError(f"{path} is neither a grey nor an RGB image. Save it as one.")
