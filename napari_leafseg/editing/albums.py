"""The images and time-lapses that a file, a folder, a project or an output folder stands for."""

import os
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from napari_leafseg.editing.footage import Clock, Footage, footage_at, footage_in_project
from napari_leafseg.editing.places import Picture, existing_place, places_for_file
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import find_images, list_matrices, list_pictures
from napari_leafseg.io.imaging.images import MOVIE_SUFFIXES
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES
from napari_leafseg.io.imaging.rasters import open_picture, orientation_of, plain_errors
from napari_leafseg.io.imaging.stacks import open_stack
from napari_leafseg.io.imaging.units import Reading, Thermal, Unit, interpret, plausible_unit
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import SUFFIX, Project
from napari_leafseg.io.timelapse.choices import PLAN_KEY
from napari_leafseg.io.timelapse.readings import Reader, Source
from napari_leafseg.io.timelapse.times import read_header


@dataclass(frozen=True)
class ListedFile:
    name: str
    path: Path
    root: Path | None

    def load(self, session: Session) -> tuple[Reading, Picture]:
        places = places_for_file(self.path, self.root)
        thermal = session.saved_thermal(self.path, places)
        reading = Reader().read(Source(self.name, self.path), thermal)
        return reading, Picture(self.name, reading.image.shape[:2], places, self.path)

    def as_time_lapse(self) -> ListedFrames | None:
        """Return the time-lapse that the file is, if it is a stack."""
        if not (stack := open_stack(self.path)):
            return None
        stack.close()
        return ListedFrames(self.name, self.path, self.root)


@dataclass(frozen=True)
class ListedFrames:
    """A folder of frames, or a stack."""

    name: str
    path: Path
    root: Path | None = None

    def open(self, **answers: str) -> Footage:
        """`answers` are those to the questions on times that it raises as `Unanswered`."""
        return footage_at(self.path, self.root, Clock(**answers))


@dataclass(frozen=True)
class ListedSeries:
    """A time-lapse of a project."""

    name: str
    entry: Entry
    """Of its first frame."""
    project: Path
    files: frozenset[Path | None]

    def open(self) -> Footage:
        return footage_in_project(self.project, self.entry.series_id)


@dataclass(frozen=True)
class ListedEntry:
    name: str
    entry: Entry
    project: Path

    def load(self, session: Session) -> tuple[Reading, Picture]:
        content: Path | np.ndarray
        with session.reading(self.project) as store:
            thermal = store.series(self.entry.series_id).thermal
        if self.entry.path:
            content = self.entry.path
            reading = Reader().read(Source(self.name, content), thermal)
        else:
            content = session.project(self.project).store.stored_values(self.entry)
            reading = interpret(content, None, thermal, self.name)
        return reading, Picture(self.name, reading.image.shape[:2], (self.project,), content)


type Listed = ListedFile | ListedEntry | ListedFrames | ListedSeries


def list_images(path: Path, time_lapse: bool | None = None) -> list[Listed]:
    """Return the images at `path`. Those of a folder include those of its project.

    `time_lapse` says whether a folder's own files are the frames of one. By default they are if
    they were tracked before, or are thermal and were not segmented one by one.
    """
    path = path.resolve()
    if not path.exists():
        raise LeafsegError(f"{path} does not exist.")
    listed: list[Listed] = []
    if path.is_dir():
        listed += [ListedFrames(path.name, path)] if time_lapse else _in_folder(path, time_lapse)
    elif path.suffix.lower() == SUFFIX:
        listed += _entries(path)
    else:
        listed.append(ListedFile(path.name, path, None))
    if not listed:
        raise LeafsegError(f"{path} holds no images.")
    return listed


def holds_frames(folder: Path) -> bool:
    """Return whether a folder has several files of its own that could be one time-lapse."""
    return folder.is_dir() and len(list_pictures(folder) or list_matrices(folder)) > 1


def is_thermal(file: Path) -> bool:
    """Return whether napari would show a file wrongly, or without its temperatures."""
    if file.suffix.lower() in MOVIE_SUFFIXES:
        return True
    with suppress(LeafsegError, OSError):
        with file.open("rb") as opened:
            if opened.read(6) == b"index,":  # napari's own points or shapes
                return False
        if stack := open_stack(file):
            with closing(stack):
                return bool(stack.unit) or plausible_unit(stack.read(0)) is not Unit.NONE
        if file.suffix.lower() in (".jpg", ".jpeg"):
            return bool(read_header(file).radiometric)
        if file.suffix.lower() in TEXT_SUFFIXES | {".tif", ".tiff"}:
            return Reader().read(Source(file.name, file), Thermal()).unit is not Unit.NONE
    return False


def is_phone_photo(file: Path) -> bool:
    """Return whether napari would fail to read a photo, or show it on its side."""
    with suppress(LeafsegError), plain_errors(file), open_picture(file) as picture:
        return picture.format == "HEIF" or orientation_of(picture) != 1
    return False


def _in_folder(folder: Path, time_lapse: bool | None) -> list[Listed]:
    """Return a folder's files with its project's images, and its frames as their time-lapse."""
    files = [ListedFile(file.name, file.path, folder) for file in find_images([folder])]
    saved, is_planned = [], False
    if place := existing_place(places_for_file(folder, folder)):
        saved = _entries(place)
        with Project(place, read_only=True) as project:
            is_planned = project.setting(PLAN_KEY) is not None
    series = [x for x in saved if isinstance(x, ListedSeries) and time_lapse is None]
    stills = [x for x in saved if isinstance(x, ListedEntry)]
    if (
        time_lapse is None
        and not (stills or is_planned)
        and _is_one_time_lapse(folder, files, series)
    ):
        return [ListedFrames(folder.name, folder)]
    frames = {file for item in series for file in item.files} - {x.entry.path for x in stills}
    # A file that is gone from the folder was renamed or thrown away.
    inside = os.path.join(folder, "")  # noqa: PTH118 (is_relative_to is too slow for thousands)
    elsewhere = [x for x in stills if not str(x.entry.path).startswith(inside)]
    loose = [file for file in files if file.path.resolve() not in frames] if frames else files
    return [*series, *loose, *elsewhere]


def _is_one_time_lapse(folder: Path, files: list[ListedFile], series: list[ListedSeries]) -> bool:
    paths = {file.path.resolve() for file in files}
    if len(paths) < 2 or any(file.path.parent != folder for file in files) or len(series) > 1:
        return False
    if series:  # Frames of its kind may have been added since.
        alike = len({path.suffix for path in paths}) == 1
        return alike and series[0].entry.page is None and series[0].files <= paths
    return is_thermal(files[0].path) and not files[0].as_time_lapse()


def _entries(path: Path) -> list[ListedSeries | ListedEntry]:
    """Return a project's time-lapses, and then its stills."""
    series, stills = [], []
    with Project(path, read_only=True) as project:
        placed = (entry for entry in project.entries() if entry.position >= 0)
        for _, group in groupby(placed, lambda entry: entry.series_id):
            entries = list(group)
            if entries[0].in_sequence:
                files = frozenset(entry.path for entry in entries)
                series.append(ListedSeries(entries[0].series, entries[0], path, files))
            else:
                stills += [ListedEntry(entry.name, entry, path) for entry in entries]
    return [*series, *stills]
