"""Finding a project's missing images by their content, and taking a read-only one elsewhere."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import check_writable, file_hash
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import SUFFIX, Project, stored_path
from napari_leafseg.progress import Progress, silent
from napari_leafseg.words import some_of


@dataclass(frozen=True)
class Relocation:
    """Names of images."""

    found: list[str] = field(default_factory=list)
    different: list[str] = field(default_factory=list)
    """A file of that name is there, but it has other content, so it was not taken."""
    missing: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        total = len(self.found) + len(self.different) + len(self.missing)
        sentences = [f"Found {len(self.found)} of {total} missing images."]
        if self.different:
            sentences.append(f"Not taken, as the content differs: {some_of(self.different)}.")
        if self.missing:
            sentences.append(f"Still missing: {some_of(self.missing)}.")
        return " ".join(sentences)


def missing_images(project: Project) -> list[Entry]:
    """Return one entry for each image file that is not where the project expects it."""
    files = {entry.path: entry for entry in project.entries_where("position >= 0")}
    return [entry for path, entry in files.items() if path and not path.is_file()]


def relocate(project: Project, folder: Path, progress: Progress = silent) -> Relocation:
    """Point each missing image at a file in or below `folder` with its hash, whatever the name."""
    if not folder.is_dir():
        raise LeafsegError(f"{folder} is not a folder.")
    wanted = {entry.path: entry for entry in missing_images(project) if entry.path}
    taken, suffixes = {e.path for e in project.entries()}, {p.suffix.lower() for p in wanted}
    by_name = defaultdict(list)
    for file in sorted(folder.resolve().rglob("*")):
        if file.suffix.lower() in suffixes and file.is_file():
            by_name[file.name].append(file.resolve())

    @cache
    def digest(file: Path) -> str:
        with suppress(LeafsegError):
            return file_hash(file)
        return ""

    moves: dict[Path, Path] = {}
    everything = [file for files in by_name.values() for file in files]
    for renamed in False, True:  # Namesakes first, so that twins do not change places.
        for done, (old, entry) in enumerate(wanted.items()):
            files = everything if renamed else by_name[old.name]
            for file in sorted(files, key=lambda file: file.parent.name != old.parent.name):
                if old in moves:
                    break
                progress((renamed + done / len(wanted)) / 2)
                if file not in taken and digest(file) == entry.hash:
                    moves[old] = file
                    taken.add(file)
    with project.transaction() as db:
        db.executemany(
            "UPDATE images SET path=? WHERE name=?",
            [
                (stored_path(new, project.path.parent), wanted[old].name)
                for old, new in moves.items()
            ],
        )
    result = Relocation()
    for old, entry in wanted.items():
        unfound = result.different if set(by_name[old.name]) - taken else result.missing
        (result.found if old in moves else unfound).append(entry.name)
    return result


def read_only_project(opened: Path) -> Path | None:
    """Return the project that is `opened`, lies in it or lies beside it, if it is read-only."""
    folder = opened if opened.is_dir() else opened.parent
    project = opened if opened.suffix.lower() == SUFFIX else folder / PROJECT_NAME
    if not project.is_file():
        return None
    try:
        check_writable(project)
    except LeafsegError:
        return project
    return None if os.access(project, os.W_OK) else project


def editable_copy(project: Path, folder: Path) -> Path:
    """Copy a project into `folder`, where it finds the same images, and return the copy."""
    copy = folder / PROJECT_NAME
    if copy.exists():
        raise LeafsegError(f"{folder} has a project already. Choose another folder.")
    with Project(project, read_only=True) as original:
        original.copy_to(copy)
    return copy
