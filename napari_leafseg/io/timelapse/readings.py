"""Reading any frame, of a file or of a stack, as an image and as °C."""

from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

import numpy as np

from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.images import read_values
from napari_leafseg.io.imaging.stacks import Stack
from napari_leafseg.io.imaging.units import Reading, Thermal, Unit, interpret
from napari_leafseg.io.timelapse.timelines import if_set
from napari_leafseg.io.timelapse.times import as_text, read_header
from napari_leafseg.traits.references import Logger


@dataclass(frozen=True)
class Source:
    """Where a frame's image is."""

    name: str
    path: Path | None
    """None for an image that has no file."""
    page: int | None = None
    """Its index in a stack."""
    time: str | None = None
    """ISO 8601, local."""

    def __str__(self) -> str:
        place = str(self.path or self.name)
        return place if self.page is None else f"{place}, frame {self.page},"


class Reader:
    """Reads frames, and keeps the last stack open for the next one. Threads may share it."""

    def __init__(self, stack: Stack | None = None) -> None:
        self._stack = stack
        self._turn = Lock()

    def __reduce__(self) -> tuple[type[Reader], tuple[()]]:
        return Reader, ()  # Another process opens the stack for itself.

    def close(self) -> None:
        with self._turn:
            if self._stack:
                self._stack.close()
            self._stack = None

    def values(self, source: Source, conditions: Conditions) -> tuple[np.ndarray, Unit | None]:
        """Return a frame's own values, and the unit that its file states."""
        assert source.path
        if source.page is None:
            return read_values(source.path, conditions)
        with self._turn:
            if not self._stack or self._stack.path != source.path:
                previous, self._stack = self._stack, Stack(source.path)
                if previous:
                    previous.close()
            return self._stack.read(source.page), self._stack.unit

    def read(self, source: Source, thermal: Thermal, logger: Logger | None = None) -> Reading:
        """The logger supplies the conditions that `thermal` leaves open."""
        logged = logger.at(source.time) if logger else {}
        unset = [name for name in ("air", "humidity", "reflected") if name in logged]
        filled = {name: logged[name] for name in unset if getattr(thermal.conditions, name) is None}
        values, stated = self.values(source, replace(thermal.conditions, **filled))
        return interpret(values, stated, thermal, str(source))


def read_still(path: Path, thermal: Thermal) -> tuple[Reading, str | None]:
    """Return a file's one image, and its time of capture if the camera's clock was set."""
    reading, time = Reader().read(Source(path.name, path), thermal), read_header(path).time
    return reading, as_text(if_set(time))
