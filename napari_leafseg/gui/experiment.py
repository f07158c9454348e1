"""The open folder as an experiment: its plan of series, and the batch that works on it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from qtpy.QtCore import QObject, Signal

from napari_leafseg.editing.albums import ListedSeries
from napari_leafseg.editing.stages import Stage
from napari_leafseg.gui.events import when_destroyed
from napari_leafseg.gui.jobs import Job, when_done

if TYPE_CHECKING:
    from napari_leafseg.editing.batches import Batch
    from napari_leafseg.editing.planning import Planning
    from napari_leafseg.gui.plan_dialog import PlanDialog
    from napari_leafseg.gui.workspace import Workspace
    from napari_leafseg.progress import Progress


class Experiment(QObject):
    """A folder that holds series is shown as a grid as soon as it is opened."""

    changed = Signal()
    run_asked = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.planning: Planning | None = None
        self.dialog: PlanDialog | None = None
        self.batch: Batch | None = None
        """The one that is running, on stills or on series."""
        self._workspace = workspace
        self._job: Job | None = None
        self._opened, self._looked = workspace.album.opened, True
        workspace.layers_changed.connect(self._notice_folder)
        workspace.survey.changed.connect(self._look_once)

    @property
    def is_tracking(self) -> bool:
        return self.batch is not None

    @property
    def is_planning(self) -> bool:
        return self._job is not None

    @property
    def has_several_series(self) -> bool:
        """Whether the images of the open folder cannot be taken as one time-lapse."""
        album, planning = self._workspace.album, self.planning
        if planning and planning.is_experiment and len(planning.plan.series) > 1:
            return True
        return album.folder is None and len(album.images) > 1 and album.is_of_folder

    def show(self) -> None:
        """Show the grid, with any files that the folder has gained."""
        self._plan(self._show, insist=True)

    def close(self) -> None:
        if self.dialog:
            self.dialog.close()
            self.dialog.deleteLater()
        self.dialog = None

    def _notice_folder(self) -> None:
        if (opened := self._workspace.album.opened) != self._opened:
            self._opened, self._looked, self.planning = opened, False, None
            self._cancel()
            self.close()
            self.changed.emit()

    def _look_once(self) -> None:
        album, findings = self._workspace.album, self._workspace.survey.findings
        if self._looked or findings.album is not album.images or self.batch:
            return
        self._looked = True
        has_series = any(isinstance(item, ListedSeries) for item in album.images)
        has_new = len(album.images) > 1 and Stage.NEW in findings.stages
        if album.time_lapse is None and (has_series or has_new):
            self._plan(self._offer, insist=False)

    def _offer(self, planning: Planning) -> None:
        is_untouched = set(self._workspace.survey.findings.stages) <= {Stage.NEW}
        is_due = planning.has_series or (is_untouched and planning.is_experiment)
        if is_due and planning.to_do and not self.batch:
            self._show(planning)

    def _plan(self, then: Callable[[Planning], None], insist: bool) -> None:
        workspace, folder = self._workspace, self._workspace.album.source
        if not (folder and workspace.album.is_of_folder):
            return

        def plan(progress: Progress) -> Planning:
            from napari_leafseg.editing.planning import Planning

            return Planning(folder, workspace.session, progress)

        def keep(planned: Future[Planning]) -> None:
            self.planning = planned.result()
            then(self.planning)

        def finish(planned: Future[Planning]) -> None:
            if job is self._job:
                self._job = None
                (workspace.attempt if insist else workspace.quietly)(lambda: keep(planned))
                self.changed.emit()

        self._cancel()
        self._looked = True
        self._job = job = Job(plan)
        when_destroyed(self, job.cancelled.set)
        when_done(self, job.future, finish)
        self.changed.emit()

    def _cancel(self) -> None:
        if self._job:
            self._job.cancelled.set()
        self._job = None

    def _show(self, planning: Planning) -> None:
        from napari_leafseg.gui.plan_dialog import PlanDialog

        self.close()
        self.dialog = PlanDialog(planning, self._workspace.window)
        self.dialog.changed.connect(self.changed)
        self.dialog.run_asked.connect(self.run_asked)
        self.dialog.show()
