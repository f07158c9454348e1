"""Waits for work whose result a caller needs at once, without freezing the window."""

from collections.abc import Callable

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QProgressDialog

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.jobs import POLL_MS, Job
from napari_leafseg.progress import Progress


def wait_for[Result](text: str, work: Callable[[Progress], Result]) -> Result:
    """Return what `work` returns. Meanwhile a dialog shows `text`, its progress and Cancel."""
    job = Job(work)
    if QApplication.instance():
        dialog = QProgressDialog(text, "Cancel", 0, 100, QApplication.activeWindow())
        dialog.setWindowTitle("LeafSeg")
        dialog.setAutoReset(False)

        def poll() -> None:
            if job.future.done():
                dialog.accept()
            else:
                dialog.setValue(round(100 * job.fraction))

        timer = QTimer(dialog)
        timer.timeout.connect(poll)
        timer.start(POLL_MS)
        dialog.exec()
        timer.stop()
        dialog.deleteLater()
        if not job.future.done():
            job.cancelled.set()
            raise LeafsegError("Cancelled.")
    return job.future.result()
