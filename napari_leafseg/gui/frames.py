"""A time-lapse as the data of an Image layer. A frame is read when napari asks for it."""

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError

ORIGIN = "leafseg file"
"""In a layer's metadata, the file that it was read from, where napari does not know it."""

_SAMPLED_FRAMES = 5


class Frames:
    """(T, H, W) or (T, H, W, 3), in °C if there are temperatures. A bad frame is black."""

    def __init__(self, lapse: TimeLapse, size: tuple[int, ...] | None = None) -> None:
        self.lapse, sequence = lapse, lapse.sequence
        self.shape = (len(lapse), *(size or sequence.shape[:2]), *sequence.shape[2:])
        self.dtype, self.ndim, self.size = sequence.dtype, len(self.shape), prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if isinstance(first, int | np.integer):
            return self._frame(int(first))[tuple(rest)]
        if isinstance(first, slice):
            frames = range(len(self))[first]
            return np.array([self._frame(each)[tuple(rest)] for each in frames], self.dtype)
        return self[:][key]

    def contrast_limits(self) -> tuple[float, float]:
        """Return one range that suits frames from all over the time-lapse."""
        if self.dtype == np.uint8:
            return 0, 255
        ends = []
        for position in np.unique(np.linspace(0, len(self) - 1, _SAMPLED_FRAMES).astype(int)):
            with suppress(LeafsegError):
                values = self.lapse.read(int(position)).image.ravel()
                values = values[:: len(values) // 20_000 + 1].astype(float)
                if len(values := values[np.isfinite(values)]):
                    ends.append(np.percentile(values, [0.5, 99.5]))
        lows, highs = np.transpose(ends or [np.arange(2)])
        low, high = float(lows.min()), float(np.percentile(highs, 75))  # Sunlit things get hot.
        return low, high if high > low else low + 1

    def _frame(self, position: int) -> np.ndarray:
        frame = np.zeros(self.shape[1:], self.dtype)
        with suppress(LeafsegError):
            image = self.lapse.read(position).image[: self.shape[1], : self.shape[2]]
            if image.shape == frame.shape:
                return image.astype(self.dtype, copy=False)
            if image.ndim != frame.ndim:  # Cameras turn to grey at night.
                image = image[..., None] if image.ndim == 2 else image.mean(2)
            frame[: image.shape[0], : image.shape[1]] = image
        return frame
