"""Everything that has a button and a key."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from qtpy.QtWidgets import QPushButton

from napari_leafseg.editing.marks import set_checked
from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.exclude_dialog import ExcludeDialog
from napari_leafseg.gui.tools import TOOLS

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

CONTROL = "Cmd" if sys.platform == "darwin" else "Ctrl"
"""napari takes either literally, and would keep Cmd+Z for its own undo."""
RETRACK, SEGMENT = "Re-track from here", "Segment"


class Command(NamedTuple):
    keys: tuple[str, ...]
    """As napari spells them. The first is the one that is shown."""
    tip: str
    run: Callable[[Workspace], object]
    is_possible: Callable[[Workspace], object]
    anywhere: bool = False
    """Whether its keys also work in the user's own layers."""

    def attempt(self, workspace: Workspace) -> None:
        if self.is_possible(workspace):
            workspace.attempt(lambda: self.run(workspace))


def _tool(name: str) -> Command:
    return Command(
        (TOOLS[name].key,), TOOLS[name].tip, lambda w: w.pointer.take(name), lambda w: w.image
    )


def _delete_selected(workspace: Workspace) -> None:
    result, active = workspace.open_result(), workspace.viewer.layers.selection.active
    if active in (result.outlines.layer, result.centres.layer) and active.selected_data:
        active.remove_selected()
    elif result.selected_plant:
        result.document.edit_centres(deleted=[result.selected_plant])
        result.select(0)
    elif result.leaf(result.selected):
        result.document.edit_outlines(deleted=[result.selected])
    else:
        raise LeafsegError("Select a leaf or a centre to delete.")


def _peek(workspace: Workspace) -> None:
    result = workspace.open_result()
    visible = result.is_hidden
    for layer in result.layers:
        layer.visible = visible


def _check(workspace: Workspace) -> None:
    document = workspace.open_result().document
    set_checked(document, not document.frame.checked)


def _press(name: str) -> Callable[[Workspace], None]:
    """A job is started by its button, which gives way to its progress bar."""

    def press(workspace: Workspace) -> None:
        if (button := workspace.window.findChild(QPushButton, name)) and not button.isHidden():
            button.click()

    return press


COMMANDS = {
    **{name: _tool(name) for name in TOOLS},
    "Undo": Command(
        (f"{CONTROL}-Z",),
        "Undo",
        lambda w: w.review.take_back() if w.review.has_just_moved_on else w.undo(),
        lambda w: w.result and (w.result.document.next_undo or w.review.has_just_moved_on),
    ),
    "Redo": Command(
        (f"{CONTROL}-Shift-Z", f"{CONTROL}-Y"),
        "Redo",
        lambda w: w.redo(),
        lambda w: w.result and w.result.document.next_redo,
    ),
    "Delete selected": Command(
        ("Delete", "Backspace"), "Delete what is selected.", _delete_selected, lambda w: w.result
    ),
    "Next doubt": Command(
        ("N",),
        "Zoom to the next doubtful leaf of the project. With Shift, the key goes back.",
        lambda w: w.review.step(),
        lambda w: w.result or w.survey.findings.doubts,
    ),
    "Previous doubt": Command(
        ("Shift-N",), "Go back a doubt.", lambda w: w.review.step(-1), lambda w: w.result
    ),
    "Accept": Command(
        ("Y",),
        "The selected leaf is right: keep it as it is, and go to the next doubt.",
        lambda w: w.review.accept(),
        lambda w: w.result,
    ),
    "Exclude": Command(
        ("X",),
        "Leave the selected leaf, its plant or this image out of the measures, or take that back.",
        lambda w: ExcludeDialog(w).open(),
        lambda w: w.image,
    ),
    "Checked": Command(
        ("U",),
        "All of this image is right: no run changes it, and Train can learn from it.",
        _check,
        lambda w: w.result,
    ),
    SEGMENT: Command(("Shift-S",), "Find the leaves.", _press(SEGMENT), lambda w: w.image),
    RETRACK: Command(
        ("Shift-R",),
        "Carry this frame's leaves and ids forwards and backwards. Other corrections are kept.",
        _press(RETRACK),
        lambda w: w.film and w.result and w.result.document.frame.leaves,
    ),
    "Hide": Command(
        ("H",), "Hide the leaves to see the bare image, or show them.", _peek, lambda w: w.result
    ),
    "Previous": Command(
        ("PageUp", ","),
        "Go to the previous image.",
        lambda w: w.album.go_to(w.album.position - 1),
        lambda w: w.album.position > 0,
        anywhere=True,
    ),
    "Next": Command(
        ("PageDown", "."),
        "Go to the next image.",
        lambda w: w.album.go_to(w.album.position + 1),
        lambda w: w.album.position < len(w.album.images) - 1,
        anywhere=True,
    ),
    "Play": Command(
        ("Q",),
        "Play or pause the time-lapse.",
        lambda w: w.film.player.toggle() if w.film else None,
        lambda w: w.film,
    ),
}
