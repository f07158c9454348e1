"""Takes label files, and Labels and Shapes layers, as leaves that a person set."""

from functools import partial
from pathlib import Path

import numpy as np
from napari.layers import Labels, Layer, Shapes
from qtpy.QtWidgets import QFileDialog, QMenu

from napari_leafseg.editing.document import Document
from napari_leafseg.editing.importing import Annotated, import_leaves, read_folder, read_leaves
from napari_leafseg.gui.jobs import JobPanel, explain, with_problems
from napari_leafseg.gui.planes import plane, polygons_on
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.leaves import Frame
from napari_leafseg.words import counted


class ImportMenu(QMenu):
    def __init__(self, workspace: Workspace, job: JobPanel) -> None:
        super().__init__(job)
        self._workspace, self._job = workspace, job
        self.aboutToShow.connect(self._list)

    def _list(self) -> None:
        self.clear()
        actions = {"A label image…": self._file}
        if len(self._workspace.album.images) > 1:
            actions["A folder of label images, by name…"] = self._folder
        for layer in self._workspace.layers(Labels, Shapes):
            actions[f"The layer {layer.name}"] = partial(self._layer, layer)
        for title, action in actions.items():
            self.addAction(title.replace("&", "&&"), partial(self._job.attempt, action))

    def _file(self) -> None:
        kinds = "Label images (*.png *.tif *.tiff *.bmp);;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self._job, "Import leaves", "", kinds)[0]:
            self._start(Path(chosen))

    def _layer(self, layer: Layer) -> None:
        viewer, (image, _) = self._workspace.viewer, self._workspace.open_document()
        is_labels = isinstance(layer, Labels)
        source = np.array(plane(viewer, layer)) if is_labels else polygons_on(viewer, layer, image)
        self._start(source, layer)

    def _start(self, source: Annotated, layer: Layer | None = None) -> None:
        workspace = self._workspace
        (image, document), model = workspace.open_document(), workspace.model()

        def finish(given: Frame) -> str:
            if image not in workspace.viewer.layers:
                return "The image was closed before its leaves were read."
            import_leaves(document, given)
            result = workspace.open_result(image)
            result.use_tool(result.leaves.layer, "pan_zoom")
            if layer is not None:  # It would show, and be learned from, twice.
                layer.visible = False
                workspace.hint_layers.add(layer)
            return f"Imported {counted(len(given.leaves), 'leaf', 'leaves')}."

        self._job.start(lambda _: read_leaves(document, source, model), finish, workspace.is_idle)

    def _folder(self) -> None:
        workspace = self._workspace
        if not (folder := QFileDialog.getExistingDirectory(self._job, "Import label images")):
            return

        def finish(read: tuple[list[tuple[Document, Frame]], list[str]]) -> str:
            (pairs, failures), done = read, 0
            for document, given in pairs:
                try:
                    import_leaves(document, given)
                    done += 1
                except Exception as error:
                    failures.append(f"{document.picture.name}: {explain(error)}")
            workspace.survey.renew()
            if workspace.image is not None:
                workspace.open_result()
            return with_problems(f"Imported {counted(done, 'image', 'images')}.", failures)

        arguments = workspace.album.images, Path(folder), workspace.session, workspace.model()
        self._job.start(partial(read_folder, *arguments), finish, workspace.is_idle)
