"""The images that a file, a folder, a project or an output folder stands for."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_leafseg.editing.places import Picture, places_for_file
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.images import PROJECT_NAME, find_images, read_image
from napari_leafseg.io.project import SUFFIX, Entry, Project


@dataclass(frozen=True)
class ListedFile:
    name: str
    path: Path
    root: Path | None

    def load(self, session: Session) -> tuple[np.ndarray, Picture]:
        pixels = read_image(self.path)
        places = places_for_file(self.path, self.root)
        return pixels, Picture(self.name, pixels.shape[:2], places, self.path)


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


Listed = ListedFile | ListedEntry


def list_images(path: Path) -> list[Listed]:
    """Return the images at `path`. Those of a folder include those of its project."""
    path = path.resolve()
    if not path.exists():
        raise LeafsegError(f"{path} does not exist.")
    listed: list[Listed] = []
    if path.is_dir():
        listed += [ListedFile(file.name, file.path, path) for file in find_images([path])]
        if (path / PROJECT_NAME).exists():
            # A file that is gone from the folder was renamed or thrown away.
            listed += [
                item
                for item in _entries(path / PROJECT_NAME)
                if not (item.entry.path and item.entry.path.is_relative_to(path))
            ]
    elif path.suffix.lower() == SUFFIX:
        listed += _entries(path)
    else:
        listed.append(ListedFile(path.name, path, None))
    if not listed:
        raise LeafsegError(f"{path} holds no images.")
    return listed


def _entries(path: Path) -> list[ListedEntry]:
    with Project(path, read_only=True) as project:
        return [ListedEntry(entry.name, entry, path) for entry in project.entries()]
