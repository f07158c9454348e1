"""The buttons that open the tutorials' simulated folders."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QPushButton

from napari_leafseg.editing.places import data_folder
from napari_leafseg.gui.parts import button
from napari_leafseg.gui.waiting import wait_for
from napari_leafseg.gui.workspace import Workspace
from napari_leafseg.progress import Progress

TUTORIALS = {
    "trial": ("Drought trial", "Two trays over some days, with their sample sheet."),
    "thermal": ("Thermal morning", "Thermal frames of one plant, with a wet and a dry reference."),
}


def tutorial_buttons(workspace: Workspace) -> dict[str, QPushButton]:
    return {
        name: button(title, tip, partial(workspace.attempt, partial(_open, workspace, name)))
        for name, (title, tip) in TUTORIALS.items()
    }


def _open(workspace: Workspace, name: str) -> None:
    def write(progress: Progress) -> Path:
        from napari_leafseg.io.sample_folders import sample_folder

        return sample_folder(name, data_folder() / "samples", progress)

    workspace.album.open(wait_for("Simulating the images…", write))
