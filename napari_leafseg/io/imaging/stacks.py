"""TIFF files that hold many frames, read one frame at a time."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

import numpy as np
import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.rasters import Raster, cut_off, plain_errors, upright_shape
from napari_leafseg.io.imaging.tiffs import (
    breaks_off,
    check_whole,
    is_tiff,
    main_parts,
    page_orientation,
    planes_are_frames,
    raster_of,
    tiff_unit,
)

MAX_FRAMES = 100_000


class Stack:
    """An open TYX or TYXS TIFF. A TIFF of one image is a stack of one. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = Lock()
        with plain_errors(path):
            self._tiff = tifffile.TiffFile(path)
            try:
                self._survey()
            except BaseException:
                self.close()
                raise

    def __len__(self) -> int:
        return self._length

    def close(self) -> None:
        self._tiff.close()

    def read(self, index: int) -> np.ndarray:
        """Return frame `index` as (H, W) or (H, W, 3), upright. A palette's indices are kept."""
        return replace(self.raster(index), palette=None).image()

    def raster(self, index: int) -> Raster:
        """Return frame `index` as it is stored."""
        name = f"{self.path}, frame {index}"
        with self._turn, plain_errors(name):
            series, page = self._series, self._series.keyframe
            if index >= self._whole:
                raise cut_off(name)
            if self._planes:
                check_whole(page, name)
                values = page.asarray()[index]
            elif self._offset:
                start = self._offset + index * page.nbytes
                if start + page.nbytes > self._tiff.filehandle.size:
                    raise cut_off(name)
                self._tiff.filehandle.seek(start)
                kind = self._tiff.byteorder + series.dtype.char
                values = self._tiff.filehandle.read_array(kind, page.size).reshape(page.shape)
            else:
                check_whole(self._pages[index] if index < len(self._pages) else None, name)
                values = self._pages[index].asarray()
            if "S" in page.axes and not self._planes:
                values = np.moveaxis(values, page.axes.index("S"), -1)
            if values.shape[:2] != (page.imagelength, page.imagewidth):
                raise ValueError("a frame has another size")
            return raster_of(values, page)

    def _survey(self) -> None:
        parts = main_parts(self._tiff, self.path)
        self._series = series = parts[0]
        page = series.keyframe
        sizes = {a: n for a, n in zip(series.axes, series.shape, strict=True) if n > 1}
        if len(set(sizes) - set("YXS")) > 1:
            raise LeafsegError(
                f"{self.path} has the axes {''.join(sizes)}. Save one image for each time."
            )
        stated = self._stated_length()
        self._length = max(sum(part.size for part in parts) // page.size, stated)
        stated_all = stated == self._length > 1
        if self._length > MAX_FRAMES:
            raise LeafsegError(f"{self.path} has over {MAX_FRAMES:,} frames. Split it.")
        # Frames that lie in one block need no list of pages, which a large or cut-off file lacks.
        self._offset = series.dataoffset if len(parts) == 1 else None
        self._pages: list = [] if self._offset else [each for part in parts for each in part]
        if len(parts) > 1:  # Pages that were saved in two ways are listed by kind.
            self._pages.sort(key=lambda each: each.treeindex)
        self._planes = self._length == 1 and planes_are_frames(series, self.path)
        if self._planes:
            self._length = page.shape[0]
        elif series.axes == "CYX" and self._length <= 4:
            self._length = 1  # the channels of one picture
        self._whole = self._length
        if not stated_all and breaks_off(self._tiff):
            self._length += 1  # It stands for all the frames that are missing.
        self.shape = upright_shape(page.imagelength, page.imagewidth, page_orientation(page))
        self.unit = tiff_unit(series)

    def _stated_length(self) -> int:
        """Return the number of frames in the description, or 0. A cut-off file has fewer."""
        page = self._series.keyframe
        if page.is_imagej:
            return int((self._tiff.imagej_metadata or {}).get("images", 0))
        stated = (self._tiff.shaped_metadata or [{}])[0].get("shape", ()) if page.is_shaped else ()
        return math.prod(stated) // page.size


def open_stack(path: Path) -> Stack | None:
    """Return the stack in a file, or None if the file holds one image. The caller closes it."""
    with plain_errors(path):
        if not is_tiff(path):
            return None
    stack = Stack(path)
    if len(stack) > 1:
        return stack
    stack.close()
    return None


def is_stack(path: Path) -> bool:
    """A file that cannot be read is none, and is reported when its turn comes."""
    with suppress(LeafsegError):
        if stack := open_stack(path):
            stack.close()
            return True
    return False
