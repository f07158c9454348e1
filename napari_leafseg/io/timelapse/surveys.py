"""The files of an experiment that can be frames, and what their headers say."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import (
    ImageFile,
    find_images,
    list_files,
    list_matrices,
    list_pictures,
    natural_key,
)
from napari_leafseg.io.imaging.images import MOVIE_SUFFIXES, movie_refusal, read_image
from napari_leafseg.io.imaging.matrices import TEXT_SUFFIXES
from napari_leafseg.io.imaging.stacks import is_stack
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.io.timelapse.name_parts import name_pattern
from napari_leafseg.io.timelapse.timelines import Timeline, timeline
from napari_leafseg.io.timelapse.times import Header, read_header
from napari_leafseg.progress import Progress, silent

_TIFF_SUFFIXES = ".tif", ".tiff"


@dataclass(frozen=True, eq=False)
class Survey:
    root: Path
    """The folder that holds all of them."""
    files: tuple[ImageFile, ...]
    """Those of one image each, in natural order."""
    headers: tuple[Header, ...]
    stacks: tuple[ImageFile, ...]
    strays: Mapping[ImageFile, str]
    """Files that are no frames, each with the reason."""
    _timelines: dict[object, Timeline] = field(default_factory=dict, repr=False)

    def timeline(self, choices: Choices) -> Timeline:
        """Return the times of `files`."""
        key = choices.times, choices.date_order
        if key not in self._timelines:
            names, captured = [x.name for x in self.files], [x.captured for x in self.headers]
            self._timelines[key] = timeline(names, captured, *key)
        return self._timelines[key]


def survey(
    paths: Sequence[Path], exclude: Iterable[Path] = (), progress: Progress = silent
) -> Survey:
    """Look at files, and at folders with their subfolders. No picture's pixels are read."""
    paths = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    excluded = {path.resolve() for path in exclude}
    by_folder = defaultdict(list)
    for file in find_images(paths, excluded):
        by_folder[file.path.parent, PurePosixPath(file.name).parent].append(file)
    if not by_folder:
        for folder in paths:
            frames_in(folder, excluded)  # which may know why
        raise LeafsegError("Give a folder of images, a stack, or the files of a time-lapse.")
    given, stacks = set(paths), []
    headers: dict[ImageFile, Header] = {}
    strays: dict[ImageFile, str] = {}
    for done, ((folder, place), files) in enumerate(by_folder.items()):
        if given.isdisjoint(file.path for file in files):
            files = _frames_among(files, folder, place, excluded)
        own = {}
        for index, file in enumerate(files):
            progress((done + index / len(files)) / len(by_folder))
            if file.path.suffix.lower() in _TIFF_SUFFIXES and is_stack(file.path):
                stacks.append(file)
            else:
                own[file] = read_header(file.path)
        strays |= strays_among(own)
        headers |= own
    files = sorted((x for x in headers if x not in strays), key=lambda x: natural_key(x.name))
    if not (files or stacks):
        raise LeafsegError(f"{paths[0]} holds no frames.")
    first = (files or stacks)[0]
    root = first.path.parents[first.name.count("/")]
    return Survey(root, tuple(files), tuple(headers[x] for x in files), tuple(stacks), strays)


def frames_in(folder: Path, excluded: set[Path]) -> list[Path]:
    """Return a folder's pictures or its text matrices: whichever there are more of."""
    pictures, matrices = (
        [path for path in listed(folder) if path.resolve() not in excluded]
        for listed in (list_pictures, list_matrices)
    )
    if not pictures and (movies := list_files(folder, MOVIE_SUFFIXES)):
        raise movie_refusal(movies[0])
    if not (pictures or matrices):
        raise LeafsegError(f"{folder} holds no frames.")
    # Export programs write a rendering beside each matrix.
    rendered = {path.stem for path in pictures} <= {path.stem for path in matrices}
    if pictures and read_header(pictures[0]).radiometric:
        return pictures
    return matrices if rendered or len(matrices) > max(len(pictures), 2) else pictures


def strays_among(headers: Mapping[ImageFile, Header]) -> dict[ImageFile, str]:
    """Return the files of one folder that are no frames of its time-lapse, each with the reason."""
    thermal = any(header.radiometric for header in headers.values())
    tiffs = {file.path.stem for file in headers if file.path.suffix.lower() in _TIFF_SUFFIXES}
    odd = set(odd_ones(list(headers)))
    strays = {}
    for file, header in headers.items():
        if thermal and header.radiometric is False:
            strays[file] = "Pictures with no thermal data"
        elif (file in odd and _is_table(file.path)) or (
            file.path.stem in tiffs and file.path.suffix.lower() not in _TIFF_SUFFIXES
        ):
            strays[file] = "Files that are no frames"
    return strays


def odd_ones(files: Sequence[ImageFile]) -> list[ImageFile]:
    """Return the files that are named unlike most."""
    patterns = [name_pattern(file.name) for file in files]
    for usual, count in Counter(patterns).most_common(1):
        if count > len(files) / 2:
            return [file for file, own in zip(files, patterns, strict=True) if own != usual]
    return []


def left_out_warnings(reasons: Iterable[tuple[str, str]]) -> list[str]:
    """Return a sentence for each kind of reason, from pairs of a file's name and its reason."""
    names = defaultdict(list)
    for name, why in reasons:
        names[why].append(name)
    return [
        f"{why} are left out, such as {min(own)} ({len(own)} in all)." for why, own in names.items()
    ]


def _frames_among(
    files: list[ImageFile], folder: Path, place: PurePosixPath, excluded: set[Path]
) -> list[ImageFile]:
    """Return the files that were found in a folder, or the matrices of which they are pictures."""
    files = [file for file in files if file.path.resolve() not in excluded]
    frames = frames_in(folder, excluded) if files else []
    if frames and frames[0].suffix.lower() in TEXT_SUFFIXES:
        return [ImageFile(path, (place / path.name).as_posix()) for path in frames]
    return files


def _is_table(path: Path) -> bool:
    """Whether it is text, but no matrix."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return False
    try:
        read_image(path)
    except LeafsegError:
        return True
    return False
