"""Makes the pictures in docs/images/ from the real window, on simulated samples.

    python scripts/screenshots.py [--only trial correcting thermal] [--keep DIR]

Without a display, put `xvfb-run -a -s "-screen 0 1600x1000x24"` in front.
"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import napari
from napari.settings import get_settings
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog, QDockWidget, QWidget

from napari_leafseg.editing.trays import set_every_scale, set_sheet
from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.gui.launch import open_in
from napari_leafseg.gui.over_time import open_over_time
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.sample_folders import sample_folder
from napari_leafseg.simulate.trial import PITCH_MM
from napari_leafseg.traits.scale import Pitch

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = 1280, 800
QUALITY = 88
PATIENCE_S = 900


class Studio:
    """One window for each scene, so that no picture depends on the one before."""

    def __init__(self, samples: Path) -> None:
        self.samples, self.viewer = samples, napari.Viewer(title="LeafSeg")
        self.steps = open_in(self.viewer)
        self.workspace = self.steps.workspace
        self.viewer.window.resize(*SIZE)

    def wait(self, done: Callable[[], object]) -> None:
        end = time.monotonic() + PATIENCE_S
        while not done():
            if self.workspace.problem or time.monotonic() > end:
                sys.exit(self.workspace.problem or "The window did not come to rest.")
            QTest.qWait(50)

    def rest(self) -> None:
        QTest.qWait(300)
        self.wait(lambda: self.workspace.is_settled)

    def finish(self, job: JobPanel) -> None:
        self.wait(lambda: not job.running)
        print(job.message.text())
        job.message.say("")
        self.rest()

    def run(self, job: JobPanel) -> None:
        job.button.click()
        self.finish(job)

    def hide_layer_docks(self) -> None:
        window = self.workspace.window
        for dock in window.findChildren(QDockWidget):
            if window.dockWidgetArea(dock) == Qt.DockWidgetArea.LeftDockWidgetArea:
                dock.hide()

    def select_largest_leaf(self) -> None:
        result = self.workspace.result
        result.select(max(result.document.frame.leaves, key=lambda leaf: leaf.pixels.area).id)

    def show_last_frame(self) -> None:
        self.workspace.film.go_to(len(self.workspace.film.lapse) - 1)
        self.rest()

    def fit(self, zoom: float = 1) -> None:
        self.rest()
        self.viewer.reset_view()
        self.viewer.scene.camera.zoom *= zoom

    def save(self, name: str, widget: QWidget | None = None) -> None:
        self.rest()
        QTest.qWait(1000)  # Qt lays out one level of widgets at a time.
        self.viewer.help = ""
        for notice in self.workspace.window.findChildren(QDialog):
            if not notice.isWindow():  # napari's own, over the canvas
                notice.hide()
        path = IMAGES / f"{name}.jpg"
        if not (widget or self.workspace.window).grab().save(str(path), quality=QUALITY):
            sys.exit(f"Cannot write {path}.")
        print(f"{path.name}: {path.stat().st_size // 1000} kB")


def trial(studio: Studio) -> None:
    workspace, steps = studio.workspace, studio.steps
    folder, experiment = sample_folder("trial", studio.samples), workspace.experiment
    workspace.album.open(folder)
    experiment.show()
    studio.wait(lambda: experiment.dialog)
    dialog = experiment.dialog
    dialog.resize(1080, 480)
    studio.rest()
    # Painting asks for the thumbnails that are still missing.
    studio.wait(lambda: dialog.grab() and dialog.thumbnails.is_done)
    studio.save("series", dialog)
    dialog.run_button.click()
    studio.finish(steps.images.series.job)

    document, pots = workspace.open_result().document, steps.measure.tray.pots
    set_sheet(document, read_sheet(folder / "samples.csv"))
    set_every_scale(document, Pitch(PITCH_MM))
    studio.hide_layer_docks()
    studio.show_last_frame()
    studio.select_largest_leaf()
    studio.fit(1.1)
    studio.save("overview")

    open_over_time(workspace).parentWidget().hide()
    workspace.result.select(0)
    steps.measure_fold.click()
    studio.fit()
    pots.adjust_button.click()
    studio.save("pots")

    steps.export.figure_button.click()
    studio.wait(lambda: steps.export.figure.chart)
    studio.save("figure", steps.export.figure)


def correcting(studio: Studio) -> None:
    studio.viewer.open_sample("napari-leafseg", "rosette")
    studio.run(studio.steps.segment.job)
    studio.steps.correct.buttons["Select"].click()
    studio.select_largest_leaf()
    studio.fit()
    studio.save("correcting")


def thermal(studio: Studio) -> None:
    studio.viewer.open_sample("napari-leafseg", "thermal")
    studio.rest()
    studio.run(studio.steps.track.job)
    studio.select_largest_leaf()
    studio.fit()
    studio.save("thermal")


SCENES = {scene.__name__: scene for scene in (trial, correcting, thermal)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--keep", type=Path, help="Keep the tracked trial here, for the next run.")
    options = parser.parse_args()
    IMAGES.mkdir(exist_ok=True)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        # The pictures must not depend on your own projects and settings, or change them.
        stack.enter_context(patch("platformdirs.user_data_path", return_value=scratch))
        get_settings(path=None)
        for name in options.only:
            studio = Studio((options.keep or scratch) / "My experiments")
            SCENES[name](studio)
            studio.viewer.layers.clear()
            studio.rest()
            studio.viewer.close()


if __name__ == "__main__":
    main()
