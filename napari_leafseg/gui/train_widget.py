"""Step 5: learn a model from annotated layers, show its leaves, save it and make it current."""

from dataclasses import replace
from pathlib import Path

from napari import Viewer
from napari.layers import Points
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QCheckBox, QFileDialog, QWidget

from napari_leafseg.editing.places import MODEL_SUFFIX, new_model_path
from napari_leafseg.editing.teaching import Taught, train_on_checked
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.annotations import image_under, read_annotation, with_transitions
from napari_leafseg.gui.density_plots import DensityPlots
from napari_leafseg.gui.examples_list import ExamplesList
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.parts import (
    Choice,
    Fields,
    Message,
    PathLabel,
    button,
    column,
    folded,
    form,
    method_choice,
    row,
)
from napari_leafseg.gui.prior_preview import PriorPreview
from napari_leafseg.gui.workspace import workspace_of
from napari_leafseg.io.annotations import read_corrections
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.models import save_model
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Annotation, Method, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress


class TrainWidget(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = workspace = workspace_of(napari_viewer)
        self.examples = ExamplesList(workspace)
        self.method = method_choice(
            TrackMethod.PROBABILISTIC_SNAKE,
            tip="probabilistic-snake: only the edges and bends of outlines, which takes a moment.",
        )
        self.thorough = QCheckBox("Thorough")
        self.thorough.setToolTip(
            "Train for 20 minutes: best with tens of plants. Needs PyTorch.\n"
            "Without this, training takes up to half a minute."
        )
        self.transitions = Choice(
            "Optional: a Points layer with two points on a leaf, where its blade meets its stalk."
        )
        self.job = JobPanel("Train", "Learn from the ticked layers, and use the new model.")
        self.save_button = button("Save model as…", "Save a copy of the current model.", self._save)
        self.job.buttons.insertWidget(0, self.save_button)
        self.preview, self.densities, self.place = PriorPreview(), DensityPlots(), PathLabel()
        settings: Fields = {
            "Method": row(self.method, self.thorough),
            "Blade starts": self.transitions,
        }
        self.checked = JobPanel(
            "Train on what I checked",
            "Learn from the project's checked images, and score the model on some that it has "
            "not learned from.",
        )
        self.checked.button.setStyleSheet("QPushButton { font-weight: bold; }")
        self.checked.button.clicked.connect(lambda: self.checked.attempt(self._train_on_checked))
        self.fold, holder = folded(
            "The method, and the snake's densities.", form(settings), self.densities
        )
        self.job.buttons.insertWidget(0, self.fold)
        lead = Message("Or learn from these layers:")
        column(self, self.checked, lead, self.examples, self.job, holder, self.preview, self.place)
        self.job.running_changed.connect(self.checked.setDisabled)
        self.checked.running_changed.connect(self.job.setDisabled)

        self.job.button.clicked.connect(lambda: self.job.attempt(self._train))
        self.method.currentIndexChanged.connect(self._offer_thorough)
        workspace.layers_changed.connect(self._list_layers)
        workspace.model_changed.connect(self._show_model)
        self._list_layers()

    def showEvent(self, event: QShowEvent | None) -> None:
        super().showEvent(event)
        if not len(self.preview.outlines):
            self.job.attempt(self._show_model)

    def _show_model(self) -> None:
        self.preview.show_model(self.workspace.model())
        self.densities.show_densities(self.workspace.model().densities)
        self.place.show_path("Model: ", self.workspace.model_path)

    def _list_layers(self) -> None:
        self.transitions.offer_layers(
            self.workspace.layers(Points), self.transitions.value, "estimate"
        )

    def _offer_thorough(self) -> None:
        self.thorough.setEnabled(self.method.value is Method.FULL)

    def _annotations(self) -> list[Annotation]:
        workspace, chosen, points = self.workspace, self.examples.chosen(), self.transitions.value
        images = {image for _, image in chosen}
        marked = images if points is None or len(images) <= 1 else {image_under(workspace, points)}
        if not marked <= images:
            raise LeafsegError(f"Move {points.name} above the image that it marks.")
        annotations = []
        for layer, image in chosen:
            if image is None and self.method.value is not Method.MASK_ONLY:
                raise LeafsegError(f"Choose the image of {layer.name}, or the method mask-only.")
            annotation = read_annotation(workspace, layer, image)
            if points is not None and image in marked:
                grid = layer if image is None else image
                annotation = with_transitions(workspace, annotation, points, grid)
            annotations.append(annotation)
        result = workspace.result
        if self.examples.others.isChecked() and result and result.document.project:
            store = result.document.project.store
            annotations += [read_corrections(store, i) for i in self.examples.other_images()]
        if not annotations:
            raise LeafsegError("Tick at least one layer of leaves to learn from.")
        return annotations

    def _train(self) -> None:
        annotations, method = self._annotations(), self.method.value
        thorough = self.thorough.isChecked() and method is Method.FULL
        names = [
            (layer if image is None else image).name for layer, image in self.examples.chosen()
        ]
        name = Path(names[0] if names else annotations[0].name).stem
        start = self.workspace.model()

        def work(progress: Progress) -> Model:
            from napari_leafseg.training.train import train

            return train(
                annotations, method=method, thorough=thorough, start=start, progress=progress
            )

        def finish(model: Model) -> str:
            return f"Trained. {self._keep(model, name)}"

        self.job.start(work, finish)

    def _train_on_checked(self) -> None:
        if (project := self.workspace.project) is None:
            raise LeafsegError("Segment and correct an image, and mark it as Checked first.")
        path, start = project.store.path, self.workspace.model()
        method = Method.MASK_ONLY if self.method.value is Method.MASK_ONLY else Method.FULL
        thorough = self.thorough.isChecked() and self.thorough.isEnabled()

        def work(progress: Progress) -> Taught:
            with Project(path, read_only=True) as store:  # She may close hers meanwhile.
                return train_on_checked(
                    store, start, method=method, thorough=thorough, progress=progress
                )

        def finish(taught: Taught) -> str:
            name = path.parent.name if path.name == PROJECT_NAME else path.stem
            return f"{taught} {self._keep(taught.model, name, use=not taught.is_worse)}"

        self.checked.start(work, finish)

    def _keep(self, model: Model, name: str, use: bool = True) -> str:
        path = new_model_path(name)
        save_model(replace(model, provenance={**model.provenance, "name": path.stem}), path)
        self.workspace.choose_model(path if use else self.workspace.model_path)
        if use:
            return f"Segment and Track now use the model {path.stem}."
        return f"So the model stays as it was. The new one is in the Model list, as {path.stem}."

    def _save(self) -> None:
        current = self.workspace.model_path or Path(f"leaves{MODEL_SUFFIX}")
        kinds = f"Leaf models (*{MODEL_SUFFIX})"
        chosen = QFileDialog.getSaveFileName(self, "Save the model", current.name, kinds)[0]

        def save() -> None:
            path = Path(chosen.removesuffix(MODEL_SUFFIX) + MODEL_SUFFIX)
            save_model(self.workspace.model(), path)
            self.workspace.choose_model(path)

        if chosen:
            self.job.attempt(save)
