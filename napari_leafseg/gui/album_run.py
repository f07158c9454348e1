"""Segments every still of the open album, while she corrects those that are done."""

from queue import SimpleQueue

from napari_leafseg.editing.document import Document
from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.gui.jobs import explain, with_problems
from napari_leafseg.gui.parts import counted
from napari_leafseg.gui.prefetch import Page, read_page
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.io.entries import Run
from napari_leafseg.io.models import model_to_bytes
from napari_leafseg.leaves import Frame, Method
from napari_leafseg.progress import Cancelled, Progress, stage


class AlbumRun:
    """Call `find` off the UI thread, and `save` on it meanwhile and afterwards."""

    def __init__(self, workspace: Workspace, method: Method) -> None:
        self._workspace, self._model, self._method = workspace, workspace.model(), method
        self._album, first = workspace.album.images, workspace.album.position
        self._order = self._album[first:] + self._album[:first]
        self._found: SimpleQueue[tuple[str, Segmentation, Frame]] = SimpleQueue()
        self._packed = model_to_bytes(self._model)
        self._done = self._kept = 0
        self._failures: list[str] = []

    def find(self, progress: Progress) -> None:
        session, total = self._workspace.session, len(self._order)
        for index, listed in enumerate(self._order):
            part = stage(progress, index / total, (index + 1) / total)
            part(0)
            if self._workspace.album.images is not self._album:
                return
            try:
                if isinstance(page := read_page(listed, session), Page):
                    document = page.document or session.document(page.picture)
                    if self._is_done(document):
                        self._kept += 1
                        continue
                    run = Segmentation(document, page.reading.image, self._model, self._method)
                    self._found.put((listed.name, run, run.find(part)))
            except Cancelled:
                raise
            except Exception as error:
                self._fail(listed.name, error)

    def save(self) -> None:
        workspace = self._workspace
        while workspace.is_idle() and not self._found.empty():
            name, run, frame = self._found.get()
            try:
                run.finish(frame)
                self._done += 1
            except Exception as error:
                self._fail(name, error)
            workspace.survey.renew()

    def conclude(self) -> str:
        self.save()
        said = f"Segmented {counted(self._done, 'image', 'images')}."
        if self._kept:
            said += f" {counted(self._kept, 'was', 'were')} done or checked already."
        return with_problems(said, self._failures)

    def _is_done(self, document: Document) -> bool:
        snapshot = document.snapshot
        if snapshot.frame.checked or document.excluded.frame:
            return True
        if snapshot.run is None or snapshot.stale:
            return False
        key = document.attach().store_model(self._packed, self._model.provenance["name"])
        run: Run = snapshot.run
        return (run.model, run.settings.get("method")) == (key, self._method)

    def _fail(self, name: str, error: Exception) -> None:
        said = explain(error)
        self._failures.append(said if name in said else f"{name}: {said}")
