"""The dock's line on a folder of series: their grid, and the run that tracks them all."""

from qtpy.QtWidgets import QWidget

from napari_leafseg.editing.batches import Batch
from napari_leafseg.editing.stages import position_of
from napari_leafseg.gui.batch_run import BatchRun, conclusion, refuse_while_running
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import Message, column
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.report import Report
from napari_leafseg.progress import Progress
from napari_leafseg.words import counted


class SeriesPanel(QWidget):
    """`button` goes wherever there is room. The rest shows only when it has something to say."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, experiment = workspace, workspace.experiment
        self.job = JobPanel(
            "Series…", "See the folder as series against days, fix that, and track them all."
        )
        self.button = self.job.button
        self.job.buttons.removeWidget(self.button)
        self.notice = Message()
        column(self, self.job, self.notice)
        self._run = BatchRun(workspace, self.job)
        self._unlisted: int | None = None
        """The opening of the album whose list still waits for the run's series."""
        self._opened = workspace.album.opened
        self.button.clicked.connect(self._show_grid)
        self.job.polled.connect(self._list_series)
        self.job.running_changed.connect(self._list_series)
        self.job.ended.connect(self.refresh)
        self.job.message.dismissed.connect(self.refresh)
        workspace.tray.changed.connect(self._make_room)
        experiment.changed.connect(self.refresh)
        experiment.run_asked.connect(self._on_run_asked)

    def refresh(self) -> None:
        experiment, album = self._workspace.experiment, self._workspace.album
        planning, running = experiment.planning, self.job.running
        if album.opened != self._opened and not running:
            self._opened = album.opened
            self.job.message.say("")
        self.button.setVisible(album.is_of_folder and not running)
        self.button.setEnabled(not (experiment.is_planning or experiment.batch))
        to_do = planning.to_do if planning and planning.has_series and not running else 0
        images = counted(to_do, "image is", "images are")
        self.notice.warn(f"{images} not tracked as planned. Press Series…" if to_do else "")
        self.setVisible(running or bool(to_do or self.job.message.text()))

    def _make_room(self) -> None:
        """Most of a run's warnings are about the pots and the scale, which she has turned to."""
        if self._workspace.tray.topic:
            self.job.message.fold()

    def _show_grid(self) -> None:
        self.job.message.say("")
        self._workspace.experiment.show()

    def _on_run_asked(self) -> None:
        if (dialog := self._workspace.experiment.dialog) and dialog.isVisible():
            self._workspace.experiment.close()  # Which also tells another such panel to rest.
            self.job.attempt(self._track)
            self.refresh()

    def _track(self) -> None:
        workspace = self._workspace
        if not (planning := workspace.experiment.planning):
            return
        refuse_while_running(workspace)
        planning.look_at_project()
        plan, store = planning.plan, planning.store()
        plan.require_answers()
        workspace.let_go_of(store)

        def track(batch: Batch, progress: Progress) -> Report | None:
            from napari_leafseg.batch import TimeLapses

            try:
                return batch.run(TimeLapses(plan), planning.places, progress)
            finally:
                planning.look_at_project()

        def finish(batch: Batch, report: Report | None) -> str:
            return conclusion(batch, [report], "Track all series")

        self._run.start(track, finish)
        self._unlisted = workspace.album.opened

    def _list_series(self) -> None:
        """Show the first series that has a result, or at the end any."""
        workspace = self._workspace
        album, batch = workspace.album, workspace.experiment.batch
        saved = batch.saved if batch else []
        if self._unlisted == album.opened and (saved or not self.job.running):
            self._unlisted = None

            def show() -> None:
                album.list_again()
                first = position_of(album.images, saved[0]) if saved else 0
                album.go_to(first or 0)

            workspace.attempt(show)
