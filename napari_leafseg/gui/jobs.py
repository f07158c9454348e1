"""Long work off the UI thread, with a progress bar, Cancel and a line that says how it went."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QPushButton, QWidget

from napari_leafseg.errors import LeafsegError
from napari_leafseg.gui.events import when_destroyed
from napari_leafseg.gui.parts import column, row
from napari_leafseg.gui.problem_list import ProblemList
from napari_leafseg.progress import Cancelled, Progress, TimeLeft

POLL_MS = 30
WAIT = "Wait until the run has ended, or cancel it."


def explain(error: Exception) -> str:
    """Return the sentence that the user reads for `error`."""
    if isinstance(error, LeafsegError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs, or use a smaller image."
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return f"Something went wrong: {str(error) or type(error).__name__}"


class Problems(LeafsegError):
    """A job has done what it could."""

    def __init__(self, said: str, problems: Sequence[str]) -> None:
        self.said, self.problems = said, list(dict.fromkeys(problems))
        super().__init__(" ".join([said, *self.problems]))


def with_problems(said: str, problems: Sequence[str]) -> str:
    """Return what a job did, or raise it with its problems."""
    if problems:
        raise Problems(said, problems)
    return said


class Job:
    """One call of `work(progress)` on its own thread, which never touches Qt."""

    def __init__(self, work: Callable[[Progress], Any]) -> None:
        self.fraction, self.time_left = 0.0, TimeLeft()
        self.cancelled = threading.Event()
        executor = ThreadPoolExecutor(1, thread_name_prefix="leafseg")
        self.future: Future[Any] = executor.submit(work, self._report)
        executor.shutdown(wait=False)

    def _report(self, fraction: float) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction = fraction


def in_background(
    owner: QObject, work: Callable[[], Any], finish: Callable[[Future[Any]], object]
) -> None:
    """Run `work`, and pass its future to `finish` on the UI thread unless `owner` is gone."""
    when_done(owner, Job(lambda progress: work()).future, finish)


def when_done(owner: QObject, future: Future[Any], finish: Callable[[Future[Any]], object]) -> None:
    timer = QTimer(owner)

    def poll() -> None:
        if future.done():
            timer.stop()
            timer.deleteLater()
            finish(future)

    timer.timeout.connect(poll)
    timer.start(POLL_MS)


class JobPanel(QWidget):
    """A button that gives way to a progress bar and Cancel while its job runs."""

    running_changed = Signal(bool)
    polled = Signal()
    """Many times a second, while the job runs."""
    ended = Signal()
    """The line says how it went."""

    def __init__(self, text: str, tip: str) -> None:
        super().__init__()
        self.button = QPushButton(text)
        self.button.setToolTip(tip)
        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.clicked.connect(self._on_cancel)
        self.message = ProblemList()
        self.buttons = row(self.button, self.bar, self.cancel_button)
        column(self, self.buttons, self.message)
        self._job: Job | None = None
        self._stop: Callable[[], None] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._set_job(None)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)  # Or Python would wait for the thread.

    @property
    def running(self) -> bool:
        return self._job is not None

    def start(
        self,
        work: Callable[[Progress], Any],
        finish: Callable[[Any], str],
        can_finish: Callable[[], bool] = lambda: True,
        stop: Callable[[], None] | None = None,
    ) -> None:
        """Run `work`. Once `can_finish()`, pass its result to `finish` on the UI thread.

        The text that `finish` returns is shown. With `stop`, Cancel calls that and lets the work
        come to its end; only a second Cancel breaks it off.
        """
        if self.running:
            raise LeafsegError(WAIT)
        self._finish, self._can_finish, self._stop = finish, can_finish, stop
        self.message.say("")
        job = Job(work)
        when_destroyed(self, job.cancelled.set)
        self._set_job(job)

    def attempt(self, action: Callable[[], object]) -> None:
        """Call `action`, and show its error if it has one."""
        self.message.say("")
        try:
            action()
        except Problems as found:
            self.message.show_problems(found.said, found.problems)
        except Exception as error:
            self.message.warn(explain(error))

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancelled.set()
            self._set_job(None)
            self.message.say("Cancelled.")
            self.ended.emit()

    def _on_cancel(self) -> None:
        if stop := self._stop:
            self._stop = None
            self.message.say("Stopping…")
            stop()
        else:
            self.cancel()

    def _poll(self) -> None:
        job = self._job
        if job is None:
            return
        self.bar.setValue(round(100 * job.fraction))
        left = job.time_left(job.fraction)
        self.bar.setFormat(f"%p%, {left}" if left else "%p%")
        self.polled.emit()
        if job.future.done() and self._can_finish():
            self._set_job(None)
            self.attempt(lambda: self.message.say(self._finish(job.future.result())))
            self.ended.emit()

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self.running_changed.emit(job is not None)
        self.bar.setValue(0)
        self.bar.resetFormat()
        self.button.setVisible(job is None)
        self.bar.setVisible(job is not None)
        self.cancel_button.setVisible(job is not None)
        if job is None:
            self._timer.stop()
        else:
            self._timer.start(POLL_MS)
