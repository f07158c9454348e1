"""Milliseconds from a gesture to the redrawn window, on one plant, a tray and a long time-lapse.

    python benchmarks/gui.py [--only plant tray sequence] [--repeats 7]

It opens a real window of 1366 x 730 and sends it mouse and key events. Without a display, put
`xvfb-run -a -s "-screen 0 1600x1000x24"` in front. The leaves are the samples' true ones.
Each time is a median, as wall time and as CPU time of the UI thread, which other programs on the
machine change less. Between two gestures it waits, as a person does, until background work rests.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import napari
import numpy as np
import tifffile
from PIL import Image
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QOpenGLWidget
from report import header, row

from napari_leafseg.editing.albums import list_images
from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.runs import frame_to_start
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.editing.warming import warm_up
from napari_leafseg.geometry import Region, resample, trace
from napari_leafseg.gui.drawing import anchor_of
from napari_leafseg.gui.launch import open_in
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.models import default_model
from napari_leafseg.io.samples import (
    sample_image,
    sample_labels,
    sample_sequence,
    sample_sequence_labels,
)
from napari_leafseg.io.store.entries import Run
from napari_leafseg.leaves import Frame

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
KEY, PLAIN = Qt.Key, Qt.KeyboardModifier.NoModifier
TRAY_LEAVES, FRAMES, PAGES = 400, 500, 3


def found(labels: np.ndarray) -> Frame:
    frame = frame_to_start(labels, labels.shape, default_model())
    leaves = (replace(leaf, manual=False, confidence=0.9) for leaf in frame.leaves)
    return replace(frame, leaves=tuple(leaves))


def tiled(frame: Frame, rows: int, columns: int) -> Frame:
    plants, leaves = [], []
    for plant, place in enumerate(np.ndindex(rows, columns), 1):
        by = np.multiply(place, frame.shape)
        plants.append(replace(frame.plants[0], id=plant, centre=tuple(frame.plants[0].centre + by)))
        for leaf in frame.leaves:
            pixels = Region(tuple((leaf.pixels.origin + by).tolist()), leaf.pixels.mask)
            moved = replace(leaf, outline=leaf.outline + by, landmarks=leaf.landmarks + by)
            leaves.append(replace(moved, id=len(leaves) + 1, plant=plant, pixels=pixels))
    return Frame((rows * frame.shape[0], columns * frame.shape[1]), tuple(plants), tuple(leaves))


def write_photos(folder: Path, leaves: int = 1) -> None:
    frame, session = found(read_labels(sample_labels("rosette"))), Session()
    plants = -(-leaves // len(frame.leaves))
    rows = int(np.sqrt(plants))
    columns = -(-plants // rows)
    photo = np.tile(read_image(sample_image("rosette")), (rows, columns, 1))
    for page in range(PAGES):
        Image.fromarray(photo).save(folder / f"{page}.jpg", quality=95 - page)
    for listed in list_images(folder):
        document = session.document(listed.load(session)[1])
        document.commit("segmentation", Snapshot(tiled(frame, rows, columns), Run("", {})))
    session.close()


def write_sequence(folder: Path) -> None:
    celsius, session = tifffile.imread(sample_sequence()), Session()
    frames = [found(labels) for labels in tifffile.imread(sample_sequence_labels())]
    last = len(frames) - 1
    to_and_fro = np.abs((np.arange(FRAMES) + last) % (2 * last) - last)
    for position, source in enumerate(to_and_fro):
        tifffile.imwrite(folder / f"{position:03}.tif", celsius[source] + position / 1000)
    lapse = TimeLapse(list_images(folder, True)[0].open(), session)
    for position, source in enumerate(to_and_fro):
        lapse.document(position).commit("tracking", Snapshot(frames[source], Run("", {})))
    lapse.close()
    session.close()


class Hand:
    def __init__(self, repeats: int) -> None:
        self.viewer, self.repeats = napari.Viewer(), repeats
        self.steps = open_in(self.viewer)
        self.workspace = self.steps.workspace
        self.canvas = self.workspace.window.findChild(QOpenGLWidget)
        self.viewer.window.resize(1366, 730)

    def rest(self) -> None:
        workspace = self.workspace
        while True:
            spare = workspace.in_spare_time(lambda: None)
            QTest.qWait(60)
            is_ahead = spare.done() and workspace.album.prefetch.is_done
            if is_ahead and workspace.is_settled and not warm_up().is_alive():
                return

    def mouse(self, kind: QEvent.Type, point: np.ndarray) -> None:
        at = QPointF(*self.workspace.pointer.screen.to_canvas(point))
        button = NONE if kind == QEvent.Type.MouseMove else LEFT
        held = NONE if kind == QEvent.Type.MouseButtonRelease else LEFT
        on_screen = QPointF(self.canvas.mapToGlobal(at.toPoint()))
        QApplication.sendEvent(self.canvas, QMouseEvent(kind, at, on_screen, button, held, PLAIN))

    def key(self, key: Qt.Key, modifier: Qt.KeyboardModifier = PLAIN) -> None:
        QTest.keyClick(self.canvas, key, modifier)

    def undo(self) -> None:
        self.key(KEY.Key_Z, Qt.KeyboardModifier.ControlModifier)

    def timed(self, act: Callable[[], object]) -> np.ndarray:
        began = np.array([time.perf_counter(), time.thread_time()])
        act()
        for _ in "the layers' updates", "the repaint":
            QApplication.processEvents()
        if self.workspace.problem:
            raise SystemExit(self.workspace.problem)
        return 1000 * (np.array([time.perf_counter(), time.thread_time()]) - began)

    def gesture(self, tool: str, *points: np.ndarray) -> np.ndarray:
        """Return the time from the button's release."""
        self.steps.correct.buttons[tool].click()
        self.rest()
        self.mouse(QEvent.Type.MouseButtonPress, points[0])
        for point in points[1:]:
            self.mouse(QEvent.Type.MouseMove, point)
        QTest.qWait(30)
        return self.timed(lambda: self.mouse(QEvent.Type.MouseButtonRelease, points[-1]))

    def round_of_gestures(self) -> dict[str, np.ndarray]:
        result, times = self.workspace.result, {}
        leaf = max(result.document.frame.leaves, key=lambda leaf: leaf.pixels.area)
        middle, (base, _, tip, _) = anchor_of(leaf), leaf.landmarks
        along, across = 0.15 * (tip - base), 0.3 * (tip - base)[::-1] * (1, -1)
        result.select(0)
        times["Select"] = self.gesture("Select", middle)
        times["Drop an outline"] = self.gesture("Select", tip, tip + along)
        self.rest()
        times["Undo"] = self.timed(self.undo)
        times["Delete"] = self.gesture("Delete", middle)
        times["Add"] = self.gesture("Add", middle)
        self.undo()
        self.undo()
        times["Split"] = self.gesture("Split", middle - across, middle + across)
        times["Join"] = self.gesture("Join", middle - along, middle + along)
        self.undo()
        self.undo()
        line = resample(trace(leaf.pixels), 30)
        for tool, points in {"Draw round": line, "On top": [middle], "Erase": [middle]}.items():
            times[tool] = self.gesture(tool, *points)
            self.undo()

        self.gesture("Select", middle)
        self.rest()
        self.mouse(QEvent.Type.MouseButtonPress, tip)
        path = np.linspace(tip + along, tip + across, 20)
        steps = [self.timed(lambda at=at: self.mouse(QEvent.Type.MouseMove, at)) for at in path]
        times["One step of a drag"] = np.mean(steps, 0)
        self.key(KEY.Key_Escape)
        self.mouse(QEvent.Type.MouseButtonRelease, tip)
        return times

    def measure(self, title: str, folder: Path) -> None:
        self.workspace.album.open(folder)
        self.rest()
        if film := self.workspace.film:
            film.go_to(FRAMES // 2)
            self.rest()
        else:  # Near enough to work on a leaf. Paging shows the whole image.
            first = self.workspace.result.document.frame.leaves[0]
            self.workspace.result.reveal(first.id, 0.25)
        frame = self.workspace.result.document.frame
        rounds = [self.round_of_gestures() for _ in range(self.repeats)]
        times = {name: [each[name] for each in rounds] for name in rounds[0]}
        keys = [KEY.Key_Right] if film else [KEY.Key_PageDown] * 2 + [KEY.Key_PageUp] * 2
        for key in keys * (self.repeats * 4 // len(keys)):
            QTest.qWait(100) if film else self.rest()
            turn = self.timed(lambda key=key: self.key(key))
            times.setdefault("Next frame" if film else "Next image", []).append(turn)

        height, width = frame.shape
        header(f"{title}: {len(frame.leaves)} leaves, {width} x {height}", "Wall ms", "CPU ms")
        for name, values in times.items():
            row(name, *np.median(values, 0).round().astype(int))
        row(
            "Frames a second, dragging",
            *(1000 / np.median(times["One step of a drag"], 0)).astype(int),
        )
        self.viewer.layers.clear()
        self.rest()


SCENES = {
    "plant": ("One plant", write_photos),
    "tray": ("Tray", lambda folder: write_photos(folder, TRAY_LEAVES)),
    "sequence": (f"{FRAMES} frames", write_sequence),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    hand = Hand(options.repeats)
    for scene in options.only:
        title, write = SCENES[scene]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
            hand.measure(title, Path(folder))
    hand.viewer.close()


if __name__ == "__main__":
    main()
