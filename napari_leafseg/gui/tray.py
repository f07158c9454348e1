"""The pots, the scale, the samples and the ranks of the image in view."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject, Signal

from napari_leafseg.editing.document import Document, OpenProject
from napari_leafseg.gui.jobs import explain, in_background
from napari_leafseg.io.store.layouts import Layout, Placements, read_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.traits.placement import Placement
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.scale import Line

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace
    from napari_leafseg.io.experiments.sheet_join import Join
    from napari_leafseg.io.experiments.sheets import Sheet
    from napari_leafseg.traits.ranks import Rank


class Topic(StrEnum):
    POTS = "Pots"
    SCALE = "Scale"
    SAMPLES = "Samples"
    RANKS = "Ranks"


TOPIC_OF_TOOL = {"Pots": Topic.POTS, "Ruler": Topic.SCALE, "Rank": Topic.RANKS}


@dataclass(frozen=True, eq=False)
class InView:
    """Quick to work out, so it is always up to date. Places are in the frame in view."""

    series: str = ""
    series_id: int = 0
    layout: Layout = field(default_factory=Layout)
    placement: Placement = field(default_factory=Placement)
    grid: Grid | None = None
    """The draft, if there is one."""
    line: Line | None = None
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Overview:
    """Takes the whole series or project, so it follows a change a moment later."""

    series_id: int = 0
    ranks: dict[int, Rank] = field(default_factory=dict)
    """Of that series."""
    layouts: list[Layout] = field(default_factory=list)
    """Of each series that has results."""
    sheet: Sheet | None = None
    join: Join | None = None
    problem: str = ""


NOTHING, NO_OVERVIEW = InView(), Overview()


class Tray(QObject):
    changed = Signal()
    """There is a new overview."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._page: Topic | None = None
        self._in_view, self._overview = NOTHING, NO_OVERVIEW
        self._viewed: tuple[object, ...] = ()
        self._surveyed: tuple[object, ...] = ()
        self._searched: set[tuple[OpenProject, int]] = set()
        self._renewals = 0
        self._busy = False
        workspace.changed.connect(self._notice)

    @property
    def is_settled(self) -> bool:
        return not self._busy

    @property
    def topic(self) -> Topic | None:
        """What she is working on, by the tool in hand or the page in view. The canvas shows it."""
        return TOPIC_OF_TOOL.get(self._workspace.pointer.tool, self._page)

    @property
    def in_view(self) -> InView:
        document = self._document
        if document is None or document.project is None:
            return NOTHING
        if (viewed := (self._state, document.frame_id)) != self._viewed:
            self._viewed, self._in_view = viewed, _view(document.project.store, document.frame_id)
        return self._in_view

    @property
    def overview(self) -> Overview:
        is_here = self._surveyed[:1] == self._state[:1]
        is_here &= self._overview.series_id == self.in_view.series_id
        return self._overview if is_here else NO_OVERVIEW

    @property
    def leaf_names(self) -> dict[int, str]:
        """What the canvas shows in place of leaf ids."""
        if self.topic is not Topic.RANKS or (document := self._document) is None:
            return {}
        ranks = self.overview.ranks
        return {leaf.id: rank_name(ranks.get(leaf.id)) for leaf in document.frame.leaves}

    def show_page(self, page: Topic) -> None:
        self._page = page
        self._notice()
        self._workspace.pointer.changed.emit()

    def hide_page(self, page: Topic) -> None:
        if self._page is page:  # The next one may have been shown first.
            self._page = None
            self._workspace.pointer.changed.emit()

    def renew(self) -> None:
        """Note a change that was made past the documents."""
        self._renewals += 1
        self._workspace.tell()

    @property
    def _document(self) -> Document | None:
        result = self._workspace.result
        return result.document if result else None

    @property
    def _state(self) -> tuple[object, ...]:
        """It changes whenever the series in view does."""
        document, film = self._document, self._workspace.film
        if document is None or document.project is None:
            return ()
        content = film.lapse.revision if film else document.snapshot
        return document.project, document.subject, content, document.next_undo, self._renewals

    def _notice(self) -> None:
        document, film = self._document, self._workspace.film
        if self._busy or document is None or (project := document.project) is None:
            return
        if self._workspace.experiment.is_tracking or (film and film.lapse.running):
            return
        store, has_changed = project.store, document.next_undo is not None
        series_id = film.lapse.series_id if film else store.entry(document.frame_id).series_id
        # Only looking through a project must not change it.
        is_tray = has_changed and document.snapshot.run and len(document.frame.plants) > 1
        if is_tray and (project, series_id) not in self._searched:
            self._searched.add((project, series_id))
            if not read_layout(store, series_id).grid_image:
                self._busy = True
                return in_background(self, lambda: _find_pots(store, series_id), self._show_pots)
        if self.topic and self._state != self._surveyed:
            if self._state[:1] != self._surveyed[:1]:
                self._overview = NO_OVERVIEW
            self._busy, self._surveyed = True, self._state
            in_background(
                self, lambda: _overview(store, series_id), lambda x: self._show(series_id, x)
            )

    def _show_pots(self, found: Future[None]) -> None:
        """A search that failed leaves no grid. Its error comes up again when she presses Find."""
        self._busy = False
        if (film := self._workspace.film) and film.lapse.project:
            film.lapse.remeasure(lambda: None)
        self._workspace.survey.renew()
        self.renew()

    def _show(self, series_id: int, found: Future[Overview]) -> None:
        self._busy, error = False, found.exception()
        if error is None:
            self._overview = found.result()
        elif self._state == self._surveyed and isinstance(error, Exception):  # Or it was closed.
            self._overview = Overview(series_id, problem=explain(error))
        self._notice()
        self.changed.emit()
        self._workspace.pointer.changed.emit()


def rank_name(rank: Rank | None) -> str:
    """L3 is the third true leaf, and C a cotyledon. An estimate has ~ before it."""
    if rank is None or rank.number is None:
        return "–"
    return "~" * rank.estimated + (f"L{rank.number}" if rank.number else "C")


def _view(store: Project, frame_id: int) -> InView:
    entry = store.entry(frame_id)
    placements = Placements(store, entry.series_id)
    placement = placements.of(entry)
    return InView(
        entry.series,
        entry.series_id,
        placements.layout,
        placement,
        placements.draft_in(entry) or placement.grid,
        placements.line_in(entry),
        tuple(doubt.removeprefix(f"{entry.series}: ") for doubt in placements.doubts()),
    )


def _find_pots(store: Project, series_id: int) -> None:
    from napari_leafseg.io.store.pot_finding import set_layouts

    set_layouts(store, [series_id])


def _overview(store: Project, series_id: int) -> Overview:
    from napari_leafseg.io.experiments.sheet_join import join_project
    from napari_leafseg.io.experiments.sheets import load_sheet
    from napari_leafseg.io.store.ranks import series_ranks

    layouts = [read_layout(store, each) for each in store.segmented_series_ids()]
    sheet = load_sheet(store)
    join = join_project(store) if sheet else None
    return Overview(series_id, series_ranks(store, series_id), layouts, sheet, join)
