"""Step 2: find the leaves of an image, steered by centres, rough outlines or a mask."""

from pathlib import Path

from napari import Viewer
from napari.layers import Image, Labels, Shapes
from qtpy.QtWidgets import QFileDialog, QPushButton, QWidget

from napari_leafseg.editing.places import MODEL_SUFFIX, saved_models
from napari_leafseg.editing.runs import Segmentation
from napari_leafseg.gui.album_run import AlbumRun
from napari_leafseg.gui.commands import SEGMENT
from napari_leafseg.gui.import_menu import ImportMenu
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import (
    Choice,
    Fields,
    button,
    column,
    folded,
    form,
    method_choice,
    row,
)
from napari_leafseg.gui.planes import mask_of, placement, polygons_on
from napari_leafseg.gui.settings_dialog import open_settings
from napari_leafseg.gui.status import Status
from napari_leafseg.gui.views import leaf_length
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.leaves import Frame

OTHER_FILE = "Open a model file…"


class SegmentWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.image = Choice("The image to segment. Of a stack, the slice in view is taken.")
        self.method = method_choice()
        self.model = Choice("The shipped model, one that you trained, or a .leafmodel file.")
        self.masks = Choice("Optional: a layer that is zero or black wherever there is no plant.")
        self.outlines = Choice("Optional: a Shapes layer with a rough outline of leaves to find.")
        self.draw_button = button("Draw", "Draw rough outlines in a new layer.", self._draw)
        self.job = JobPanel("Segment", "Find the leaves. Your corrections are kept. (Shift+S)")
        self.centres_button = button(
            "Place centres",
            "Click on the centre of each plant. Segment then finds exactly those plants.",
            self._place_centres,
        )
        self.all_button = button(
            "Segment all",
            "Segment every image of the list. You can correct the first ones meanwhile.\n"
            "Those that are checked, or were done with this model, stay as they are.",
            lambda: self.job.attempt(lambda: self._album_run.start(self.method.value)),
        )
        self.import_button = QPushButton("Import")
        self.import_button.setToolTip("Take leaves from label images, or from a layer.")
        self.import_menu = ImportMenu(workspace, self.job)
        self.import_button.clicked.connect(self._offer_imports)
        self.temperatures_button = button(
            "Temperatures…",
            "The unit and scale of a thermal image, FLIR's settings and edge pixels.",
            lambda: self.job.attempt(lambda: open_settings(workspace)),
        )
        self.job.button.setObjectName(SEGMENT)
        self.job.button.setStyleSheet("QPushButton { font-weight: bold; }")
        self.status = Status(workspace)
        settings: Fields = {
            "Image": self.image,
            "Method": self.method,
            "Model": self.model,
            "Mask": self.masks,
            "Rough outlines": row(self.outlines, self.draw_button),
        }
        more = row(self.centres_button, self.temperatures_button)
        self.fold, holder = folded("The method, the model and hints.", form(settings), more)
        for place, each in enumerate([self.fold, self.import_button, self.all_button]):
            self.job.buttons.insertWidget(place, each)
        column(self, self.job, holder, self.status)
        self._album_run = AlbumRun(workspace, self.job)
        self._page: object = None
        self.job.running_changed.connect(self._offer_buttons)

        self.job.button.clicked.connect(lambda: self.job.attempt(self._segment))
        self.image.currentIndexChanged.connect(lambda: workspace.choose_image(self.image.value))
        self.model.activated.connect(self._choose_model)
        for choice in self.masks, self.outlines:
            choice.currentIndexChanged.connect(self._note_hints)
        workspace.layers_changed.connect(self._list_layers)
        workspace.layers_changed.connect(self._offer_buttons)
        workspace.layers_changed.connect(self._forget_news)
        workspace.model_changed.connect(self._list_models)
        self._list_layers()
        self._list_models()
        self._offer_buttons()

    def _offer_buttons(self) -> None:
        image, running = self.workspace.image, self.job.running
        self.import_button.setVisible(not running)
        self.import_button.setEnabled(image is not None)
        self.all_button.setVisible(not running and len(self.workspace.album.images) > 1)
        self.temperatures_button.setEnabled(image is not None and not image.rgb)

    def _forget_news(self) -> None:
        album = self.workspace.album
        if self._page != (page := (album.source, album.position)):
            self._page = page
            self.job.message.forget()

    def _offer_imports(self) -> None:
        self.import_menu.popup(
            self.import_button.mapToGlobal(self.import_button.rect().bottomLeft())
        )

    def _list_layers(self) -> None:
        workspace = self.workspace
        masks = [layer for layer in workspace.layers(Labels, Image) if layer is not workspace.image]
        mask, outlines = workspace.hints.get(workspace.image, (None, None))
        self.image.offer_layers(workspace.layers(Image), workspace.image)
        self.masks.offer_layers(masks, mask, "none")
        self.outlines.offer_layers(workspace.layers(Shapes), outlines, "none")

    def _note_hints(self) -> None:
        if self.workspace.image is not None:
            self.workspace.hints[self.workspace.image] = self.masks.value, self.outlines.value
            chosen = self.workspace.hints[self.workspace.image]
            self.workspace.hint_layers.update(layer for layer in chosen if layer is not None)
            self.workspace.layers_changed.emit()

    def _list_models(self) -> None:
        current = self.workspace.model_path
        paths = dict.fromkeys([*saved_models(), *([current] if current else [])])
        files = [(path.stem, path) for path in paths]
        self.model.offer([("shipped", None), *files, (OTHER_FILE, OTHER_FILE)], current)

    def _choose_model(self) -> None:
        path = self.model.value
        if path == OTHER_FILE:
            kinds = f"Leaf models (*{MODEL_SUFFIX})"
            chosen = QFileDialog.getOpenFileName(self, "Open a leaf model", "", kinds)[0]
            path = Path(chosen) if chosen else self.workspace.model_path
        self.job.attempt(lambda: self.workspace.choose_model(path))
        self._list_models()

    def _place_centres(self) -> None:
        self.workspace.attempt(lambda: self.workspace.pointer.take("Centre"))

    def _draw(self) -> None:
        def start() -> None:
            viewer, layer = self.workspace.viewer, self.outlines.value
            image, document = self.workspace.open_document()
            if layer is None:
                layer = viewer.add_shapes(
                    name="Rough outlines", ndim=2, face_color="transparent", **placement(image)
                )
                layer.current_face_color, layer.current_edge_color = "transparent", "white"
                layer.current_edge_width = leaf_length(document.frame) / 50
                self.outlines.select(layer)
            viewer.layers.selection.active = layer
            layer.mode = "add_polygon_lasso"

        self.job.attempt(start)

    def _segment(self) -> None:
        workspace, viewer = self.workspace, self.workspace.viewer
        if workspace.result:
            workspace.result.finish_gesture()
        image, document = workspace.open_document()
        mask, rough = self.masks.value, self.outlines.value
        run = Segmentation(
            document,
            workspace.pixels(image),
            workspace.model(),
            self.method.value,
            mask=None if mask is None else mask_of(viewer, mask),
            outlines=() if rough is None else polygons_on(viewer, rough, image),
        )

        def finish(found: Frame) -> str:
            if image not in viewer.layers:
                return "The image was closed before its leaves were found."
            workspace.problem = ""
            run.finish(found)
            result = workspace.open_result(image)
            return "" if result.document is document else f"Segmented {document.picture.name}."

        self.job.start(run.find, finish, workspace.is_idle)
        workspace.open_result_soon(image)
