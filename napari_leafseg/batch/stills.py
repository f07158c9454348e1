"""A batch of images that are each segmented by themselves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import ceil, prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from napari_leafseg.batch.jobs import (
    BYTES_FOR_A_PIXEL,
    Batch,
    Job,
    Piece,
    dropped_settings,
    given_settings,
    on_failure,
)
from napari_leafseg.batch.work import Stills
from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.annotations import check_size
from napari_leafseg.io.experiments.grouping import still_times
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.imaging.images import read_labels, read_mask, read_shape
from napari_leafseg.io.imaging.matching import match_by_stem
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.output.output_folder import find_inputs
from napari_leafseg.io.store.entries import Entry, Run, State
from napari_leafseg.io.store.inputs import still_inputs
from napari_leafseg.io.store.intake import add_image, known_image
from napari_leafseg.io.timelapse.readings import Reader, Source
from napari_leafseg.leaves import Excluded, Frame, Hints, Method, Plant
from napari_leafseg.merging import has_corrections, merge, steering_centres
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.rosette.segment import segment

_LEAST_BYTES = 400_000_000
_SIZES_READ = 50  # images, from all over the batch


class _Found(NamedTuple):
    frame: Frame
    digest: str
    why: str
    """Its unit was chosen, or "" for a photo, of which nobody expects temperatures."""


@dataclass(frozen=True, eq=False, slots=True)
class _Segmenting:
    """The task of one image."""

    image: ImageFile
    method: Method
    thermal: Thermal
    mask: Path | None
    outlines: Path | None
    centres: Sequence[tuple[float, float]]
    plants: tuple[Plant, ...]
    """Those that the project has in it."""

    def __call__(self, model: Model, progress: Progress) -> Iterator[_Found]:
        path = self.image.path
        digest = file_hash(path)  # first, so that a change from here on is noticed later
        reading = Reader().read(Source(path.name, path), self.thermal)
        image = reading.image
        hints = Hints(self._mask(image), self._centres(image), self._outlines(image))
        frame = segment(image, model, method=self.method, hints=hints, progress=progress)
        yield _Found(frame, digest, "" if image.dtype == np.uint8 else reading.why)

    def inputs(self, model_key: str) -> str:
        hints: list[object] = [file and file_hash(file) for file in (self.mask, self.outlines)]
        hints.append(self.centres)
        given = hints if any(hints) else []
        plants = () if self.centres else self.plants
        return still_inputs(model_key, self.method.value, self.thermal, plants, given)

    def _mask(self, image: np.ndarray) -> np.ndarray | None:
        if self.mask is None:
            return None
        check_size(self.mask, mask := read_mask(self.mask), self.image.path, image)
        return mask

    def _outlines(self, image: np.ndarray) -> tuple[np.ndarray, ...]:
        if self.outlines is None:
            return ()
        check_size(self.outlines, labels := read_labels(self.outlines), self.image.path, image)
        return tuple(trace(region) for region in regions_of(labels).values())

    def _centres(self, image: np.ndarray) -> np.ndarray | None:
        height, width = image.shape[:2]
        for row, column in self.centres:
            if not (0 <= row < height and 0 <= column < width):
                raise LeafsegError(
                    f"The centre {row:g},{column:g} is outside its {height} rows and "
                    f"{width} columns."
                )
        if self.centres:
            return np.array(self.centres)
        return steering_centres(Frame((height, width), self.plants))


class StillsJob(Job):
    def __init__(self, work: Stills, thermal: Thermal | None, out_dir: Path | None) -> None:
        super().__init__()
        self._work, self._thermal = work, thermal
        self._images = [each for each in work.paths if isinstance(each, ImageFile)]
        if not self._images:
            paths = [Path(each) for each in work.paths if not isinstance(each, ImageFile)]
            others = [folder for folder in (work.masks, work.outlines) if folder]
            self._images = find_inputs(paths, out_dir, others)
        self._masks = _companions(self._images, work.masks, "fg")
        self._outlines = _companions(self._images, work.outlines, "label")
        self._times = still_times(self._images, work.choices)
        self._centres = [(float(row), float(column)) for row, column in work.centres]
        self._settings = {
            "method": Method(work.method).value,
            "masks": work.masks and work.masks.as_posix(),
            "outlines": work.outlines and work.outlines.as_posix(),
            "centres": self._centres,
        }
        self._left: list[tuple[_Segmenting, str]] = []
        self._early: dict[int, _Found | LeafsegError] = {}
        self._due = 0

    def memory(self) -> int:
        pixels = 0
        for image in self._images[:: ceil(len(self._images) / _SIZES_READ)]:
            with suppress(LeafsegError):  # It is reported when it is read.
                pixels = max(pixels, prod(read_shape(image.path)))
        return _LEAST_BYTES + BYTES_FOR_A_PIXEL * pixels

    def enter(self, batch: Batch, progress: Progress) -> list[Piece]:
        self._batch = batch
        is_empty = not batch.project.entries_where("frames.id = (SELECT min(id) FROM frames)")
        for index, image in enumerate(self._images):
            progress(index / len(self._images))
            with on_failure(partial(self._fail, image)):
                self._enter(image, "" if is_empty else file_hash(image.path))
        return [Piece(task, 1) for task, _ in self._left]

    def take(self, index: int, result: _Found | LeafsegError) -> None:
        """Images are saved in order, so that the tables' order depends on no worker's speed."""
        self._early[index] = result
        while self._due in self._early:
            (task, inputs), found = self._left[self._due], self._early.pop(self._due)
            self._due += 1
            with on_failure(partial(self._fail, task.image)):
                if isinstance(found, LeafsegError):
                    raise found
                self._save(task, inputs, found)

    def end(self, index: int, error: LeafsegError | None) -> None:
        if error and index >= self._due and index not in self._early:
            self.take(index, error)

    def conclude(self) -> None:
        if self._thermal:
            for image in self._images:
                self._batch.report.warn(self._thermal.unused(image.path))

    def _enter(self, image: ImageFile, digest: str) -> None:
        batch, project = self._batch, self._batch.project
        entry = known_image(project, image.path, image.name, digest) if digest else None
        if entry and entry.in_sequence:
            raise LeafsegError("It was tracked in this project. Segment into another folder.")
        if self._work.masks and image.path not in self._masks:
            raise LeafsegError(f"{self._work.masks} has no mask of that name.")
        earlier = project.series(entry.series_id).thermal if entry else Thermal()
        thermal = self._thermal or earlier
        batch.report.warn(dropped_settings(given_settings(earlier), given_settings(thermal)))
        task = _Segmenting(
            image,
            Method(self._work.method),
            thermal,
            self._masks.get(image.path),
            self._outlines.get(image.path),
            self._centres,
            project.plants(entry.id) if entry else (),
        )
        inputs = task.inputs(batch.model_key)
        checked = entry and project.is_checked(entry.id)
        if entry and entry.hash == digest and (checked or self._holds(entry, inputs)):
            with project.transaction():
                entry = self._entered(task, entry.shape, digest)
                if checked and entry.state is not State.SEGMENTED:  # It was missing for a while.
                    project.write_frame(entry.id, project.read_frame(entry.id))
            self._count(image, entry)
            batch.report.kept += 1
        else:
            if entry:
                batch.note_other_model(entry)
            self._left.append((task, inputs))

    def _holds(self, entry: Entry, inputs: str) -> bool:
        same = entry.state is State.SEGMENTED and entry.run and entry.run.inputs == inputs
        return bool(same or Excluded.at(0, self._batch.project.exclusions(entry.series_id)).frame)

    def _entered(self, task: _Segmenting, shape: tuple[int, int], digest: str) -> Entry:
        project, (path, name) = self._batch.project, task.image
        with project.transaction():
            time = self._times[path]
            entry = add_image(project, path, shape, name, time, retime=True, digest=digest)
            project.update_series(entry.series_id, thermal=task.thermal)
            self._batch.settle_measuring(entry.series_id)
            return entry

    def _save(self, task: _Segmenting, inputs: str, found: _Found) -> None:
        batch, project = self._batch, self._batch.project
        entry = self._entered(task, found.frame.shape, found.digest)
        with batch.saving(entry), project.transaction():
            current = project.read_frame(entry.id)
            frame = merge(
                current,
                found.frame,
                project.next_ids(entry.id),
                lambda pixels, centre: fit_outline(pixels, np.array(centre), batch.model.prior),
            )
            project.write_frame(entry.id, frame, Run(batch.model_key, self._settings, inputs))
        self._count(task.image, entry)
        if found.why:
            batch.report.note(found.why)
        if current.image_changed and has_corrections(current):
            batch.report.warnings.append(
                f"{entry.name} may have changed since it was corrected. Check its leaves."
            )
        batch.on_frame(project.entry(entry.id), frame)

    def _count(self, image: ImageFile, entry: Entry) -> None:
        report = self._batch.report
        self.series_ids.append(entry.series_id)
        report.leaf_counts[entry.name] = self._batch.project.leaf_count(entry.id)
        if entry.name != image.name:
            report.warnings.append(f"{image.path} is called {entry.name} in these results.")

    def _fail(self, image: ImageFile, error: Exception) -> None:
        self.failed.add(image.path)
        self._batch.report.fail(image.path, error)


def _companions(images: list[ImageFile], folder: Path | None, tag: str) -> dict[Path, Path]:
    if folder is None:
        return {}
    matches = match_by_stem(images, folder.absolute(), tag)  # A cluster's workers are elsewhere.
    if others := {a: b for a, b in matches.items() if a.resolve() != b.resolve()}:
        return others
    raise LeafsegError(f"No file in {folder} has the name of an image, such as {images[0].name}.")
