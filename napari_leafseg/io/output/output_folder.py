"""The output folder: what its files are called, which of them are ours, and its `run.json`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import replacing
from napari_leafseg.io.imaging.folders import (
    PICTURE_FOLDERS,
    PROJECT_NAME,
    TABLES,
    ImageFile,
    find_images,
    list_files,
)
from napari_leafseg.io.imaging.images import FORMATS, MOVIE_SUFFIXES, movie_refusal
from napari_leafseg.io.imaging.matching import stem_of
from napari_leafseg.io.imaging.units import Unit
from napari_leafseg.io.store.database import lock_file
from napari_leafseg.io.store.entries import Entry

PROGRAM = "napari-leafseg"
OUTPUTS = (*PICTURE_FOLDERS, *TABLES, "run.json")
MEASURED = ".measured"

_UNSAFE_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.*$|[. ]$')
_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)


class Outputs(NamedTuple):
    """A frame's files, relative to the output folder."""

    labels: str
    overlay: str


def safe_name(text: str) -> str:
    """Return `text` as a name that a file or folder may have on every system."""
    return _DEVICE.sub(r"\1_", _UNSAFE_IN_NAMES.sub("_", text))


def output_names(entries: Sequence[Entry]) -> dict[int, Outputs]:
    """Return each frame's files, by its id. They are distinct, and valid everywhere."""
    files = dict.fromkeys((entry.series_id, entry.name) for entry in entries)
    uses = Counter(stem_of(name).casefold() for _, name in files)
    stems, taken = {}, set()
    for series, name in files:
        stem = stem_of(name) if uses[stem_of(name).casefold()] == 1 else name
        stem = "/".join(map(safe_name, stem.split("/")))
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        stems[series, name] = stem
    return {
        entry.id: Outputs(f"labels/{stem}.tif", f"overlays/{stem}{page}.jpg")
        for entry in entries
        for stem in [stems[entry.series_id, entry.name]]
        for page in ["" if entry.page is None else f"/{entry.page:04}"]
    }


def earlier_run(out_dir: Path) -> dict[str, Any]:
    """Return the folder's `run.json`, or {}. Other people's files in the way are an error."""
    if out_dir.is_file():
        raise LeafsegError(f"{out_dir} is a file. Give a folder for the results.")
    with suppress(OSError, ValueError):
        record = json.loads((out_dir / "run.json").read_bytes())
        if isinstance(record, dict) and record.get("program") == PROGRAM:
            return record
    for path in (out_dir / name for name in OUTPUTS):
        if path.is_file() or (path.is_dir() and any(path.iterdir())):
            raise LeafsegError(
                f"{path} is not a result of LeafSeg, and would be overwritten. "
                "Choose another folder for the results."
            )
    return {}


def had_temperatures(record: dict[str, Any]) -> set[str]:
    """Return the series of a `run.json` that have temperatures, or that could not be read."""
    return {series["name"] for series in record.get("series", ()) if series["unit"] != Unit.NONE}


def outputs_in(out_dir: Path) -> list[Path]:
    """Return the files and folders of an output folder that are never inputs."""
    project = out_dir / PROJECT_NAME
    return [*(out_dir / name for name in OUTPUTS), project, lock_file(project)]


def find_inputs(paths: list[Path], out_dir: Path | None, others: list[Path]) -> list[ImageFile]:
    """Return the images at `paths`, without the results in `out_dir` or the `others`."""
    outputs = {path.resolve() for path in others if path.is_file()}
    outputs |= {path.resolve() for path in outputs_in(out_dir)} if out_dir else set()
    found = ((image, image.path.resolve()) for image in find_images(paths, exclude=others))
    images = [image for image, path in found if outputs.isdisjoint([path, *path.parents])]
    if not images:
        for folder in filter(Path.is_dir, paths):
            for movie in list_files(folder, MOVIE_SUFFIXES):
                raise movie_refusal(movie)
        given = ", ".join(map(str, paths))
        raise LeafsegError(f"There are no {FORMATS} images or text matrices in {given}.")
    return images


def write_run(out_dir: Path, record: dict[str, Any]) -> None:
    with replacing(out_dir / "run.json") as path:
        path.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def remove_pictures(out_dir: Path, names: Iterable[str]) -> None:
    """Remove files that a `run.json` lists, but none outside the folders of labels and overlays."""
    folders = [(out_dir / folder).resolve() for folder in PICTURE_FOLDERS]
    for path in (out_dir / name for name in names):
        if any(path.resolve().is_relative_to(folder) for folder in folders):
            remove_file(path)


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise LeafsegError(f"Cannot remove the old {path}: {error.strerror}.") from error
