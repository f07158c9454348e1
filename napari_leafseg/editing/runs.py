"""An automatic run on a document: the slow part on any thread, then one undoable edit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from napari_leafseg.editing.document import Document, Snapshot
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import rasterise
from napari_leafseg.io.entries import Run
from napari_leafseg.io.models import model_to_bytes
from napari_leafseg.leaves import Frame, Hints, Method
from napari_leafseg.merging import merge, steering_centres
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.rosette.segment import segment


class Segmentation:
    """Call `find`, then `finish` with what it returned. The document may be edited in between."""

    def __init__(
        self,
        document: Document,
        image: np.ndarray,
        model: Model,
        method: Method = Method.FULL,
        mask: np.ndarray | None = None,
        outlines: Sequence[np.ndarray] = (),
    ) -> None:
        self._document, self._image, self._model, self._method = document, image, model, method
        self._start = document.frame
        self.hints = Hints(mask, steering_centres(document.frame), tuple(outlines))

    def find(self, progress: Progress = silent) -> Frame:
        if self._document.position is not None:
            self._document.attach()  # Entering a whole time-lapse is slow too.
        return segment(
            self._image, self._model, method=self._method, hints=self.hints, progress=progress
        )

    def finish(self, found: Frame) -> None:
        """Merge `found` into the document as it is now, keeping all that a person set."""
        self._document.attach()
        with self._document.turn:
            self._merge(found)

    def _merge(self, found: Frame) -> None:
        document, model = self._document, self._model
        next_ids = document.next_ids()
        current = document.frame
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
        run = Run(key, {"method": self._method.value})
        document.commit("segmentation", Snapshot(merged, run))
