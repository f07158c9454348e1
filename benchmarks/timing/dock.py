"""Prints, as JSON, what a new process takes to open the dock and to answer its first clicks."""

import json
import sys
import time
from pathlib import Path

import napari
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_leafseg.gui  # noqa: F401 (it only keeps PyQt5 from crashing as napari starts)


def opening() -> dict[str, float]:
    """Return the seconds until the dock shows, and until it has loaded and compiled all."""
    viewer = napari.Viewer()
    QTest.qWait(500)
    began = time.perf_counter()
    _, steps = viewer.window.add_plugin_dock_widget("napari-leafseg", "All steps")
    QApplication.processEvents()
    shown = time.perf_counter() - began

    from napari_leafseg.editing.warming import warm_up

    QTest.qWait(500)
    spare_work = steps.workspace.in_spare_time(lambda: None)
    while warm_up().is_alive() or not spare_work.done():
        QTest.qWait(20)
    ready = time.perf_counter() - began
    viewer.close()
    return {"shown": shown, "ready": ready}


def clicks(photo: Path) -> dict[str, list[float]]:
    """Segment a photo twice, and delete and add a leaf twice."""
    from napari_leafseg.gui.drawing import anchor_of
    from timing.window import User

    user, times = User(), {"Segment": [], "Add": []}
    user.open(photo)
    for _ in range(2):
        times["Segment"].append(user.run(user.steps.segment.job))
        user.rest()
    leaves = user.workspace.result.document.frame.leaves
    middle = anchor_of(max(leaves, key=lambda leaf: leaf.pixels.area))
    for _ in range(2):
        user.gesture("Delete", middle)
        times["Add"].append(user.gesture("Add", middle)[0] / 1000)
    user.viewer.close()
    return times


if __name__ == "__main__":
    print(json.dumps(opening() | clicks(Path(sys.argv[1]))))
