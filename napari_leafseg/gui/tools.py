"""The tools that the mouse can hold: the plugin's own gestures, and napari's."""

from typing import TYPE_CHECKING, NamedTuple

from napari.layers import Layer

from napari_leafseg.gui import gestures, tray_gestures
from napari_leafseg.gui.renaming import Rename

if TYPE_CHECKING:
    from napari_leafseg.gui.result import Result


class OwnTool(NamedTuple):
    key: str
    tip: str
    gesture: type[gestures.Gesture]


class NapariTool(NamedTuple):
    key: str
    tip: str
    view: str
    mode: str

    def is_in_hand(self, result: Result, active: Layer) -> bool:
        return getattr(result, self.view).layer is active and active.mode == self.mode


LEAF_TOOLS: dict[str, OwnTool | NapariTool] = {
    "Select": OwnTool(
        "S", "Click a leaf to select it. Drag its outline anywhere to reshape it.", gestures.Select
    ),
    "Draw round": OwnTool(
        "R", "Draw roughly round a leaf, to redraw it or to add it.", gestures.DrawRound
    ),
    "Add": OwnTool("A", "Missed leaf: click it.", gestures.Add),
    "Split": OwnTool("K", "Two leaves as one: draw a line where they meet.", gestures.Split),
    "Join": OwnTool("J", "One leaf as two: draw a line across the pieces.", gestures.Join),
    "Delete": OwnTool("D", "False leaf or plant: click the leaf, or the centre.", gestures.Delete),
    "On top": OwnTool("T", "Wrong leaf on top: click the one that should be.", gestures.OnTop),
    "Plant": OwnTool("G", "Wrong plant: drag the leaf to its own plant.", gestures.GiveToPlant),
    "Blade": OwnTool("W", "Click where a leaf's petiole meets its blade.", gestures.Blade),
    "Centre": OwnTool("C", "Drag a plant's centre, or click to add one.", gestures.Centre),
    "Id": OwnTool(
        "I", "Drag a leaf onto another to swap their ids, or click it to give it one.", Rename
    ),
    "Points": NapariTool(
        "O", "Click a leaf, then drag single points of its outline.", "outlines", "direct"
    ),
    "Paint": NapariTool(
        "P", "Add pixels to the selected leaf. M starts a new leaf.", "leaves", "paint"
    ),
    "Erase": NapariTool("E", "Take pixels off any leaf.", "leaves", "erase"),
}
TOOLS = LEAF_TOOLS | {
    "Pots": OwnTool(
        "Shift-P",
        "Drag the pot grid or a corner of it. + and − add and drop a row of pots.",
        tray_gestures.AdjustPots,
    ),
    "Ruler": OwnTool("Shift-L", "Drag along something of known length.", tray_gestures.Ruler),
    "Rank": OwnTool("Shift-K", "Click a leaf to give it its rank.", tray_gestures.GiveRank),
}
