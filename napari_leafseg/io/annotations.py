"""Reading what a model is trained on: label images with their photos, or a project."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region
from napari_leafseg.io.imaging.folders import PROJECT_NAME, ImageFile
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.imaging.matching import match_by_stem, pictures_below
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Annotation, Excluded, Frame


def read_dataset(path: Path, *, with_images: bool = True) -> list[Annotation]:
    """Return the annotations of a folder or a project.

    A folder has `images/` and `labels/` with shared stems, or CVPPP's `x_rgb` and `x_label`, or
    label images alone. Of a project, the checked images and the plants that a person corrected are
    taken, or all plants if there are neither. What is excluded never is.
    """
    if path.is_dir() and (path / PROJECT_NAME).exists() and not (path / "images").is_dir():
        path = path / PROJECT_NAME
    read = _read_folder if path.is_dir() else _read_project
    if annotations := read(path, with_images):
        return annotations
    raise LeafsegError(f"{path} has no labelled leaves to learn from.")


def annotation_of(name: str, frame: Frame, image: np.ndarray | None = None) -> Annotation:
    """Return the frame's leaves and centres, with the transitions of leaves that a person set."""
    with_leaves = {leaf.plant for leaf in frame.leaves}
    centres = [plant.centre for plant in frame.plants if plant.id in with_leaves]
    transitions = {leaf.id: leaf.landmarks[[1, 3]] for leaf in frame.leaves if leaf.manual}
    return Annotation(
        name,
        frame.labels(),
        image,
        np.array(centres) if centres else None,
        transitions,
        frame.rejected,
    )


def labels_folder(folder: Path) -> Path:
    """Return the `labels/` of a data set or an output folder, or else the folder itself."""
    return folder / "labels" if (folder / "labels").is_dir() else folder


def find_labels(folder: Path) -> list[ImageFile]:
    """Return the label images of a folder. Among CVPPP's files, those are the `x_label`."""
    files = list(pictures_below(labels_folder(folder)))
    return [file for file in files if file.path.stem.endswith("_label")] or files


def _read_folder(folder: Path, with_images: bool) -> list[Annotation]:
    has_images = (folder / "images").is_dir()
    if has_images and not (folder / "labels").is_dir():
        raise LeafsegError(f"{folder} has images/, but no labels/ beside it.")
    files = find_labels(folder)
    photos = {}
    if with_images:
        matches = match_by_stem(files, folder / "images" if has_images else folder, "rgb")
        photos = {labels: photo for labels, photo in matches.items() if photo != labels}
    annotations = []
    for path, name in files:
        labels, image = read_labels(path), None
        if photos or (with_images and has_images):
            if path not in photos:
                raise LeafsegError(f"{path} has no image of the same name.")
            image = read_image(photos[path])
            check_size(path, labels, photos[path], image)
        annotations.append(Annotation(name, labels, image))
    return annotations


def check_size(path: Path, array: np.ndarray, other_path: Path, other: np.ndarray) -> None:
    """Refuse two images that belong together and differ in size."""
    (height, width), (other_height, other_width) = array.shape[:2], other.shape[:2]
    if (height, width) != (other_height, other_width):
        hint = " Photos are turned upright as their EXIF says, so turn it the same way."
        raise LeafsegError(
            f"{path} is {width} x {height} pixels, "
            f"but {other_path} is {other_width} x {other_height}."
            + (hint if (width, height) == (other_height, other_width) else "")
        )


def _read_project(path: Path, with_images: bool) -> list[Annotation]:
    with Project(path, read_only=True) as project:
        frames = [
            (entry, frame)
            for entry in project.entries()
            if entry.state is State.SEGMENTED and (frame := _included(project, entry)).leaves
        ]
        hers = [
            (entry, _corrected_plants(frame))
            for entry, frame in frames
            if frame.checked
            or frame.rejected.area
            or any(x.manual for x in frame.leaves)
            or any(x.manual for x in frame.plants)
        ]
        return [
            annotation_of(
                example_name(entry), frame, project.read_image(entry.id) if with_images else None
            )
            for entry, frame in hers or frames
        ]


def read_corrections(project: Project, frame_id: int) -> Annotation:
    """Return the plants of one frame that a person corrected."""
    entry = project.entry(frame_id)
    frame = _corrected_plants(_included(project, entry))
    return annotation_of(example_name(entry), frame, project.read_image(frame_id))


def checked_entries(project: Project) -> list[Entry]:
    """Return the checked frames that have leaves to learn from."""
    entries = project.entries_where("checked AND state=? AND position >= 0", State.SEGMENTED)
    return [entry for entry in entries if _included(project, entry).leaves]


def read_checked(project: Project, entry: Entry) -> Annotation:
    """Return a checked frame, in which all that is no leaf is known to be background."""
    annotation = annotation_of(
        example_name(entry), _included(project, entry), project.read(entry).image
    )
    ground = Region.from_mask(project.read_frame(entry.id).labels() == 0)
    return replace(annotation, background=ground)


def example_name(entry: Entry) -> str:
    """Return the name by which a model records that it learned from a frame."""
    return entry.name if entry.page is None else f"{entry.name}, frame {entry.page}"


def _included(project: Project, entry: Entry) -> Frame:
    frame = project.read_frame(entry.id)
    excluded = Excluded.at(entry.position, project.exclusions(entry.series_id))
    return replace(frame, leaves=tuple(x for x in frame.leaves if not excluded.leaf(x.id, x.plant)))


def _corrected_plants(frame: Frame) -> Frame:
    ids = {leaf.plant for leaf in frame.leaves if leaf.manual}
    if frame.checked or not ids:
        return frame
    return replace(frame, leaves=tuple(x for x in frame.leaves if x.plant in ids))
