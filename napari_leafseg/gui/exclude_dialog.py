"""Asks what to leave out of the measures, and why."""

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QCheckBox, QComboBox, QDialog

from napari_leafseg.editing.marks import exclude, include
from napari_leafseg.gui.parts import Choice, Fields, button, column, form, row
from napari_leafseg.leaves import Target

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

REASONS = "damaged", "dead", "hidden", "out of focus", "cut off by the edge"


class ExcludeDialog(QDialog):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.window)
        self.setWindowTitle("Exclude from the measures")
        result = workspace.open_result()
        self._workspace, self._document = workspace, result.document
        leaf, is_frame = result.leaf(result.selected), result.document.position is not None
        plant_id = leaf.plant if leaf else result.selected_plant
        subjects = [
            (f"Leaf {result.selected}", (Target.LEAF, leaf.id if leaf else 0)),
            (f"Plant {plant_id}", (Target.PLANT, plant_id)),
        ]
        subjects = [subject for subject in subjects if subject[1][1]]
        subjects.append(("This frame" if is_frame else "This image", (Target.FRAME, 0)))
        reasons = result.document.excluded.reasons
        self.subject = Choice("Select a leaf first, to exclude it or its plant.")
        self.subject.offer(subjects, next((key for _, key in subjects if reasons.get(key)), None))
        self.reason = QComboBox()
        self.reason.setEditable(True)
        self.reason.addItems(REASONS)
        self.reason.setToolTip("Choose or type a reason. It goes into the tables.")
        self.onwards = QCheckBox("From this frame on")
        self.exclude_button = button("Exclude", "Its row stays, with no measures.", self._exclude)
        self.include_button = button("Include again", "Measure it again.", self._include)
        cancel = button("Cancel", "", self.reject)
        fields: Fields = {"What": self.subject, "Reason": self.reason}
        buttons = row(cancel, self.include_button, self.exclude_button)
        column(self, form(fields), self.onwards, buttons).setContentsMargins(8, 8, 8, 8)
        self.onwards.setVisible(is_frame)
        for other in cancel, self.include_button:
            other.setAutoDefault(False)
        self.exclude_button.setDefault(True)
        self.setMinimumWidth(320)
        self.subject.currentIndexChanged.connect(self._show_reason)
        self.reason.currentTextChanged.connect(self._allow)
        self.finished.connect(self.deleteLater)
        self._show_reason()
        self.reason.setFocus()

    def _show_reason(self) -> None:
        reason = self._document.excluded.reasons.get(self.subject.value, "")
        self.include_button.setEnabled(bool(reason))
        self.reason.setEditText(reason)
        self._allow()

    def _allow(self) -> None:
        self.exclude_button.setEnabled(bool(self.reason.currentText().strip()))

    def _exclude(self) -> None:
        (target, id_), reason = self.subject.value, self.reason.currentText()
        onwards = self.onwards.isChecked()
        self._workspace.attempt(
            lambda: exclude(self._document, target, [id_], reason, onwards=onwards)
        )
        self.accept()

    def _include(self) -> None:
        (target, id_), onwards = self.subject.value, self.onwards.isChecked()
        self._workspace.attempt(lambda: include(self._document, target, [id_], onwards=onwards))
        self.accept()
