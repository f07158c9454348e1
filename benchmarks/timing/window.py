"""Presses the dock's buttons in a real window, and waits as a user does.

Each feature returns the seconds from its button's press until the job has ended.
"""

import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from unittest.mock import patch

from gui import Hand
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_leafseg.gui.jobs import JobPanel
from napari_leafseg.io.imaging.folders import list_pictures
from napari_leafseg.io.imaging.images import read_image, read_labels


class User(Hand):
    def __init__(self) -> None:
        super().__init__(repeats=1)

    def open(self, path: Path, time_lapse: bool | None = None) -> float:
        """Return the seconds until the first image is in view."""
        album = self.workspace.album
        seconds = self.seconds_until(
            lambda: album.open(path, time_lapse), lambda: not album.opening
        )
        self.rest()
        return seconds

    def segment(self, folder: Path, method: str) -> float:
        self.open(folder, time_lapse=False)
        step = self.steps.segment
        step.method.setCurrentText(method)
        is_one = len(self.workspace.album.images) == 1
        return self.run(step.job, None if is_one else step.all_button.click)

    def track(self, folder: Path, method: str) -> float:
        self.open(folder, time_lapse=True)
        self.steps.track.method.setCurrentText(method)
        return self.run(self.steps.track.job)

    def track_all(self, folder: Path) -> float:
        self.open(folder)
        experiment = self.workspace.experiment
        self.seconds_until(experiment.show, lambda: not experiment.is_planning)
        return self.run(self.steps.images.series.job, experiment.dialog.run_button.click)

    def import_labels(self, dataset: Path) -> float:
        self.open(dataset / "images", time_lapse=False)
        step, labels = self.steps.segment, dataset / "labels"
        step.import_menu.aboutToShow.emit()
        of_one, *of_folder = step.import_menu.actions()
        if of_folder:
            return self.run(step.job, of_folder[0].trigger, labels)
        return self.run(step.job, of_one.trigger, list_pictures(labels)[0])

    def train(self, dataset: Path, method: str) -> float:
        images, labels = (list_pictures(dataset / part) for part in ("images", "labels"))
        for image, truth in zip(images, labels, strict=True):
            self.viewer.add_image(read_image(image), name=image.stem)
            self.viewer.add_labels(read_labels(truth))
        self.rest()
        self.steps.train.method.setCurrentText(method)
        seconds = self.run(self.steps.train.job)
        self.workspace.choose_model(None)
        return seconds

    def export(self, results: Path, out: Path) -> float:
        self.open(results)
        return self.run(self.steps.export.job, answer=out)

    def run(
        self, job: JobPanel, start: Callable[[], object] | None = None, answer: Path | None = None
    ) -> float:
        """Start a job, by default with its button. A dialog that asks for a path gets `answer`."""

        def begin() -> None:
            (start or job.button.click)()
            if not job.running:
                raise RuntimeError(f"{job.button.text()} did not start. {job.message.text()}")

        with (
            patch.object(QFileDialog, "getExistingDirectory", return_value=str(answer)),
            patch.object(QFileDialog, "getOpenFileName", return_value=(str(answer), "")),
            patch.object(job.message, "warn", wraps=job.message.warn) as warn,
        ):
            seconds = self.seconds_until(begin, lambda: not job.running)
        if warn.called:
            raise RuntimeError(f"{job.button.text()} failed. {job.message.text()}")
        for problem in job.message.problems:
            print(f"{job.button.text()}: {problem}", file=sys.stderr)
        return seconds

    def seconds_until(self, act: Callable[[], object], done: Callable[[], object]) -> float:
        began = time.perf_counter()
        act()
        while not done():
            QTest.qWait(5)
        QApplication.processEvents()
        if self.workspace.problem:
            raise RuntimeError(self.workspace.problem)
        return time.perf_counter() - began

    def close_all(self) -> None:
        self.rest()
        self.workspace.experiment.close()
        self.viewer.layers.clear()
        self.rest()


@cache
def shared_user() -> User:
    return User()
