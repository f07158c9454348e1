"""A batch on a project that a window has open, and that a person corrects meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from napari_leafseg.editing.session import Session
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.report import Report
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame
from napari_leafseg.model import Model
from napari_leafseg.progress import Cancelled, Progress

if TYPE_CHECKING:
    from napari_leafseg.batch import Stills, TimeLapses


class Batch:
    """Call `run` off the UI thread. What it saves in an open image is a step of that one's undo."""

    def __init__(
        self, session: Session, model: Model, lapses: Callable[[], Iterable[TimeLapse]]
    ) -> None:
        self.saved: list[Entry] = []
        self.stopped = Event()
        self._session, self._model, self._lapses = session, model, lapses

    def run(
        self, work: Stills | TimeLapses, places: tuple[Path, ...], progress: Progress
    ) -> Report | None:
        """Return None if it was stopped. The frames that were done are saved."""
        from napari_leafseg.batch import run_batch

        def report(fraction: float) -> None:
            if self.stopped.is_set():
                raise Cancelled
            progress(fraction)

        with self._session.batch_on(places, self.stopped) as store, ExitStack() as runs:
            try:
                return run_batch(
                    work,
                    None,
                    project=store,
                    model=self._model,
                    saving=partial(self._saving, store, runs, set()),
                    on_frame=self._note,
                    progress=report,
                )
            except Cancelled:
                return None

    def _note(self, entry: Entry, frame: Frame) -> None:
        self.saved.append(entry)

    @contextmanager
    def _saving(
        self, store: Project, runs: ExitStack, running: set[TimeLapse], entry: Entry
    ) -> Iterator[None]:
        lapses = {x for x in self._lapses() if x.shows(store, entry.series_id)}
        for lapse in lapses:
            with suppress(LeafsegError):  # She has just closed it.
                lapse.attach()
        with self._session.saving(store, entry), ExitStack() as turns:
            for lapse in lapses:
                turns.enter_context(lapse.turn)
                if lapse.project is None:
                    continue
                if not (lapse in running or lapse.running):
                    runs.enter_context(lapse.run())
                    running.add(lapse)
                turns.enter_context(lapse.saving(entry))
            yield
