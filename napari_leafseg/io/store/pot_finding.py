"""Give a project's series their pot grids and their scale."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project as carry
from napari_leafseg.geometry import turn_of
from napari_leafseg.io.store.entries import Entry, Series
from napari_leafseg.io.store.layouts import (
    Layout,
    Placements,
    is_registered,
    plant_centres,
    read_layout,
    write_layout,
)
from napari_leafseg.io.store.project import Project, read_file
from napari_leafseg.io.timelapse.readings import Reader
from napari_leafseg.leaves import Frame
from napari_leafseg.progress import Progress, silent
from napari_leafseg.traits.pot_search import FoundGrid, find_grid
from napari_leafseg.traits.pots import Grid, parse_grid_size
from napari_leafseg.traits.scale import Scale

_FRAMES_TRIED = 3
_EARLY = 8  # frames, after which leaves may hide the pots
_UPRIGHT = 30  # degrees

type Size = tuple[int, int]
type Found = tuple[FoundGrid, Entry] | None


class _View(NamedTuple):
    entry: Entry
    centres: np.ndarray
    frame: Frame
    image: np.ndarray | None
    """Given for a stack's frame and for an image with no file."""


def propose_grid(
    project: Project, series_id: int, size: Size | None = None
) -> tuple[Grid, Entry] | None:
    """Return a grid for her to confirm, even a doubtful one, and the frame that it is in."""
    found = _search(project, series_id, size)()
    return found and (found[0].grid, found[1])


def set_layouts(
    project: Project,
    series_ids: Iterable[int] | None = None,
    *,
    pots: str | None = None,
    scale: Scale | None = None,
    spread: Callable[..., Iterator[Found]] = map,
    progress: Progress = silent,
) -> list[str]:
    """Find and store the grids of series that have results, and return warnings.

    `pots` is "auto", "none" or a size such as "4x5". Without it, only series that have no grid yet
    are searched. A grid that is in doubt is not used. `scale` is in each series' first frame.
    `spread` is a lazy `map`, which may run the searches in other processes.
    """
    choice = pots and pots.strip().lower()
    size = None if choice in (None, "auto", "none") else parse_grid_size(pots or "")
    firsts: dict[int, Entry] = {}
    for entry in project.entries():
        if entry.position >= 0 and is_registered(entry):
            firsts.setdefault(entry.series_id, entry)
    chosen = list(firsts) if series_ids is None else [key for key in series_ids if key in firsts]
    layouts, warnings = {key: read_layout(project, key) for key in chosen}, []
    searched = {
        key: None
        for key, layout in layouts.items()
        if choice != "none" and _needs_search(project, key, layout, choice, size)
    }
    results = spread(call, (_search(project, key, size) for key in searched))
    for done, (key, before) in enumerate(layouts.items()):
        progress(done / len(layouts))
        layout = before
        if choice == "none":
            layout = layout.with_grid(None, firsts[key])
        elif key in searched:
            found = next(results)
            if found and found[0].sure and not size and (doubt := _first_frame_doubt(project, key)):
                layout = replace(layout, grid=None, grid_image="")
                warnings.append(f"{firsts[key].series}: {doubt}")
            elif found and found[0].sure:
                grid = replace(found[0].grid, confirmed=bool(size) and not found[0].grid.rough)
                layout = layout.with_grid(grid, found[1])
            elif choice:
                layout = replace(layout, grid=None, grid_image="")
                warnings.append(_not_found(firsts[key].series, size))
        layout = layout.with_scale(scale, firsts[key]) if scale else layout
        with project.transaction():  # In the window, she may have set her own meanwhile.
            if layout != before == read_layout(project, key):
                write_layout(project, key, layout)
    progress(1.0)
    return warnings + _odd_sizes(project, firsts)


def _needs_search(
    project: Project, series_id: int, layout: Layout, choice: str | None, size: Size | None
) -> bool:
    if layout.grid is None:
        return bool(choice) or not layout.grid_image
    if not layout.grid.confirmed:
        return bool(choice) or not Placements(project, series_id).pot_names
    # The same command, run again, must not undo what she has adjusted since.
    if size == (layout.grid.rows, layout.grid.columns):
        return not Placements(project, series_id).pot_names
    return bool(choice)


