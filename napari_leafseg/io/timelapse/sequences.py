"""A time-lapse on disk or in memory: its frames in order, each read only when it is asked for."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import find_images, natural_key
from napari_leafseg.io.imaging.stacks import is_stack, open_stack
from napari_leafseg.io.imaging.units import Reading, Thermal, Unit, interpret, plausible_unit
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.timelapse.choices import Clock, DateOrder
from napari_leafseg.io.timelapse.readings import Reader, Source
from napari_leafseg.io.timelapse.surveys import frames_in, left_out_warnings, odd_ones, strays_among
from napari_leafseg.io.timelapse.timelines import timeline
from napari_leafseg.io.timelapse.times import as_text, in_stated_order, read_header, schedule
from napari_leafseg.traits.references import Logger

_JUDGED_FRAMES = 5


class FrameSequence:
    """Frames that share one choice of unit. Make one with `open_sequence` or `array_sequence`."""

    def __init__(
        self,
        name: str,
        sources: Sequence[Source],
        thermal: Thermal,
        warnings: Sequence[str] = (),
        *,
        reader: Reader | None = None,
        array: Any = None,
    ) -> None:
        self.name, self.sources, self.warnings = name, tuple(sources), list(warnings)
        self.array = array
        """The frames, if they have no files."""
        self._reader = reader or Reader()
        try:
            self.thermal = self._judged(thermal)
            first = self._first_reading()
        except BaseException:
            self.close()
            raise
        self.shape: tuple[int, ...] = first.image.shape
        """Of the first readable frame, as are `dtype`, `unit` and `why`. Others may differ."""
        self.dtype, self.unit, self.why = first.image.dtype, first.unit, first.why
        self.warnings += thermal.unused(self.sources[0].path)

    def __len__(self) -> int:
        return len(self.sources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.close()

    def read(self, index: int, logger: Logger | None = None) -> Reading:
        """Return one frame. A missing, corrupt or impossible one raises `LeafsegError`."""
        source = self.sources[index]
        if self.array is None:
            return self._reader.read(source, self.thermal, logger)
        return interpret(np.asarray(self.array[index]), None, self.thermal, str(source))

    def _judged(self, thermal: Thermal) -> Thermal:
        """Let frames from all over the sequence vote on the unit, so that no bad one decides."""
        votes: Counter[Unit] = Counter()
        for index in sorted({*np.linspace(0, len(self) - 1, _JUDGED_FRAMES).astype(int).tolist()}):
            with suppress(LeafsegError):
                if self.array is None:
                    values, _ = self._reader.values(self.sources[index], thermal.conditions)
                else:
                    values = np.asarray(self.array[index])
                if values.dtype.kind != "f":
                    break
                votes[plausible_unit(values)] += 1
        assumed = max(votes, key=lambda u: (votes[u], u is not Unit.NONE), default=Unit.NONE)
        return replace(thermal, assumed=assumed)

    def _first_reading(self) -> Reading:
        first = None
        for index in range(len(self)):
            try:
                return self.read(index)
            except LeafsegError as error:
                first = first or error
        raise LeafsegError(f"No frame of {self.name} can be used. {first}")


def open_sequence(
    frames: Path | Sequence[Path],
    thermal: Thermal | None = None,
    *,
    start: datetime | None = None,
    interval: timedelta | None = None,
    times: Clock | None = None,
    date_order: DateOrder | None = None,
    ask: bool = True,
    exclude: Iterable[Path] = (),
) -> FrameSequence:
    """Open a folder of frames, a list of files, or one stack. The caller closes it.

    `start` and `interval` replace the files' own times. In a folder, `exclude` is passed over.
    Times that are in doubt raise `Unanswered`, or without `ask` are left empty.
    """
    given = [frames] if isinstance(frames, Path) else frames
    paths = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100 (links keep their names)
    thermal = thermal or Thermal()
    if len(paths) == 1 and not paths[0].is_dir():
        name = paths[0].name
    elif len(paths) == 1:
        name, paths = paths[0].name, frames_in(paths[0], {path.resolve() for path in exclude})
    elif paths and not any(path.is_dir() for path in paths):
        name = paths[0].parent.name
    else:
        raise LeafsegError("Give one folder of frames, one stack, or the files of one time-lapse.")
    if len(paths) == 1 and (stack := open_stack(paths[0])):
        reader, path = Reader(stack), paths[0]
        try:
            typed = _typed_times(len(stack), start, interval)
        except LeafsegError:
            reader.close()
            raise
        pages = [Source(path.name, path, page, time) for page, time in enumerate(typed)]
        return FrameSequence(path.name, pages, thermal, reader=reader)

    if all(map(is_stack, paths[:2])):
        raise LeafsegError(f"{paths[0]} is a whole time-lapse. Give one stack at a time.")
    files = sorted(find_images(paths), key=lambda file: natural_key(file.name))
    headers = {file: read_header(file.path) for file in files}
    strays = strays_among(headers)
    files = [file for file in files if file not in strays]
    warnings = left_out_warnings((file.name, why) for file, why in strays.items()) + [
        f"{file.name} is named unlike the other frames. If it is none, move it out of the folder."
        for file in odd_ones(files)[:1]
    ]
    names = [file.name for file in files]
    found = timeline(names, [headers[file].captured for file in files], times, date_order)
    if ask and (questions := found.open_questions(start, interval)):
        raise Unanswered(questions)
    captured = [None] * len(files) if found.open_questions(start, interval) else found.times
    own = in_stated_order(names, captured, all(found.named))
    order, on_clock = schedule([names[i] for i in own], [captured[i] for i in own], start, interval)
    sources = [Source(names[own[i]], files[own[i]].path, None, as_text(at)) for i, at in order]
    return FrameSequence(name, sources, thermal, warnings + on_clock)


def array_sequence(
    array: Any,
    name: str,
    thermal: Thermal | None = None,
    *,
    start: datetime | None = None,
    interval: timedelta | None = None,
) -> FrameSequence:
    """Return the sequence of a (T, H, W) or (T, H, W, 3) array, NumPy's or a lazy one."""
    times = _typed_times(len(array), start, interval)
    sources = [Source(f"{name}/{index:04}", None, None, time) for index, time in enumerate(times)]
    return FrameSequence(name, sources, thermal or Thermal(), array=array)


def _typed_times(
    count: int, start: datetime | None, interval: timedelta | None
) -> list[str | None]:
    order, _ = schedule([""] * count, [None] * count, start, interval)
    return [as_text(time) for _, time in order]
