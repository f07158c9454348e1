"""The page that shows each leaf's rank, and on which she changes it."""

from napari_leafseg.editing.document import Document
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.parts import Message, column, row
from napari_leafseg.gui.rank_dialog import RankDialog
from napari_leafseg.gui.table import Row, Table
from napari_leafseg.gui.tray import Topic, rank_name
from napari_leafseg.gui.tray_page import NO_PLANTS, TrayPage
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.leaves import Leaf

LEGEND = "L1 is the first true leaf, and C a cotyledon. ~ marks an estimate."


class RanksPage(TrayPage):
    TOPIC = Topic.RANKS

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.state = Message()
        self.rank_button = self.tool_button("Rank", "Click a leaf to rank it")
        self.reset_button = self.edit_button(
            "Reset plant", "Find the ranks of the selected leaf's plant automatically.", self._reset
        )
        self.table = Table({"Plant": 8, "Rank": 8, "Leaf": 7, "From": 0}, 5)
        self.table.header.show()
        self.table.setToolTip("Double-click a leaf to change its rank.")
        self.table.chosen.connect(
            lambda leaf: workspace.attempt(lambda: workspace.open_result().reveal(leaf))
        )
        self.table.doubleClicked.connect(
            lambda: self.attempt(lambda x: RankDialog(workspace, x, self._selected()).open())
        )
        actions = row(self.rank_button, self.reset_button)
        column(self, self.state, actions, self.table).setStretch(2, 1)

    def refresh(self) -> None:
        document, result = self.document, self.workspace.result
        for widget in self.rank_button, self.reset_button:
            widget.setEnabled(document is not None)
        if problem := self.tray.overview.problem:
            self.state.warn(problem)
        else:
            self.state.say(LEGEND if document else NO_PLANTS)
        self.table.show_rows(self._rows(document) if document else {})
        self.table.show_current(result.selected if result else None)

    def _rows(self, document: Document) -> dict[int, Row]:
        ranks, pots = self.tray.overview.ranks, self.tray.in_view.placement.pots
        ranked = [(leaf, ranks[leaf.id]) for leaf in document.frame.leaves if leaf.id in ranks]
        ranked.sort(key=lambda x: (x[0].plant, x[1].number is None, x[1].number))
        return {
            leaf.id: (
                pots.get(leaf.plant) or f"P{leaf.plant}",
                rank_name(rank),
                leaf.id,
                "you" if rank.corrected else "size and angle" if rank.estimated else "emergence",
            )
            for leaf, rank in ranked
        }

    def _selected(self) -> Leaf:
        result = self.workspace.open_result()
        if (leaf := result.leaf(result.selected)) is None:
            raise LeafsegError("Select a leaf of the plant first.")
        return leaf

    def _reset(self, document: Document) -> None:
        from napari_leafseg.editing.ranking import reset_ranks

        reset_ranks(document, self._selected().plant)
