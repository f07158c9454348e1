"""How far the work on each image of an album has come, and where a frame is in the album."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache
from pathlib import Path

from napari_leafseg.editing.albums import Listed, ListedEntry, ListedFile, ListedSeries
from napari_leafseg.editing.places import existing_place, places_for_file
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.imaging.stacks import is_stack
from napari_leafseg.io.store.entries import Entry, State
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Excluded, Exclusion


class Stage(StrEnum):
    NEW = "new"
    SEGMENTED = "segmented"
    CHECKED = "checked"
    EXCLUDED = "excluded"
    CHANGED = "changed"
    """The image changed after its leaves were found."""


def projects_of(album: Sequence[Listed]) -> list[Path | None]:
    """Return the project that has each item's work, or None where there is none yet."""
    firsts: dict[tuple[Path, Path | None], Path | None] = {}
    projects: list[Path | None] = []
    for item in album:
        if isinstance(item, ListedEntry | ListedSeries):
            projects.append(item.project)
            continue
        key = item.path.parent if isinstance(item, ListedFile) else item.path, item.root
        if key not in firsts:  # Files of one folder share a project.
            firsts[key] = existing_place(places_for_file(item.path, item.root))
        projects.append(firsts[key])
    return projects


def stills_by_project(album: Sequence[Listed]) -> dict[tuple[Path, ...], list[ImageFile]]:
    """Return the album's files of one image each, by the places of their project."""
    places_of = cache(lambda folder, root: places_for_file(firsts[folder], root))
    firsts = {x.path.parent: x.path for x in reversed(album) if isinstance(x, ListedFile)}
    stills: dict[tuple[Path, ...], list[ImageFile]] = defaultdict(list)
    for item in album:
        if isinstance(item, ListedEntry) and item.entry.path:
            stills[item.project,].append(ImageFile(item.entry.path, item.name))
        elif isinstance(item, ListedFile) and not is_stack(item.path):
            stills[places_of(item.path.parent, item.root)].append(ImageFile(item.path, item.name))
    return stills


def stages_of(album: Sequence[Listed], session: Session) -> list[Stage]:
    """Return each item's stage, on any thread. A time-lapse is checked once all its frames are."""

    @cache
    def known(path: Path | None) -> dict[object, set[Stage]]:
        with suppress(LeafsegError):
            if path:
                with session.reading(path) as project:
                    return _stages(project)
        return {}

    return [
        _overall(known(path).get(_key(item), set()))
        for item, path in zip(album, projects_of(album), strict=True)
    ]


def position_of(album: Sequence[Listed], entry: Entry) -> int | None:
    """Return which item shows a frame of the album's project, such as a doubt's."""
    keys = [_key(item) for item in album]
    found = (keys.index(key) for key in _keys(entry) if key in keys)
    return next(found, None)


def exclusions_by_series(project: Project) -> dict[int, dict[int, tuple[Exclusion, ...]]]:
    """Return `Project.exclusions` of the series that have any."""
    with project.transaction() as db:
        query = "SELECT DISTINCT series FROM frames WHERE exclusions != '[]'"
        return {id_: project.exclusions(id_) for (id_,) in db.execute(query).fetchall()}


def _key(item: Listed) -> object:
    if isinstance(item, ListedEntry | ListedSeries):
        return item.entry.series_id
    return item.path


def _keys(entry: Entry) -> list[object]:
    """Return the `_key` of every item that may show it, the most exact first."""
    if entry.path is None:
        return [entry.series_id]
    return [entry.series_id, entry.path, entry.path.parent]


def _stages(project: Project) -> dict[object, set[Stage]]:
    with project.transaction() as db:
        query = "SELECT id, checked, image_changed FROM frames"
        marks = {id_: (checked, changed) for id_, checked, changed in db.execute(query)}
        exclusions = exclusions_by_series(project)
        entries = project.entries_where("position >= 0")
    stages = defaultdict(set)
    for entry in entries:
        checked, changed = marks[entry.id]
        if Excluded.at(entry.position, exclusions.get(entry.series_id, {})).frame:
            stage = Stage.EXCLUDED
        elif changed or entry.state is State.STALE:
            stage = Stage.CHANGED
        elif entry.state is State.SEGMENTED:
            stage = Stage.CHECKED if checked else Stage.SEGMENTED
        else:
            stage = Stage.NEW
        for key in _keys(entry):
            stages[key].add(stage)
    return stages


def _overall(stages: set[Stage]) -> Stage:
    stages = stages - {Stage.EXCLUDED} or stages or {Stage.NEW}
    if len(stages) == 1:
        return next(iter(stages))
    return Stage.CHANGED if Stage.CHANGED in stages else Stage.SEGMENTED
