"""What is known of the whole project. It is worked out off the UI thread, soon after a change."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject, QTimer, Signal

from napari_leafseg.editing.albums import Listed
from napari_leafseg.editing.curves import Curves
from napari_leafseg.editing.document import OpenProject
from napari_leafseg.editing.review import Doubt, review_queue
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.stages import Stage, projects_of, stages_of
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.editing.timeline import Timeline, timeline_of
from napari_leafseg.gui.jobs import explain, in_background
from napari_leafseg.io.upkeep import tables_lag

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

DELAY_MS = 200
BUSY_DELAY_MS = 1500
"""While tracking, which changes the project many times a second."""


@dataclass(frozen=True, eq=False)
class Findings:
    album: list[Listed] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)
    """Of the items of `album`."""
    project: OpenProject | None = None
    doubts: list[Doubt] = field(default_factory=list)
    lapse: TimeLapse | None = None
    timeline: Timeline | None = None
    """Of `lapse`."""
    lagging: Path | None = None
    """The folder whose tables are out of date."""
    problem: str = ""


class Survey(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.findings = Findings()
        self._workspace = workspace
        self._seen: tuple[object, ...] = ()
        self._is_due = self._busy = False
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start)
        workspace.changed.connect(self._notice)
        workspace.curves_changed.connect(self._notice)

    @property
    def is_fresh(self) -> bool:
        return not (self._is_due or self._busy)

    def renew(self) -> None:
        """Note a change out of sight."""
        self._is_due, film = True, self._workspace.film
        if not (self._busy or self._timer.isActive()):
            self._timer.start(BUSY_DELAY_MS if film and film.lapse.running else DELAY_MS)

    def _notice(self) -> None:
        workspace = self._workspace
        film, result = workspace.film, workspace.result
        seen: tuple[object, ...] = id(workspace.album.images), workspace.image
        if film:
            seen += film.lapse.revision, film.curves
        elif result:
            seen += result.document.snapshot, result.document.next_undo
        if seen != self._seen:
            self._seen = seen
            self.renew()

    def _start(self) -> None:
        workspace = self._workspace
        if not workspace.is_idle():
            return self._timer.start(DELAY_MS)
        film, result, album = workspace.film, workspace.result, workspace.album
        project = film.lapse.project if film else result.document.project if result else None
        curves = {each.lapse.series_id: each.curves for each in workspace.films}
        lapse, paged = film.lapse if film else None, album.shows(workspace.image)
        arguments = workspace.session, album.images, paged, project, lapse, curves
        self._is_due, self._busy = False, True
        in_background(self, lambda: _find(*arguments), self._finish)

    def _finish(self, found: Future[Findings]) -> None:
        self._busy, error = False, found.exception()
        if error is None:
            self.findings = found.result()
        elif not self._is_due and isinstance(error, Exception):  # Or it was closed meanwhile.
            self.findings = Findings(problem=explain(error))
        if self._is_due:
            self.renew()
        self.changed.emit()


def _find(
    session: Session,
    album: list[Listed],
    paged: bool,
    project: OpenProject | None,
    lapse: TimeLapse | None,
    curves: dict[int, Curves],
) -> Findings:
    stages = stages_of(album, session)
    if project is None and paged:  # This image is new, but others of its folder may not be.
        paths = projects_of(album)
        project = next((each for each in session.projects if each.store.path in paths), None)
    if project is None:
        return Findings(album, stages)
    timeline = timeline_of(lapse, curves.get(lapse.series_id)) if lapse else None
    lagging = project.store.path.parent if tables_lag(project.store) else None
    return Findings(album, stages, project, review_queue(project, curves), lapse, timeline, lagging)
