"""The images and time-lapses that a file, a folder, a project or an output folder stands for."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from napari_leafseg.editing.footage import Footage, footage_at, footage_in_project
from napari_leafseg.editing.places import Picture, places_for_file
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.entries import Entry
from napari_leafseg.io.images import PROJECT_NAME, find_images, read_image
from napari_leafseg.io.project import SUFFIX, Project
from napari_leafseg.io.stacks import open_stack


@dataclass(frozen=True)
class ListedFile:
    name: str
    path: Path
    root: Path | None

    def load(self, session: Session) -> tuple[np.ndarray, Picture]:
        pixels = read_image(self.path)
        places = places_for_file(self.path, self.root)
        return pixels, Picture(self.name, pixels.shape[:2], places, self.path)

    def as_time_lapse(self) -> "ListedFrames | None":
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

    def open(self) -> Footage:
        return footage_at(self.path, self.root)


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

    def load(self, session: Session) -> tuple[np.ndarray, Picture]:
        if file := self.entry.path:
            pixels = read_image(file)
        else:
            pixels = session.project(self.project).store.read_image(self.entry.id)
        return pixels, Picture(self.name, pixels.shape[:2], (self.project,), file or pixels)


Listed = ListedFile | ListedEntry | ListedFrames | ListedSeries


def list_images(path: Path) -> list[Listed]:
    """Return the images at `path`. Those of a folder include those of its project."""
    path = path.resolve()
    if not path.exists():
        raise LeafsegError(f"{path} does not exist.")
    listed: list[Listed] = []
    if path.is_dir():
        files = [ListedFile(file.name, file.path, path) for file in find_images([path])]
        listed += files
        if (path / PROJECT_NAME).exists():
            listed = _with_project(files, path)
    elif path.suffix.lower() == SUFFIX:
        listed += _entries(path)
    else:
        listed.append(ListedFile(path.name, path, None))
    if not listed:
        raise LeafsegError(f"{path} holds no images.")
    return listed


def _with_project(files: list[ListedFile], folder: Path) -> list[Listed]:
    """Return a folder's files with its project's images, and its frames as their time-lapse."""
    saved = _entries(folder / PROJECT_NAME)
    series = [item for item in saved if isinstance(item, ListedSeries)]
    stills = [item for item in saved if isinstance(item, ListedEntry)]
    frames = {file for item in series for file in item.files} - {x.entry.path for x in stills}
    # A file that is gone from the folder was renamed or thrown away.
    elsewhere = [x for x in stills if not (x.entry.path and x.entry.path.is_relative_to(folder))]
    return [*series, *(file for file in files if file.path.resolve() not in frames), *elsewhere]


def _entries(path: Path) -> list[ListedSeries | ListedEntry]:
    """Return a project's time-lapses, and then its stills."""
    series, stills = [], []
    with Project(path, read_only=True) as project:
        placed = (entry for entry in project.entries() if entry.position >= 0)
        for series_id, group in groupby(placed, lambda entry: entry.series_id):
            entries = list(group)
            if project.series(series_id).is_sequence:
                files = frozenset(entry.path for entry in entries)
                series.append(ListedSeries(entries[0].series, entries[0], path, files))
            else:
                stills += [ListedEntry(entry.name, entry, path) for entry in entries]
    return [*series, *stills]
