"""A person's changes of pots, scale and sample sheet. Each is one edit of the document in view."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from napari_leafseg.editing.document import Document
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.sheets import Sheet, load_sheet, save_sheet
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.layouts import Layout, is_registered, read_layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import Pitch, PixelSize, Scale

_PARTS = ("grid", "draft", "grid_image"), ("scale", "scale_image")


def draft_grid(document: Document, grid: Grid, entry: Entry | None = None) -> None:
    """Show a grid that gives no names until it is confirmed. It is in `entry`, or in this frame."""

    def drafted(layout: Layout, at: Entry) -> Layout:
        return replace(layout.with_grid(grid, at), grid=None, draft=replace(grid, confirmed=False))

    _change(document, "new pot grid", [entry or entry_with_plants(document)], drafted)


def adjust_grid(document: Document, grid: Grid) -> None:
    """Put a grid in the pixels of this frame in place of the series' own. A draft stays one."""

    def adjusted(layout: Layout, at: Entry) -> Layout:
        placed = layout.with_grid(grid, at)
        return replace(placed, grid=None, draft=grid) if layout.draft else placed

    _change(document, "change of pots", [entry_with_plants(document)], adjusted)


def confirm_grid(document: Document) -> None:
    def confirmed(layout: Layout, at: Entry) -> Layout:
        grid = layout.draft or layout.grid
        return replace(layout, grid=grid and replace(grid, confirmed=True), draft=None)

    _change(document, "confirmation of the pots", [entry_with_plants(document)], confirmed)


def remove_grid(document: Document) -> None:
    """Say that the series has no pots, so that none are searched for again."""
    entries = [entry_with_plants(document)]
    _change(document, "removal of the pots", entries, lambda layout, at: layout.with_grid(None, at))


def set_scale(document: Document, scale: Scale | None) -> None:
    """Give the series a scale, in the pixels of this frame."""
    _change_scale(document, scale, [entry_with_plants(document)])


def set_every_scale(document: Document, scale: Pitch | PixelSize) -> int:
    """Give every series with results this scale, and return their number.

    A pixel's size holds in this frame, and in the first frame of each other series.
    """
    here = entry_with_plants(document)
    firsts = {x.series_id: x for x in reversed(document.attach().entries()) if is_registered(x)}
    entries = list((firsts | {here.series_id: here}).values())
    _change_scale(document, scale, entries)
    return len(entries)


def set_sheet(document: Document, sheet: Sheet | None) -> None:
    """Give the whole project a sample sheet, or none."""
    store = document.attach()
    save, old = partial(save_sheet, store), load_sheet(store)
    if sheet != old:
        document.perform("change of sample sheet", partial(save, sheet), partial(save, old))


def entry_with_plants(document: Document) -> Entry:
    if not (document.frame.plants or document.snapshot.run):
        raise LeafsegError("Find the plants of this image first: press Segment or Track.")
    return document.attach().entry(document.frame_id)


def _change_scale(document: Document, scale: Scale | None, entries: list[Entry]) -> None:
    _change(document, "change of scale", entries, lambda layout, at: layout.with_scale(scale, at))


def _change(
    document: Document, name: str, entries: list[Entry], change: Callable[[Layout, Entry], Layout]
) -> None:
    store = document.attach()
    with store.transaction():
        old = {entry.series_id: read_layout(store, entry.series_id) for entry in entries}
    new = {entry.series_id: change(old[entry.series_id], entry) for entry in entries}
    if new != old:
        document.perform(name, partial(_swap, store, old, new), partial(_swap, store, new, old))


def _swap(store: Project, old: Mapping[int, Layout], new: Mapping[int, Layout]) -> None:
    """Write only the part that differs, as the other may have been changed since."""
    with store.transaction():
        for series_id in new:
            before, after = vars(old[series_id]), vars(new[series_id])
            parts = [part for part in _PARTS if any(before[key] != after[key] for key in part)]
            changes = {key: after[key] for part in parts for key in part}
            write_layout(store, series_id, replace(read_layout(store, series_id), **changes))
