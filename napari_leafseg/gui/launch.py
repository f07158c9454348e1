"""Opens napari with the plugin's dock."""

from pathlib import Path

import napari
from napari.settings import get_settings

from napari_leafseg.gui.steps import StepsWidget


def open_in(
    viewer: napari.Viewer, path: Path | None = None, time_lapse: bool | None = None
) -> StepsWidget:
    """Show the dock in `viewer`, and in it an image, a folder, a project or an output folder."""
    dock, steps = viewer.window.add_plugin_dock_widget("napari-leafseg", "All steps")
    dock.show()
    if path is not None:
        steps.workspace.attempt(lambda: steps.workspace.album.open(Path(path), time_lapse))
    return steps


def launch(path: Path | None = None, time_lapse: bool | None = None) -> None:
    """Open a window on `path`, and return when the user closes it."""
    is_first = get_settings().application.first_time
    steps = open_in(napari.Viewer(title="LeafSeg"), path, time_lapse)
    if is_first:  # napari's first size leaves no room for the dock. Later it restores the user's.
        steps.workspace.window.showMaximized()
    napari.run()
