"""Finding the images in folders, and passing over all else that lies there."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import thermogram_of
from napari_leafseg.io.imaging.images import SUFFIXES, read_image
from napari_leafseg.io.imaging.matrices import SMALLEST_SENSOR, TEXT_SUFFIXES, is_table
from napari_leafseg.io.imaging.rasters import open_picture

PROJECT_NAME = "project.leafseg"
PICTURE_FOLDERS = ("labels", "overlays")
OUTPUT_FOLDERS = (*PICTURE_FOLDERS, "figures", "movies")
TABLES = ("leaves.csv", "plants.csv", "references.csv")

_SYSTEM_NAME = re.compile(
    r"\..*|~\$.*|__MACOSX|@eaDir|@Recycle|#recycle|#snapshot|\$RECYCLE\.BIN|lost\+found"
    r"|System Volume Information",
    re.IGNORECASE | re.DOTALL,
)
_CVPPP_COMPANION = re.compile(r"(.*)_(label|fg|centers)")


class ImageFile(NamedTuple):
    path: Path
    name: str
    """The path relative to the input folder, with forward slashes."""


def find_images(paths: Iterable[Path], exclude: Iterable[Path] = ()) -> list[ImageFile]:
    """Return the given files, and the images in the given folders and below, in natural order.

    In folders, these are passed over: hidden and system files, tables, the folders in `exclude`,
    this program's own outputs, and the annotations of a data set. A path that does not exist and a
    subfolder that cannot be listed are returned, so that reading them reports them.
    """
    excluded = {folder.resolve() for folder in exclude}
    found: dict[Path, Path] = {}
    for given in paths:
        given = Path(os.path.abspath(given))  # noqa: PTH100 (resolve would rename links)
        if given.is_dir():
            folders = list(_walk(given, excluded))
            images = [path for folder in folders for path in _images_or_itself(folder)]
            # With no picture about, even a tiny or damaged matrix must have been meant.
            images = images or [path for folder in folders for path in list_matrices(folder)]
            found |= dict.fromkeys(images, given)
        else:
            found.setdefault(given, given.parent)
    names = [path.relative_to(root).as_posix() for path, root in found.items()]
    if len(set(names)) < len(names):
        levels = zip(*(root.parts for root in found.values()), strict=False)
        shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        names = ["/".join(path.parts[max(shared, 1) :]) for path in found]
    return [ImageFile(path, name) for path, name in zip(found, names, strict=True)]


def list_images(folder: Path) -> list[Path]:
    """Return one folder's pictures, or its thermal matrices if the pictures only go with those."""
    pictures = list_pictures(folder)
    stems = {path.stem for path in pictures}
    texts = list_files(folder, TEXT_SUFFIXES)
    # Export programs write a rendering beside each matrix.
    rendered = stems <= {path.stem for path in texts}
    if (rendered or len(texts) > len(pictures)) and not any(map(_is_radiometric, pictures[:1])):
        matrices = list_matrices(folder)
        if len(matrices) >= len(stems) and any(map(_is_thermal_frame, matrices[:3])):
            return matrices
    return [
        path
        for path in pictures
        if not ((found := _CVPPP_COMPANION.fullmatch(path.stem)) and f"{found[1]}_rgb" in stems)
    ]


def list_pictures(folder: Path) -> list[Path]:
    """Return the files of one folder that have an image suffix, in natural order."""
    return list_files(folder, SUFFIXES)


def list_matrices(folder: Path) -> list[Path]:
    """Return one folder's text files that are no tables, of the commonest suffix among them."""
    texts = [path for path in list_files(folder, TEXT_SUFFIXES) if path.name not in TABLES]
    patterns = {path: re.sub(r"\d+", "#", path.name) for path in texts}
    # A frame that is cut off within its header is told by its name, and is reported when read.
    frames: set[str] = set()
    for path, pattern in patterns.items():
        if pattern not in frames and not is_table(path):
            frames.add(pattern)
    files = [path for path in texts if patterns[path] in frames]
    suffixes = [path.suffix.lower() for path in files]
    commonest = max(sorted(TEXT_SUFFIXES), key=suffixes.count)
    return [path for path in files if path.suffix.lower() == commonest]


def list_files(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    return [p for p, is_dir in _entries(folder) if p.suffix.lower() in suffixes and not is_dir]


def list_folders(folder: Path) -> list[Path]:
    """Return the subfolders of one folder, without links back to a folder that leads here."""
    above = {step.resolve() for step in (folder, *folder.parents)}
    return [
        path
        for path, is_dir in _entries(folder)
        if is_dir and not any(each.is_relative_to(path.resolve()) for each in above)
    ]


def natural_key(name: str) -> list[int | str]:
    """Sorts 2 before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def _entries(folder: Path) -> list[tuple[Path, bool]]:
    """Return what a person sees in a folder, and whether each is a folder."""
    try:
        with os.scandir(folder) as entries:
            shown = [(x.name, x.is_dir()) for x in entries if not _SYSTEM_NAME.fullmatch(x.name)]
    except OSError as error:
        raise LeafsegError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    shown.sort(key=lambda entry: (natural_key(entry[0]), entry[0]))
    return [(folder / name, is_dir) for name, is_dir in shown]


def _walk(folder: Path, excluded: set[Path]) -> Iterator[Path]:
    children = list_folders(folder)
    yield folder
    marks = PROJECT_NAME, "run.json", "images"
    outputs = OUTPUT_FOLDERS if any((folder / mark).exists() for mark in marks) else ()
    for child in children:
        if child.name not in outputs and child.resolve() not in excluded:
            try:
                yield from _walk(child, excluded)
            except LeafsegError:
                yield child


def _images_or_itself(folder: Path) -> list[Path]:
    try:
        return list_images(folder)
    except LeafsegError:
        return [folder]


def _is_radiometric(path: Path) -> bool:
    with suppress(Exception), open_picture(path) as picture:
        return thermogram_of(picture) is not None
    return False


def _is_thermal_frame(path: Path) -> bool:
    """Other programs' boxes and polygons are numbers too, but few or ragged."""
    with suppress(LeafsegError):
        return min(read_image(path).shape) >= SMALLEST_SENSOR
    return False