def _search(project: Project, series_id: int, size: Size | None) -> Callable[[], Found]:
    """Return the search as a function that needs no project, so that any process can run it."""
    centres = np.array(list(plant_centres(project, series_id).values()))
    entries = _registered(project, series_id)
    if len(centres) < 2:
        return partial(_single_pot, entries[0] if size == (1, 1) and entries else None)
    upright = _lying_as_first(entries)[:_EARLY]  # or A1 would be another corner
    placed = [(e, carry(e.matrix, centres)) for e in upright if e.matrix is not None]
    # A frame with room round the plants shows the outer pots whole.
    placed.sort(key=lambda view: -min(_room(view[1], view[0].shape), 0.12))
    views = []
    for entry, points in placed[:_FRAMES_TRIED]:
        with suppress(LeafsegError):  # the export names the file
            image = None if entry.path and entry.page is None else project.read(entry).image
            views.append(_View(entry, points, project.read_frame(entry.id), image))
    return partial(_first_sure, views, project.series(series_id), size)


def _single_pot(entry: Entry | None) -> Found:
    if entry is None:
        return None
    return FoundGrid(replace(Grid.over(entry.shape, 1, 1), rough=True), sure=True), entry


def _first_sure(views: list[_View], series: Series, size: Size | None) -> Found:
    doubtful: Found = None
    for entry, points, frame, given in views:
        try:
            image = read_file(entry, series, Reader()).image if given is None else given
        except LeafsegError:
            continue
        found = find_grid(image, points, frame.labels() > 0, size)
        if found and found.sure:
            return found, entry
        if found and not doubtful:
            doubtful = found, entry
    return doubtful


def _registered(project: Project, series_id: int) -> list[Entry]:
    return [entry for entry in project.series_entries(series_id) if is_registered(entry)]


def _first_frame_doubt(project: Project, series_id: int) -> str:
    """Say why the first frame may be the wrong one to name the pots by."""
    entries = _registered(project, series_id)
    if len(entries) == 1:
        others = [x for x in project.series_entries(series_id) if x.transform is None]
        if sum(project.leaf_count(x.id) > 0 for x in others) > 1:
            return (
                f"{entries[0].name} matches no later frame, so it may show another tray, and its "
                "plants have no pot names. If so, leave it out and track again."
            )
    if 2 * len(_lying_as_first(entries)) < len(entries):
        return (
            "In most frames the tray lies another way round than in the first, so A1 is in doubt "
            "and its plants have no pot names. Confirm the grid in the Measure widget. Or, if A1 "
            "is at the top left of the first frame, give the grid's size, as in 4x5."
        )
    return ""


def _lying_as_first(entries: list[Entry]) -> list[Entry]:
    """Return the frames in which the tray is not turned against the first of them."""
    turns = [0.0 if entry.matrix is None else turn_of(entry.matrix) for entry in entries]
    return [
        entry
        for entry, turn in zip(entries, turns, strict=True)
        if abs(math.remainder(turn - turns[0], 360)) < _UPRIGHT
    ]


def _room(points: np.ndarray, shape: Size) -> float:
    return float(np.minimum(points / shape, 1 - points / shape).min())


def _not_found(series: str, size: Size | None) -> str:
    wanted = f"of {size[0]} rows and {size[1]} columns " if size else ""
    advice = "Place it" if size else "Give its size, as in 4x5, or place it"
    return (
        f"{series}: No pot grid {wanted}was found for sure, so its plants have no pot names. "
        f"{advice} in the Measure widget."
    )


def _odd_sizes(project: Project, firsts: dict[int, Entry]) -> list[str]:
    """One row too few would shift every name, and the trays of one experiment are mostly alike."""
    grids = {key: grid for key in firsts if (grid := read_layout(project, key).grid)}
    sizes = Counter((grid.rows, grid.columns) for grid in grids.values())
    usual, count = sizes.most_common(1)[0] if sizes else ((0, 0), 0)
    warnings = []
    for key, grid in grids.items():
        if 2 * count > len(grids) and not grid.confirmed and (grid.rows, grid.columns) != usual:
            write_layout(project, key, replace(read_layout(project, key), grid=None, grid_image=""))
            warnings.append(
                f"{firsts[key].series}: It seems to have {grid.rows} x {grid.columns} pots, and "
                f"most trays {usual[0]} x {usual[1]}, so its plants have no pot names. "
                "Confirm or adjust its grid in the Measure widget."
            )
    return warnings
