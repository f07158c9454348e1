"""A tracking run on an open time-lapse, which may be corrected meanwhile."""

from threading import Event

import numpy as np

from napari_leafseg.editing.runs import Start, frame_to_start
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.merging import merge
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent, stage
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
        self.lapse.attach()
        with self.lapse.run():
            return self._track(self.frames, self._first_frame(), progress)

    def _track(self, frames: range, start: Frame | None, progress: Progress) -> list[str]:
        lapse = self.lapse
        return track_series(
            lapse.attach().store,
            lapse.series_id,
            lapse.sequence,
            self._model,
            method=self._method,
            start=start,
            frames=frames,
            on_frame=self._note,
            saving=lapse.saving,
            stopped=lambda: self.stopped.is_set() or lapse.closed,
            progress=progress,
        )

    def _note(self, entry: Entry, frame: Frame) -> None:
        self.leaf_ids |= {leaf.id for leaf in frame.leaves}
        if entry.position not in self.done:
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


class Retracking(Tracking):
    """Carry one frame's leaves and ids forwards and backwards through `frames`, as one step."""

    def __init__(
        self,
        lapse: TimeLapse,
        model: Model,
        position: int,
        frames: range | None = None,
        method: TrackMethod = TrackMethod.FULL,
    ) -> None:
        super().__init__(lapse, model, range(len(lapse)) if frames is None else frames, method)
        self._position = position

    def _follow(self, progress: Progress) -> list[str]:
        here, failures = self._position, []
        ways = range(here, self.frames.stop), range(here, self.frames.start - 1, -1)
        share = len(ways[0]) / (len(ways[0]) + len(ways[1]))
        self.lapse.attach()
        with self.lapse.run():
            for way, span in zip(ways, [(0, share), (share, 1)], strict=True):
                start = self.lapse.document(here).frame
                if not start.leaves:
                    raise LeafsegError(f"Frame {here} has no leaves to track from.")
                if len(way) > 1 and not self.stopped.is_set():
                    failures += self._track(way, start, stage(progress, *span))
        return failures
