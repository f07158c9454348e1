"""The list of annotated layers to learn from, each with a tick and its image."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from dataclasses import dataclass

from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QCheckBox, QSizePolicy, QWidget

from napari_leafseg.gui.annotations import image_under
from napari_leafseg.gui.parts import Choice, Message, column, row
from napari_leafseg.gui.planes import is_binary
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.words import counted


@dataclass(eq=False)
class Example:
    widget: QWidget
    tick: QCheckBox
    image: Choice
    ticked_by_user: bool = False
    paired_by_user: bool = False


class ExamplesList(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.examples: dict[Layer, Example] = {}
        self._empty = Message("Segment and correct a plant, or open a Labels or Shapes layer.")
        self.others = QCheckBox()
        self.others.setChecked(True)
        self.others.setToolTip("Also learn from the corrected plants in the rest of this project.")
        self._column = column(self, self._empty, self.others)
        workspace.layers_changed.connect(self._list)
        workspace.changed.connect(self._suggest)
        self._list()

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        self._list()

    def chosen(self) -> list[tuple[Layer, Image | None]]:
        self._list(also_unseen=True)
        return [
            (layer, example.image.value)
            for layer, example in self.examples.items()
            if example.tick.isChecked()
        ]

    def other_images(self) -> list[int]:
        """Return the frames of the current project that have corrected leaves and no layer."""
        result = self._workspace.result
        if result is None or (project := result.document.project) is None:
            return []
        documents = [other.document for other in self._workspace.results.values()]
        shown = {document.frame_id for document in documents if document.project is project}
        return [frame for frame in project.store.corrected_frames() if frame not in shown]

    def _list(self, also_unseen: bool = False) -> None:
        if not (also_unseen or self.isVisible()):  # Each gesture would wait for it.
            return
        workspace = self._workspace
        own = [result.leaves.layer for result in workspace.results.values()]
        layers = own + workspace.layers(Labels, Shapes)
        for layer in self.examples.keys() - set(layers):
            widget = self.examples.pop(layer).widget
            widget.hide()
            widget.deleteLater()
        for layer in layers:
            example = self.examples.get(layer) or self._add(layer)
            example.tick.setText(layer.name.replace("&", "&&"))
            example.tick.setToolTip(f"Learn from {layer.name}")
            image = example.image.value if example.paired_by_user else image_under(workspace, layer)
            example.image.offer_layers(workspace.layers(Image), image, "no image")
            example.image.setVisible(layer not in own)
        self._empty.setVisible(not layers)
        self._suggest(also_unseen)

    def _add(self, layer: Layer) -> Example:
        example = Example(QWidget(), QCheckBox(), Choice("The image that this layer annotates."))
        for part in example.tick, example.image:
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        example.tick.clicked.connect(lambda: setattr(example, "ticked_by_user", True))
        example.image.activated.connect(lambda: setattr(example, "paired_by_user", True))
        column(example.widget, row(example.tick, example.image))
        self._column.addWidget(example.widget)
        self.examples[layer] = example
        return example

    def _suggest(self, also_unseen: bool = False) -> None:
        """Tick what a person annotated, or else the current image's automatic leaves."""
        if not (also_unseen or self.isVisible()):
            return
        workspace = self._workspace
        others = len(self.other_images())
        self.others.setText(f"{counted(others, 'other image', 'other images')} that you corrected")
        self.others.setVisible(others > 0)

        def annotated(layer: Layer) -> bool:
            if result := workspace.result_of(layer):
                return any(leaf.manual for leaf in result.document.frame.leaves)
            is_mask = isinstance(layer, Labels) and is_binary(workspace.viewer, layer)
            return layer not in workspace.hint_layers and not is_mask

        suggested = set(filter(annotated, self.examples))
        if not (suggested or others) and workspace.result:
            suggested = {workspace.result.leaves.layer}
        for layer, example in self.examples.items():
            if not example.ticked_by_user:
                example.tick.setChecked(layer in suggested)
