"""Measuring leaves that were labelled elsewhere, exactly as they are given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import repeat
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.annotations import check_size, labels_folder
from napari_leafseg.io.experiments.sheets import Sheet, save_sheet
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.folders import PROJECT_NAME, ImageFile
from napari_leafseg.io.imaging.labels import count_frames, label_frames
from napari_leafseg.io.imaging.matching import match_by_stem
from napari_leafseg.io.imaging.stacks import is_stack
from napari_leafseg.io.imaging.units import Thermal, flaw_of
from napari_leafseg.io.output.measures import AS_GIVEN
from napari_leafseg.io.output.output_folder import earlier_run, find_inputs
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.report import Report
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_image, add_sequence
from napari_leafseg.io.store.pot_finding import set_layouts
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.readings import read_still
from napari_leafseg.io.timelapse.sequences import open_sequence
from napari_leafseg.io.timelapse.times import read_header
from napari_leafseg.leaves import Frame, Leaf, Plant, Tracked
from napari_leafseg.merging import has_corrections
from napari_leafseg.progress import Cancelled, Progress, silent, stage
from napari_leafseg.rosette.labelled import plants_in_labels
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.traits.scale import Scale
from napari_leafseg.traits.temperatures import Measuring
from napari_leafseg.words import some_of

_READING, _POTS = 0.55, 0.6  # when these stages end; the rest is the export


def measure_files(
    paths: Iterable[Path],
    labels: Path,
    out_dir: Path,
    *,
    thermal: Thermal | None = None,
    measuring: Measuring | None = None,
    start: datetime | None = None,
    interval: timedelta | None = None,
    sheet: Sheet | None = None,
    pots: str | None = None,
    scale: Scale | None = None,
    publication: Publication | None = None,
    exclude: Iterable[Path] = (),
    progress: Progress = silent,
) -> Report:
    """Enter images and stacks with their labels in the project of `out_dir`, and export it there.

    `labels` is a folder whose files have the images' stems, or one file for all. A stack takes a
    stack of labels, or one label image for every frame. `start` and `interval` give times to each
    stack's frames, and to the single images in their order. `pots` and `scale` are as for
    `set_layouts`. What is None stays as the project has it.
    """
    earlier_run(out_dir)
    folder = labels_folder(labels) if labels.is_dir() else None
    images = find_inputs(list(paths), out_dir, [folder or labels, *exclude])
    files = match_by_stem(images, folder, "label") if folder else {i.path: labels for i in images}
    report = Report(out_dir / PROJECT_NAME)
    thermal, typed = thermal or Thermal(), {}
    if (start or interval) and (stills := [i.path for i in images if not is_stack(i.path)]):
        if len({path.parent for path in stills}) > 1:
            raise LeafsegError("A start and an interval are for the images of one folder.")
        with open_sequence(stills, thermal, start=start, interval=interval) as sequence:
            typed = {source.path: source.time for source in sequence.sources}
            report.warn(sequence.warnings)
        left_out = set(stills) - typed.keys()
        images = [image for image in images if image.path not in left_out]
    with Project(report.project, create=True) as project:
        entering = _Entering(project, report, thermal, measuring or Measuring(), labels)
        done = set()
        for index, image in enumerate(images):
            progress(_READING * index / len(images))
            try:
                file = files.get(image.path)
                if file is None or file.resolve() == image.path.resolve():
                    raise LeafsegError(f"{labels} has no label image of that name.")
                if count_frames(image.path) > 1:
                    entering.stack(image, file, start, interval)
                else:
                    entering.still(image, file, typed.get(image.path))
                report.warn(thermal.unused(image.path))
                done.add(image.path)
            except Cancelled:
                raise
            except Exception as error:  # whatever is wrong with one image, the others are done
                report.fail(image.path, error)
        if unset := entering.unset_clocks:
            report.warnings.append(
                f"The camera's clock was not set for {unset[0]}, and such images have no time. "
                "Give a start and an interval."
            )
        project.retire({i.path for i in images if i.path not in done})
        if sheet:
            save_sheet(project, sheet)
        finding, exporting = stage(progress, _READING, _POTS), stage(progress, _POTS, 1)
        report.warnings.extend(set_layouts(project, pots=pots, scale=scale, progress=finding))
        report.warnings.extend(export_project(project, out_dir, exporting, publication=publication))
    return report


def frame_as_given(labels: np.ndarray) -> tuple[Frame, list[int]]:
    """Return a frame with one leaf for each id, and the ids that lie on several plants.

    Each leaf has exactly its pixels, and belongs to the plant that has most of them. Its outline
    is the edge of its largest piece: nothing is fitted, and nothing hidden is completed.
    """
    plants = plants_in_labels(labels)
    shares: dict[int, list[tuple[int, int]]] = {}
    for index, plant in enumerate(plants):
        for leaf_id, part in plant.leaves.items():
            shares.setdefault(leaf_id, []).append((part.area, index))
    owners = {leaf_id: max(parts)[1] for leaf_id, parts in shares.items()}
    numbers = {index: number for number, index in enumerate(sorted({*owners.values()}), start=1)}
    leaves = []
    for leaf_id, pixels in regions_of(labels).items():
        outline, owner = trace(pixels), owners[leaf_id]
        landmarks = find_landmarks(outline, plants[owner].centre)
        leaves.append(Leaf(leaf_id, numbers[owner], outline, landmarks, pixels))
    kept = tuple(Plant(number, tuple(plants[i].centre.tolist())) for i, number in numbers.items())
    spanning = sorted(leaf_id for leaf_id, parts in shares.items() if len(parts) > 1)
    return Frame((labels.shape[0], labels.shape[1]), kept, tuple(leaves)), spanning


def _with_lasting_plants(frame: Frame, owners: dict[int, int]) -> Frame:
    """Give each plant the id that most of its leaves had before, and note them in `owners`."""
    votes = Counter((x.plant, owners[x.id]) for x in frame.leaves if x.id in owners)
    ids: dict[int, int] = {}
    for (plant, earlier), _ in votes.most_common():
        if plant not in ids and earlier not in ids.values():
            ids[plant] = earlier
    new = [plant.id for plant in frame.plants if plant.id not in ids]
    ids |= {plant: key for key, plant in enumerate(new, max(owners.values(), default=0) + 1)}
    leaves = tuple(replace(leaf, plant=ids[leaf.plant]) for leaf in frame.leaves)
    owners |= {leaf.id: leaf.plant for leaf in leaves} | owners
    plants = tuple(replace(plant, id=ids[plant.id]) for plant in frame.plants)
    return replace(frame, plants=plants, leaves=leaves)


class _Entering:
    def __init__(
        self, project: Project, report: Report, thermal: Thermal, measuring: Measuring, labels: Path
    ) -> None:
        self._project, self._report = project, report
        self._thermal, self._measuring = thermal, measuring
        self._run = Run("", {"method": AS_GIVEN, "labels": labels.as_posix()})
        self._last: tuple[np.ndarray, Frame] | None = None
        self._warned: set[Path] = set()
        self.unset_clocks: list[str] = []

    def still(self, image: ImageFile, file: Path, typed: str | None) -> None:
        if (count := count_frames(file)) > 1:
            raise LeafsegError(f"{file} has {count} frames, but this is one image.")
        reading, time = read_still(image.path, self._thermal)
        time = typed or time
        if not time and read_header(image.path).time:
            self.unset_clocks.append(image.name)
        (labels,) = label_frames(file)
        check_size(file, labels, image.path, reading.image)
        with self._project.transaction():
            entry = add_image(
                self._project, image.path, labels.shape, image.name, time, retime=bool(typed)
            )
            self._settle(entry.series_id, reading.why)
            self._project.update_series(entry.series_id, thermal=self._thermal)
            self._write(entry.id, Tracked(frame := self._frame(labels, file)))
        self._report.leaf_counts[entry.name] = len(frame.leaves)
        if reading.celsius is not None:
            doubts = self._measuring.doubts(frame.shape, [time])
            self._report.warnings.extend(f"{entry.name}: {doubt}" for doubt in doubts)

    def stack(
        self, image: ImageFile, file: Path, start: datetime | None, interval: timedelta | None
    ) -> None:
        project, count = self._project, count_frames(file)
        with (
            open_sequence(image.path, self._thermal, start=start, interval=interval) as sequence,
            closing(label_frames(file)) as given,
        ):
            if count not in (1, len(sequence)):
                raise LeafsegError(f"It has {len(sequence)} frames, but {file} has {count}.")
            series_id = add_sequence(project, sequence)
            self._settle(series_id, sequence.why)
            frames: Iterator[np.ndarray] = repeat(next(given)) if count == 1 else given
            owners: dict[int, int] = {}
            for entry, labels in zip(project.series_entries(series_id), frames, strict=False):
                try:
                    pixels = sequence.read(entry.position).image
                except LeafsegError as error:
                    self._report.failures.append(str(error))
                    self._write(entry.id, Tracked(Frame(entry.shape), None, flaw_of(error)))
                    continue
                check_size(file, labels, image.path, pixels)
                frame = _with_lasting_plants(self._frame(labels, file), owners)
                self._write(entry.id, Tracked(frame))
            times = [source.time for source in sequence.sources]
            self._report.warnings.extend(self._measuring.doubts(sequence.shape[:2], times))
        self._report.leaf_counts[image.name] = len(project.births(series_id))

    def _settle(self, series_id: int, why: str) -> None:
        stored = self._project.series(series_id).measuring
        self._project.update_series(series_id, measuring=self._measuring.or_comparisons_of(stored))
        self._report.note(why)

    def _write(self, frame_id: int, result: Tracked) -> None:
        if has_corrections(self._project.read_frame(frame_id)):
            raise LeafsegError("It was corrected in this project. Measure into another folder.")
        self._project.write_tracked(frame_id, result, self._run)

    def _frame(self, labels: np.ndarray, file: Path) -> Frame:
        if self._last is None or not np.array_equal(self._last[0], labels):
            frame, spanning = frame_as_given(labels)
            self._last = labels, frame
            if spanning and file not in self._warned:
                self._warned.add(file)
                ids = some_of(spanning, 10)
                self._report.warnings.append(
                    f"In {file}, these ids lie on several plants, and each is one row: {ids}"
                )
        return self._last[1]
