"""The samples and the project reader that napari.yaml declares."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.frames import ORIGIN
from napari_leafseg.gui.heat import COLORMAP
from napari_leafseg.io.downloads import REAL_TRAY, fetch
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image, sample_labels, sample_sequence
from napari_leafseg.io.store.project import SUFFIX

type Layers = list[tuple[Any, ...]]


def rosette() -> Layers:
    return _sample("rosette")


def tray() -> Layers:
    return _sample("tray")


def real_tray() -> Layers:
    from napari.utils.notifications import show_info

    from napari_leafseg.gui.waiting import wait_for

    credit = REAL_TRAY.credit
    path = wait_for("Fetching PlantCV's tray photo (4 MB)…", partial(fetch, REAL_TRAY))
    show_info(credit)
    # Pixels, not the file: work on it would be saved beside it, in a cache that may be emptied.
    return [(read_image(path), {"name": "PlantCV tray", "metadata": {"credit": credit}}, "image")]


def thermal() -> Layers:
    style = {"name": "thermal", "colormap": COLORMAP, "metadata": {ORIGIN: sample_sequence()}}
    return [(tifffile.imread(sample_sequence()), style, "image")]


def annotated_rosette() -> Layers:
    labels = read_labels(sample_labels("rosette"))
    return [*rosette(), (labels, {"name": "rosette labels"}, "labels")]


def get_reader(path: str | list[str]) -> Callable[[str], Layers] | None:
    return _open_project if isinstance(path, str) and path.lower().endswith(SUFFIX) else None


def _sample(key: str) -> Layers:
    return [(read_image(sample_image(key)), {"name": key}, "image")]


def _open_project(path: str) -> Layers:
    """Open a project in the dock. Its layers must stay tied to it, so none are returned."""
    from napari import current_viewer

    from napari_leafseg.gui.launch import open_in

    viewer = current_viewer()
    if viewer is None:
        raise LeafsegError(f"{path} can only be opened in a napari window.")
    open_in(viewer, Path(path))
    return [(None,)]
