"""The commands that open napari: `gui` and `demo`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from napari_leafseg.cli.console import conclude, progress_bar
from napari_leafseg.errors import LeafsegError


def gui(
    path: Annotated[
        Path | None,
        typer.Argument(
            exists=True, help="An image, a stack, a folder, a project or an output folder."
        ),
    ] = None,
    time_lapse: Annotated[
        bool, typer.Option("--time-lapse", help="Take the folder's images as frames to track.")
    ] = False,
) -> None:
    """Open napari with the LeafSeg dock."""
    _check_window()
    from napari_leafseg.gui.launch import launch

    launch(path, time_lapse=time_lapse or None)


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the results here; open no window.")
    ] = None,
) -> None:
    """Segment the sample images, track the thermal sample, and show them."""
    from platformdirs import user_data_path

    from napari_leafseg.batch import segment_files, track_files
    from napari_leafseg.io.samples import SAMPLES, open_sample_sequence, sample_image

    show = out is None and _has_display()
    if show:
        _check_window()
    default = user_data_path("napari-leafseg", False) / "demo" if show else Path("leafseg-demo")
    with progress_bar("Segmenting") as progress:
        report = segment_files(map(sample_image, SAMPLES), out or default, progress=progress)
    conclude(report)
    with (
        open_sample_sequence() as sequence,
        progress_bar("Tracking") as progress,
    ):
        report = track_files(sequence, out or default, progress=progress)
    conclude(report)
    if show:
        gui(report.project)


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _check_window() -> None:
    from importlib.util import find_spec

    if not _has_display():
        raise LeafsegError("There is no display for a window. leafseg segment needs none.")
    if not any(map(find_spec, ("PyQt5", "PyQt6", "PySide6"))):
        raise LeafsegError('The window needs Qt. Install it with: pip install "napari[pyqt6]"')
