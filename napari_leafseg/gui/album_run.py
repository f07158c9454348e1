"""Segments every still of the open album, while she corrects those that are done."""

from napari_leafseg.editing.albums import Listed
from napari_leafseg.editing.batches import Batch
from napari_leafseg.editing.stages import stills_by_project
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.asking import ask
from napari_leafseg.gui.batch_run import BatchRun, conclusion
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.report import Report
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.leaves import Method
from napari_leafseg.progress import Progress, stage

type Outcome = list[Report | None] | Unanswered


class AlbumRun:
    def __init__(self, workspace: Workspace, panel: JobPanel) -> None:
        self._workspace, self._panel = workspace, panel
        self._run = BatchRun(workspace, panel)

    def start(self, method: Method, choices: Choices | None = None) -> None:
        workspace, album = self._workspace, self._workspace.album
        listed = album.images[album.position :] + album.images[: album.position]

        def finish(batch: Batch, outcome: Outcome) -> str:
            if not isinstance(outcome, Unanswered):
                return conclusion(batch, outcome, "Segment all")
            if answer := ask(self._panel, outcome.questions[0]):
                self.start(method, (choices or Choices()).changed(**answer.changes))
            return ""

        self._run.start(lambda *run: self._segment(listed, method, choices, *run), finish)
        if album.shows(workspace.image):
            workspace.open_result_soon(workspace.image)

    def _segment(
        self,
        listed: list[Listed],
        method: Method,
        choices: Choices | None,
        batch: Batch,
        progress: Progress,
    ) -> Outcome:
        from napari_leafseg.batch import Stills

        groups, reports = stills_by_project(listed), []
        if not groups:
            raise LeafsegError("These are all time-lapses. To track them, press Series…")
        for index, (places, files) in enumerate(groups.items()):
            part = stage(progress, index / len(groups), (index + 1) / len(groups))
            try:
                reports.append(batch.run(Stills(files, method, choices=choices), places, part))
            except Unanswered as unanswered:
                return unanswered
        return reports
