"""Runs a batch from a job panel, and keeps the window in step with what it saves."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from napari_leafseg.editing.batches import Batch
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import WAIT, JobPanel, with_problems
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.progress import Progress
from napari_leafseg.words import counted

if TYPE_CHECKING:
    from napari_leafseg.io.report import Report


class BatchRun:
    """One at a time for the whole window, as it takes every core."""

    def __init__(self, workspace: Workspace, panel: JobPanel) -> None:
        self._workspace, self._panel = workspace, panel
        self._batch: Batch | None = None
        self._drawn = 0
        panel.polled.connect(self._draw)
        panel.running_changed.connect(self._on_running)

    def start[Outcome](
        self, work: Callable[[Batch, Progress], Outcome], finish: Callable[[Batch, Outcome], str]
    ) -> None:
        workspace = self._workspace
        refuse_while_running(workspace)
        batch = Batch(workspace.session, workspace.model(), lambda: workspace.films.lapses)
        self._panel.start(
            lambda progress: work(batch, progress),
            lambda result: finish(batch, result),
            workspace.is_idle,
            batch.stopped.set,
        )
        self._batch = workspace.experiment.batch = batch
        self._drawn = 0
        workspace.experiment.changed.emit()

    def _draw(self) -> None:
        workspace, batch = self._workspace, self._batch
        if batch and len(batch.saved) != self._drawn and workspace.is_idle():
            self._drawn = len(batch.saved)
            with workspace.one_change():
                for result in workspace.results.values():
                    result.draw()
            workspace.survey.renew()

    def _on_running(self, running: bool) -> None:
        if self._batch and not running:
            self._draw()
            workspace, self._batch = self._workspace, None
            workspace.experiment.batch = None
            workspace.tray.renew()
            workspace.survey.renew()
            workspace.experiment.changed.emit()


def refuse_while_running(workspace: Workspace) -> None:
    refuse_during_batch(workspace)
    if any(film.lapse.running for film in workspace.films):
        raise LeafsegError(WAIT)


def refuse_during_batch(workspace: Workspace) -> None:
    if workspace.experiment.batch:
        raise LeafsegError(WAIT)


def conclusion(batch: Batch, reports: Sequence[Report | None], again: str) -> str:
    """Return what a batch did, or raise it with its problems. `again` is its button."""
    if not all(reports):
        done = counted(len(batch.saved), "image", "images")
        return f"Stopped after {done}. {again} goes on from there."
    done = " ".join(report.summary() for report in reports if report)
    problems = [x for report in reports if report for x in (*report.failures, *report.warnings)]
    return with_problems(done, problems)
