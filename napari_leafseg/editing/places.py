"""Where the work on an image is saved: beside it, or else in the user's data folder."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import platformdirs

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import array_hash
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.samples import sample_image
from napari_leafseg.io.store.project import SUFFIX, Project, stored_path

MODEL_SUFFIX = ".leafmodel"


@dataclass(frozen=True, eq=False)
class Picture:
    """A flat image, and the project files that may hold its leaves."""

    name: str
    shape: tuple[int, int]
    places: tuple[Path, ...]
    """Project files, the preferred one first. A later one is made if an earlier cannot be."""
    content: Path | np.ndarray
    """The file, or the pixels themselves where no file holds exactly them."""


def data_folder() -> Path:
    return platformdirs.user_data_path("napari-leafseg", appauthor=False)


def existing_place(places: tuple[Path, ...]) -> Path | None:
    # A spare place exists only because the preferred one failed, so the work is there.
    return next((place for place in reversed(places) if place.exists()), None)


def places_for_array(pixels: np.ndarray, name: str) -> tuple[Path, ...]:
    """Return the project of an image that has no file. Its content finds it, not its name."""
    return (_in_data_folder(name, array_hash(pixels)),)


def places_for_file(file: Path, root: Path | None = None) -> tuple[Path, ...]:
    """Return the projects for an image file that was opened alone, or with the folder `root`."""
    file = file.resolve()
    folder = root.resolve() if root else file if file.is_dir() else file.parent
    spare = _in_data_folder(folder.name, hashlib.sha256(bytes(folder)).hexdigest())
    if folder.is_relative_to(sample_image("rosette").parent.resolve()):
        return (spare,)
    # Its work may have been done with another folder open, further up or further down.
    for other in (parent / PROJECT_NAME for parent in file.parents if parent != folder):
        with suppress(LeafsegError), Project(other, read_only=True) as project:
            if project.entries_where("path = ?", stored_path(file, project.path.parent)):
                return (other,)
    return folder / PROJECT_NAME, spare


def saved_models() -> list[Path]:
    """Return the models that were trained in the viewer, oldest first."""
    paths = (data_folder() / "models").glob(f"[!.]*{MODEL_SUFFIX}")
    return sorted(paths, key=lambda path: path.stat().st_mtime)


def new_model_path(name: str) -> Path:
    """Return a path for a model called `name` that overwrites no other."""
    stems = (_file_stem(name) + (f"-{number}" if number > 1 else "") for number in count(1))
    paths = (data_folder() / "models" / f"{stem}{MODEL_SUFFIX}" for stem in stems)
    return next(path for path in paths if not path.exists())


def _in_data_folder(name: str, digest: str) -> Path:
    folder, ending = data_folder().resolve() / "projects", f"-{digest[:12]}{SUFFIX}"
    return next(folder.glob(f"*{ending}"), folder / f"{_file_stem(name)}{ending}")


def _file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:40] or "image"
