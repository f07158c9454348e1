"""A frame's overlay or one of its leaves, as a movie or a page shows it."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from napari_leafseg.io.imaging.rasters import plain_errors
from napari_leafseg.io.output.overlays import eight_bit
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.leaves import Leaf

_CLOSE_UP = 240
_CONTEXT = 2.2  # a close-up's side over its leaf's
_LEAST_SIDE = 48  # pixels of the image, so that a seedling's leaf is seen with its plant


class Picture(NamedTuple):
    entry: Entry
    overlay: Path
    """There is no such file if the image could not be read."""

    @property
    def when(self) -> str:
        frame, time = f"Frame {self.entry.position}", self.entry.time
        return f"{frame}, {time[:19].replace('T', ' ')}" if time else frame

    def open(self, side: int | None = None) -> Image.Image | None:
        """Return the overlay, with at most `side` pixels each way."""
        if not self.overlay.is_file():
            return None
        with plain_errors(self.overlay), Image.open(self.overlay) as picture:
            if side:
                picture.thumbnail((side, side))
            return picture.convert("RGB")


def close_up(image: np.ndarray, leaf: Leaf) -> Image.Image:
    """Return the square around a leaf, with a thin line around all of it and no other marks."""
    low, high = leaf.outline.min(0), leaf.outline.max(0)
    half = round(min(max(_CONTEXT * (high - low).max(), _LEAST_SIDE), max(image.shape)) / 2)
    middle = ((low + high) / 2).clip(0, np.subtract(image.shape[:2], 1))
    corner = middle.round().astype(int) - half
    (top, left), (bottom, right) = corner.clip(0), corner + 2 * half
    square = Image.new("RGB", (2 * half, 2 * half))
    seen = Image.fromarray(eight_bit(image[top:bottom, left:right]))
    square.paste(seen, (left - corner[1], top - corner[0]))
    side = 2 * _CLOSE_UP  # The line is drawn large and then shrunk, which smooths it.
    square = square.resize((side, side), Image.Resampling.BICUBIC)
    line = ((leaf.outline - corner + 0.5)[:, ::-1] * side / (2 * half)).ravel().tolist()
    for colour, width in ("black", 6), ("white", 3):
        ImageDraw.Draw(square).line(line + line[:2], colour, width, "curve")
    return square.reduce(2)


def time_lapses(pictures: Iterable[Picture]) -> dict[str, list[Picture]]:
    """Return the frames of each tracked series that has more than one."""
    series: dict[str, list[Picture]] = {}
    for picture in pictures:
        series.setdefault(picture.entry.series, []).append(picture)
    return {name: frames for name, frames in series.items() if len(frames) > 1}


def data_address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_address(picture: Image.Image | None) -> str:
    if picture is None:
        return ""
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=75)
    return data_address(file.getvalue(), "image/jpeg")
