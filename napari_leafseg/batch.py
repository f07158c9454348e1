"""Segmenting many image files into an output folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.annotations import check_size
from napari_leafseg.io.entries import Run, State
from napari_leafseg.io.exports import earlier_run, export_project, find_inputs
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.images import (
    PROJECT_NAME,
    ImageFile,
    read_labels,
    read_mask,
)
from napari_leafseg.io.intake import add_image
from napari_leafseg.io.matching import match_by_stem
from napari_leafseg.io.models import default_model, model_to_bytes
from napari_leafseg.io.project import Project
from napari_leafseg.io.readings import read_still
from napari_leafseg.io.report import Report
from napari_leafseg.io.units import Thermal
from napari_leafseg.leaves import Frame, Hints, Method
from napari_leafseg.merging import has_corrections, merge, steering_centres
from napari_leafseg.model import Model
from napari_leafseg.progress import Cancelled, Progress, silent, stage
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.rosette.segment import segment
from napari_leafseg.traits.temperatures import Measuring

_SEGMENTING = 0.9  # of the time; the rest is the export


def segment_files(
    paths: Iterable[Path],
    out_dir: Path,
    *,
    model: Model | None = None,
    method: Method = Method.FULL,
    masks: Path | None = None,
    outlines: Path | None = None,
    centres: Sequence[tuple[float, float]] = (),
    thermal: Thermal | None = None,
    measuring: Measuring | None = None,
    progress: Progress = silent,
) -> Report:
    """Segment image files and folders into the project of `out_dir`, and export it there.

    `masks` is a folder with a plant mask for every image, and `outlines` one with label images of
    rough leaves for some of them. `centres` are (row, column), and apply to every image.
    Corrections in the project are kept. An image that fails does not stop the others.
    """
    earlier_run(out_dir)
    images = find_inputs(list(paths), out_dir, [folder for folder in (masks, outlines) if folder])
    mask_files = _companions(images, masks, "fg")
    outline_files = _companions(images, outlines, "label")
    model, thermal = model or default_model(), thermal or Thermal()
    settings = {
        "method": method.value,
        "masks": masks and masks.as_posix(),
        "outlines": outlines and outlines.as_posix(),
        "centres": [[float(row), float(column)] for row, column in centres],
    }
    report = Report(out_dir / PROJECT_NAME)
    with Project(report.project, create=True) as project:
        run = Run(project.store_model(model_to_bytes(model), model.provenance["name"]), settings)
        done = set()
        for index, (path, name) in enumerate(images):
            share = _SEGMENTING / len(images)
            part = stage(progress, index * share, (index + 1) * share)
            part(0.0)
            try:
                reading, time = read_still(path, thermal)
                image = reading.image
                if masks and path not in mask_files:
                    raise LeafsegError(f"{masks} has no mask of that name.")
                entry = add_image(project, path, image.shape, name, time)
                series = project.series(entry.series_id)
                if series.is_sequence:
                    raise LeafsegError(
                        "It was tracked in this project. Segment into another folder."
                    )
                kept = measuring and measuring.or_comparisons_of(series.measuring)
                project.update_series(series.id, thermal=thermal, measuring=kept)
                current = project.read_frame(entry.id)
                if current.checked:
                    project.write_frame(entry.id, current)  # It may have been missing meanwhile.
                    done.add(entry.id)
                    report.leaf_counts[entry.name] = len(current.leaves)
                    continue
                hints = Hints(
                    _mask(mask_files.get(path), path, image),
                    _centres(centres, current),
                    _outlines(outline_files.get(path), path, image),
                )
                found = segment(image, model, method=method, hints=hints, progress=part)
                frame = merge(
                    current,
                    found,
                    project.next_ids(entry.id),
                    lambda pixels, centre: fit_outline(pixels, np.array(centre), model.prior),
                )
                project.write_frame(entry.id, frame, run)
            except Cancelled:
                raise
            except Exception as error:  # whatever is wrong with one image, the others are done
                report.fail(path, error)
                continue
            done.add(entry.id)
            if image.dtype != np.uint8:  # nobody expects temperatures of a photo
                report.note(reading.why)
            report.leaf_counts[entry.name] = len(frame.leaves)
            if entry.name != name:
                report.warnings.append(f"{path} is called {entry.name} in these results.")
            if entry.state is State.STALE and has_corrections(current):
                report.warnings.append(
                    f"{entry.name} may have changed since it was corrected. Check its leaves."
                )
        _retire_stale(project, done, {image.path.resolve() for image in images})
        report.warnings.extend(export_project(project, out_dir, stage(progress, _SEGMENTING, 1)))
    return report


def _companions(images: list[ImageFile], folder: Path | None, tag: str) -> dict[Path, Path]:
    if folder is None:
        return {}
    matches = match_by_stem(images, folder, tag)
    if others := {a: b for a, b in matches.items() if a.resolve() != b.resolve()}:
        return others
    raise LeafsegError(f"No file in {folder} has the name of an image, such as {images[0].name}.")


def _mask(file: Path | None, image_path: Path, image: np.ndarray) -> np.ndarray | None:
    if file is None:
        return None
    mask = read_mask(file)
    check_size(file, mask, image_path, image)
    return mask


def _outlines(file: Path | None, image_path: Path, image: np.ndarray) -> tuple[np.ndarray, ...]:
    if file is None:
        return ()
    labels = read_labels(file)
    check_size(file, labels, image_path, image)
    return tuple(trace(region) for region in regions_of(labels).values())


def _centres(given: Sequence[tuple[float, float]], current: Frame) -> np.ndarray | None:
    height, width = current.shape
    for row, column in given:
        if not (0 <= row < height and 0 <= column < width):
            raise LeafsegError(
                f"The centre {row:g},{column:g} is outside its {height} rows and {width} columns."
            )
    return np.array(given, float) if len(given) else steering_centres(current)


def _retire_stale(project: Project, done: set[int], attempted: set[Path]) -> None:
    """Mark the earlier results of images that failed now, have changed, or are gone."""
    for entry in project.entries():
        if entry.id in done or entry.path is None or entry.state is not State.SEGMENTED:
            continue
        if entry.series != entry.name or entry.page is not None:
            continue  # a frame of a time-lapse
        if entry.path in attempted:
            stale = True
        elif entry.path.is_file():
            stale = file_hash(entry.path) != entry.hash
        else:
            stale = not has_corrections(project.read_frame(entry.id))
        if stale:
            project.mark_stale(entry.id)
