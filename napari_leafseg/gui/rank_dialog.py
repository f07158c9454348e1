"""Asks for a leaf's rank."""

from typing import TYPE_CHECKING

from qtpy.QtWidgets import QCheckBox, QDialog, QSpinBox

from napari_leafseg.editing.document import Document
from napari_leafseg.gui.parts import Fields, button, column, form, row
from napari_leafseg.leaves import Leaf

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


class RankDialog(QDialog):
    def __init__(self, workspace: Workspace, document: Document, leaf: Leaf) -> None:
        from napari_leafseg.editing.ranking import ranks_of
        from napari_leafseg.traits.rank_edits import MAX_RANK

        super().__init__(workspace.window)
        self._workspace, self._document, self._leaf = workspace, document, leaf
        self.setWindowTitle(f"Rank of leaf {leaf.id}")
        rank = (workspace.tray.overview.ranks or ranks_of(document)).get(leaf.id)
        self.number = QSpinBox()
        self.number.setRange(1, MAX_RANK)
        self.number.setValue((rank and rank.number) or 1)
        self.younger = QCheckBox("Move all younger leaves by as much")
        self.younger.setToolTip("For when a hidden leaf was not counted.")
        self.cotyledon_button = button("Cotyledon", "It gets rank 0.", lambda: self._give(0))
        self.none_button = button("No rank", "It is no leaf of its own.", lambda: self._give(None))
        self.set_button = button(
            "Set", "The plant's other leaves make room.", lambda: self._give(self.number.value())
        )
        others = button("Cancel", "", self.reject), self.none_button, self.cotyledon_button
        fields: Fields = {"True leaf number": self.number}
        layout = column(self, form(fields), self.younger, row(*others, self.set_button))
        layout.setContentsMargins(8, 8, 8, 8)
        for other in others:
            other.setAutoDefault(False)
        self.set_button.setDefault(True)
        self.finished.connect(self.deleteLater)
        self.number.setFocus()
        self.number.selectAll()

    def _give(self, number: int | None) -> None:
        from napari_leafseg.editing.ranking import set_rank

        younger = self.younger.isChecked()
        self._workspace.attempt(lambda: set_rank(self._document, self._leaf.id, number, younger))
        self.accept()
