"""An automatic run on a document: the slow part on any thread, then one undoable edit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from napari_leafseg.editing.document import Document, Snapshot
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise
from napari_leafseg.io.models import model_to_bytes
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.inputs import still_inputs
from napari_leafseg.leaves import Frame, Hints, Method, TrackMethod
from napari_leafseg.merging import merge, steering_centres
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.rosette.segment import segment
from napari_leafseg.tracking.starts import frame_from_labels, frame_from_outlines
from napari_leafseg.tracking.track import track

type Start = Frame | np.ndarray | Sequence[np.ndarray]
"""Initial contours: leaves, a label image, or (N, 2) outlines."""


def frame_to_start(start: Start, shape: tuple[int, int], model: Model) -> Frame:
    """Return initial contours as the leaves of an image of `shape`."""
    if not isinstance(start, Frame | np.ndarray):
        return frame_from_outlines(start, shape)
    if start.shape != shape:
        raise LeafsegError(f"The labels are not of the image's size, {shape[1]} x {shape[0]}.")
    return start if isinstance(start, Frame) else frame_from_labels(start, model)


def _refuse_checked(document: Document) -> None:
    if document.frame.checked:
        raise LeafsegError(
            f"{document.picture.name} is marked as checked, so its leaves stay as they are. "
            "Take that mark off to find them again."
        )


class Segmentation:
    """Call `find`, then `finish` with what it returned. The document may be edited in between."""

    name = "segmentation"

    def __init__(
        self,
        document: Document,
        image: np.ndarray,
        model: Model,
        method: Method | TrackMethod = Method.FULL,
        mask: np.ndarray | None = None,
        outlines: Sequence[np.ndarray] = (),
    ) -> None:
        self._document, self._image, self._model, self._method = document, image, model, method
        _refuse_checked(document)
        self._start = document.frame
        self.hints = Hints(mask, steering_centres(document.frame), tuple(outlines))

    def find(self, progress: Progress = silent) -> Frame:
        if self._document.position is not None:
            self._document.attach()  # Entering a whole time-lapse is slow too.
        return self._find(progress)

    def finish(self, found: Frame) -> None:
        """Merge `found` into the document as it is now, keeping all that a person set."""
        self._document.attach()
        with self._document.turn:
            self._merge(found)

    def _find(self, progress: Progress) -> Frame:
        method = Method(self._method)
        return segment(self._image, self._model, method=method, hints=self.hints, progress=progress)

    def _merge(self, found: Frame) -> None:
        document, model = self._document, self._model
        next_ids = document.next_ids()
        current = document.frame
        _refuse_checked(document)
        then, now = set(self._start.plants), set(current.plants)
        if then - now or any(plant.manual for plant in now - then):
            raise LeafsegError("The centres changed during the run. Press Segment again.")

        # A rough outline asks for a leaf, also where an earlier one was deleted.
        rejected = current.rejected
        for outline in self.hints.outlines:
            inside = rasterise(outline, current.shape)
            asked = [x.pixels for x in found.leaves if (x.pixels & inside).area > x.pixels.area / 2]
            rejected -= self._start.rejected & reduce(or_, asked, inside)
        merged = merge(
            replace(current, rejected=rejected),
            found,
            next_ids,
            lambda pixels, centre: fit_outline(pixels, centre, model.prior),
        )
        key = document.attach().store_model(model_to_bytes(model), model.provenance["name"])
        method, is_hinted = self._method.value, self.hints.mask is not None or self.hints.outlines
        inputs = "" if is_hinted else still_inputs(key, method, document.thermal, merged.plants)
        run = Run(key, {"method": method}, inputs)
        document.commit(self.name, Snapshot(merged, run))


class Refinement(Segmentation):
    """A snake moves initial contours onto the edges of one image."""

    name = "refinement"

    def __init__(
        self, document: Document, image: np.ndarray, model: Model, method: TrackMethod, start: Start
    ) -> None:
        super().__init__(document, image, model, method)
        self._contours = start
        self.lost = 0
        """How many contours found no edge, and were left out."""

    def _find(self, progress: Progress) -> Frame:
        start = frame_to_start(self._contours, self._start.shape, self._model)
        progress(0.3)
        (tracked,) = track([self._image], self._model, method=self._method, start=start)
        if not tracked.frame.leaves:
            raise LeafsegError("No edges were found near the initial contours.")
        self.lost = len(start.leaves) - len(tracked.frame.leaves)
        return tracked.frame
