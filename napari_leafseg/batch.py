"""Segmenting many image files into an output folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.annotations import check_size
from napari_leafseg.io.database import lock_file
from napari_leafseg.io.exports import OUTPUTS, earlier_run, export_project
from napari_leafseg.io.files import file_hash
from napari_leafseg.io.images import (
    PROJECT_NAME,
    ImageFile,
    find_images,
    read_image,
    read_labels,
    read_mask,
)
from napari_leafseg.io.matching import match_by_stem
from napari_leafseg.io.models import default_model, model_to_bytes
from napari_leafseg.io.project import Project, Run, State
from napari_leafseg.leaves import Frame, Hints, Method
from napari_leafseg.merging import has_corrections, merge, steering_centres
from napari_leafseg.model import Model
from napari_leafseg.progress import Cancelled, Progress, silent, stage
from napari_leafseg.rosette.refit import fit_outline
from napari_leafseg.rosette.segment import segment

_SEGMENTING = 0.9  # of the time; the rest is the export


@dataclass(frozen=True)
class Report:
    """What a batch did."""

    project: Path
    leaf_counts: dict[str, int] = field(default_factory=dict)
    """By name, for the images that were done."""
    failures: list[str] = field(default_factory=list)
    """For each image that was not done, a sentence with its name and the cause."""
    warnings: list[str] = field(default_factory=list)


def segment_files(
    paths: Iterable[Path],
    out_dir: Path,
    *,
    model: Model | None = None,
    method: Method = Method.FULL,
    masks: Path | None = None,
    outlines: Path | None = None,
    centres: Sequence[tuple[float, float]] = (),
    progress: Progress = silent,
) -> Report:
    """Segment image files and folders into the project of `out_dir`, and export it there.

    `masks` is a folder with a plant mask for every image, and `outlines` one with label images of
    rough leaves for some of them. `centres` are (row, column), and apply to every image.
    Corrections in the project are kept. An image that fails does not stop the others.
    """
    earlier_run(out_dir)
    images = _inputs(list(paths), out_dir, [folder for folder in (masks, outlines) if folder])
    mask_files = _companions(images, masks, "fg")
    outline_files = _companions(images, outlines, "label")
    model = model or default_model()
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
                image = read_image(path)
                if masks and path not in mask_files:
                    raise LeafsegError(f"{masks} has no mask of that name.")
                entry = project.add_image(path, image.shape, name)
                current = project.read_frame(entry.id)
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
                report.failures.append(_failure(path, error))
                continue
            done.add(entry.id)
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


def _inputs(paths: list[Path], out_dir: Path, hint_folders: list[Path]) -> list[ImageFile]:
    outputs = [(out_dir / name).resolve() for name in (*OUTPUTS, PROJECT_NAME)]
    outputs.append(lock_file(outputs[-1]))
    images = [
        image
        for image in find_images(paths, exclude=hint_folders)
        if not any(image.path.resolve().is_relative_to(output) for output in outputs)
    ]
    if not images:
        given = ", ".join(map(str, paths))
        raise LeafsegError(f"There are no PNG, JPEG, BMP or TIFF images to segment in {given}.")
    return images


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


def _failure(path: Path, error: Exception) -> str:
    if not isinstance(error, LeafsegError):
        return f"{path}: unexpected error ({type(error).__name__}: {error})."
    return str(error) if str(path) in str(error) else f"{path}: {error}"


def _retire_stale(project: Project, done: set[int], attempted: set[Path]) -> None:
    """Mark the earlier results of images that failed now, have changed, or are gone."""
    for entry in project.entries():
        if entry.id in done or entry.path is None or entry.state is not State.SEGMENTED:
            continue
        if entry.path in attempted:
            stale = True
        elif entry.path.is_file():
            stale = file_hash(entry.path) != entry.hash
        else:
            stale = not has_corrections(project.read_frame(entry.id))
        if stale:
            project.mark_stale(entry.id)
