"""A frame's overlay, as a movie or a page shows it."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from napari_leafseg.io.entries import Entry
from napari_leafseg.io.rasters import plain_errors

_CLOSE_UP = 200
_LEAST_REACH = 40  # pixels of the overlay, so that a seedling's leaf is seen with its plant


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

    def close_up(self, row: float, column: float, reach: float) -> Image.Image | None:
        """Return the square around a point. All three are in the pixels of the image."""
        if not (picture := self.open()):
            return None
        zoom = picture.width / self.entry.shape[1]
        y, x, half = row * zoom, column * zoom, max(reach * zoom, _LEAST_REACH)
        part = picture.crop((x - half, y - half, x + half, y + half))
        return part.resize((_CLOSE_UP, _CLOSE_UP), Image.Resampling.LANCZOS)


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
