"""Gives the commands their keys."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from napari import Viewer
from napari.layers import Image, Layer

from napari_leafseg.gui.commands import COMMANDS, Command

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace


def bind_keys(workspace: Workspace, target: Viewer | Layer, *names: str) -> None:
    """Bind some commands, by default all. A layer's keys beat the viewer's, so each needs them."""
    for command in (COMMANDS[name] for name in names or COMMANDS):
        for key in command.keys:
            target.bind_key(key, _handler(workspace, command), overwrite=True)


def _handler(workspace: Workspace, command: Command) -> Callable[[object], None]:
    def on_key(target: object) -> None:
        # In a layer of her own, such as rough outlines, undo must not take back the leaves.
        active = workspace.viewer.layers.selection.active
        ours = active is None or isinstance(active, Image) or workspace.image_of(active) is not None
        if (ours or command.anywhere) and workspace.is_idle():
            command.attempt(workspace)

    return on_key
