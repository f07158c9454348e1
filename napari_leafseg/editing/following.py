"""A tracking run on an open time-lapse, which may be corrected meanwhile."""

from threading import Event

import numpy as np

from napari_leafseg.editing.runs import Start, frame_to_start
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.io.entries import Entry
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.merging import merge
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.series import track_series


class Tracking:
    """Call `follow` on any thread. Each frame is saved as it is done, and all are one undo step."""

    def __init__(
        self,
        lapse: TimeLapse,
        model: Model,
        frames: range,
        method: TrackMethod = TrackMethod.FULL,
        start: Start | None = None,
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
        try:
            return self._follow(progress)
        except Exception:
            if self.lapse.closed:  # Its project was closed under the run.
                return []
            raise

    def _follow(self, progress: Progress) -> list[str]:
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
        if self._start is None:
            return None
        height, width = self.lapse.read(self.frames.start).image.shape[:2]
        frame = frame_to_start(self._start, (height, width), self._model)
        document = self.lapse.document(self.frames.start)
        with self.lapse.turn:
            if not isinstance(self._start, Frame | np.ndarray):  # Outlines have no ids.
                frame = merge(document.frame, frame, document.next_ids())
            document.attach().use_ids(document.frame_id, frame)
        return frame
