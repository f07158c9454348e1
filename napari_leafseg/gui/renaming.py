"""Giving a leaf another id: by a drag onto another leaf, or by number."""

from qtpy.QtWidgets import QInputDialog

from napari_leafseg.editing.document import MAX_SKIPPED_IDS
from napari_leafseg.editing.marks import renumber
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.gestures import Arrow


class Rename(Arrow):
    @property
    def _onwards(self) -> bool:
        return self.document.position is not None and self.workspace.pointer.ids_onwards

    @property
    def _where(self) -> str:
        if self.document.position is None:
            return ""
        return " from this frame on" if self._onwards else " in this frame"

    def click(self) -> None:
        leaf_id, unused = self.needed_leaf().id, self.document.next_ids().leaf
        dialog = QInputDialog(self.workspace.window)
        dialog.setWindowTitle(f"Leaf {leaf_id}")
        dialog.setLabelText(
            f"Its id{self._where}. {unused} is unused.\n"
            f"If another leaf has the id, that one becomes {leaf_id}."
        )
        dialog.setIntRange(1, unused + MAX_SKIPPED_IDS)
        dialog.setIntValue(unused)
        dialog.intValueSelected.connect(
            lambda new: self.workspace.attempt(lambda: self._give(leaf_id, new))
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def drop(self) -> None:
        leaf, other = self.needed_leaf(), self.result.leaf_at(self.stroke[-1])
        if other is None or other.id == leaf.id:
            raise LeafsegError("Drag the leaf onto the one whose id it should have.")
        self._give(leaf.id, other.id)

    def _give(self, old: int, new: int) -> None:
        swapped = self.result.leaf(new)
        renumber(self.document, old, new, onwards=self._onwards)
        self.result.select(new)
        done = f"Leaves {old} and {new} swapped ids" if swapped else f"Leaf {old} is leaf {new}"
        self.workspace.say(f"{done}{self._where}.")
