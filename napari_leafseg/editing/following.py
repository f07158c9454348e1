"""A tracking run on an open time-lapse, which may be corrected meanwhile."""

from collections.abc import Sequence
from threading import Event

import numpy as np

from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.entries import Entry
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.merging import merge
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.series import track_series
from napari_leafseg.tracking.starts import frame_from_labels, frame_from_outlines

Start = Frame | np.ndarray | Sequence[np.ndarray] | None
"""The first frame's leaves, its label image or its (N, 2) outlines. None finds them."""


class Tracking:
    """Call `follow` on any thread. Each frame is saved as it is done, and all are one undo step."""

    def __init__(
        self,
        lapse: TimeLapse,
        model: Model,
        frames: range,
        method: TrackMethod = TrackMethod.FULL,
        start: Start = None,
    ) -> None:
        self.lapse, self.frames = lapse, frames
        self.done: list[int] = []
        """The positions of the frames that were saved."""
        self.leaf_ids: set[int] = set()
        self.stopped = Event()
        """Set it to read no more frames. Those that were read are still finished."""
        self._model, self._method, self._start = model, method, start

    def follow(self, progress: Progress = silent) -> list[str]:
        """Return a sentence for each frame that could not be used."""
        lapse = self.lapse
        with lapse.run():
            return track_series(
                lapse.attach().store,
                lapse.series_id,
                lapse.sequence,
                self._model,
                method=self._method,
                start=self._first_frame(),
                frames=self.frames,
                on_frame=self._note,
                saving=lapse.saving,
                stopped=lambda: self.stopped.is_set() or lapse.closed,
                progress=progress,
            )

    def _note(self, entry: Entry, frame: Frame) -> None:
        self.leaf_ids |= {leaf.id for leaf in frame.leaves}
        self.done.append(entry.position)

    def _first_frame(self) -> Frame | None:
        start, first = self._start, self.frames.start
        if start is None or isinstance(start, Frame):
            return start
        height, width = self.lapse.read(first).image.shape[:2]
        if not isinstance(start, np.ndarray):
            frame = frame_from_outlines(start, (height, width), self._model)
        elif start.shape == (height, width):
            frame = frame_from_labels(start, self._model)
        else:
            raise LeafsegError(f"The labels are not of frame {first}'s size, {width} x {height}.")
        document = self.lapse.document(first)
        with self.lapse.turn:
            if not isinstance(start, np.ndarray):  # Outlines have no ids of their own.
                frame = merge(document.frame, frame, document.next_ids())
            document.attach().use_ids(document.frame_id, frame)
        return frame
