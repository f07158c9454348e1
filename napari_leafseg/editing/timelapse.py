"""An open time-lapse: a document for each frame, and one history for them all."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from threading import RLock
from weakref import WeakValueDictionary

import numpy as np

from napari_leafseg.editing.document import Document, OpenProject, Snapshot
from napari_leafseg.editing.footage import Clock, Footage, save_clock
from napari_leafseg.editing.history import Edit, History
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Reading, Thermal, Unit
from napari_leafseg.io.store.entries import Entry, Record, State
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Excluded, Exclusion, Frame
from napari_leafseg.merging import has_corrections
from napari_leafseg.traits.temperatures import Measuring


class TimeLapse:
    """Threads may share it. It tells nobody of a change: views watch `revision`."""

    def __init__(self, footage: Footage, session: Session) -> None:
        self.footage, self.measuring = footage, footage.measuring
        self.project: OpenProject | None = None
        """None until there is something to save."""
        self.series_id = 0
        self.entries: list[Entry] = []
        self.exclusions: dict[int, tuple[Exclusion, ...]] = {}
        """By the position where they were set."""
        self.history = History()
        self.turn = RLock()
        self.revision = 0
        self.closed = self.running = False
        self._session = session
        self._attaching = RLock()
        self._documents: WeakValueDictionary[int, FrameDocument] = WeakValueDictionary()
        self._revisions = np.zeros(len(self), int)
        self._overwritten: dict[int, Record] = {}
        self._built_on_run: list[Edit] = []
        self._read = lru_cache(2)(FrameSequence.read)

    def __len__(self) -> int:
        return len(self.sequence)

    @property
    def sequence(self) -> FrameSequence:
        return self.footage.sequence

    @property
    def has_results(self) -> bool:
        return any(entry.state is not State.NEW for entry in self.entries)

    @property
    def warnings(self) -> list[str]:
        """About the clock, the references and the logger."""
        sequence, times = self.sequence, [source.time for source in self.sequence.sources]
        doubts = [] if sequence.unit is Unit.NONE else self.measuring.doubts(sequence.shape, times)
        return sequence.warnings + doubts

    def shows(self, store: Project, series_id: int) -> bool:
        own = self.series_id or self.footage.series_id
        return not self.closed and own == series_id and store.path in self.footage.places

    def rest(self) -> None:
        """Free the frames that were read last."""
        self._read.cache_clear()

    def read(self, position: int) -> Reading:
        """Return a frame to look at. A bad one raises `LeafsegError`."""
        return self._read(self.sequence, position, self.measuring.logger)

    def flaw(self, position: int) -> str:
        """Return why a frame cannot be read, or is in doubt as a whole."""
        try:
            self.read(position)
        except LeafsegError as error:
            return str(error)
        return self.entries[position].note if self.entries else ""

    def transform(self, position: int) -> np.ndarray | None:
        """Return the matrix from the first frame to this one, or None if they do not match."""
        return self.entries[position].matrix if self.entries else np.eye(3)

    def document(self, position: int) -> FrameDocument:
        shape = self.sequence.shape
        with suppress(LeafsegError):
            shape = self.read(position).image.shape
        with self.turn:
            if not (document := self._documents.get(position)):
                document = self._documents[position] = FrameDocument(self, position, shape)
            return document

    def attach(self) -> OpenProject:
        """Enter the frames in their project if they are not there yet, which reads every file.

        Call it before taking `turn`, which another thread that is entering them needs.
        """
        if project := self.project:
            return project
        with self._attaching:
            return self.project or self._enter(self.footage)

    def reopen(self, thermal: Thermal, clock: Clock) -> None:
        """Read and time the frames in another way from now on. This is slow, like `attach`."""
        if self.running:
            raise LeafsegError("Wait until tracking has ended, or cancel it.")
        old, footage = self.sequence, self.footage.reopened(thermal, clock)
        with self._attaching:
            self._enter(footage)
        old.close()

    def configure(self, thermal: Thermal, clock: Clock, measuring: Measuring) -> None:
        """Save those of these settings that differ. This is slow, like `attach`."""
        if (replace(self.sequence.thermal, assumed=None), self.footage.clock) != (thermal, clock):
            self.reopen(thermal, clock)
        if vars(measuring) != vars(self.measuring):
            self.measure_with(measuring, "change of settings")

    def measure_with(self, measuring: Measuring, name: str) -> None:
        """Change the references, the logger or the rules for temperatures, as one edit."""
        self.attach()
        save = partial(self._save_measuring, measuring)
        with self.turn:
            self.do(Edit(name, self, save, partial(self._save_measuring, self.measuring)))

    def remeasure(self, change: Callable[[], None]) -> None:
        """Make a change that bears on the measures of every frame."""
        change()
        self._change_all()

    def do(self, edit: Edit) -> None:
        self.history.do(edit)
        if edit.position in self._overwritten:
            self._built_on_run.append(edit)

    @contextmanager
    def run(self) -> Iterator[None]:
        """Make all that is saved inside `saving` one step of the history, however the run ends.

        Edits made meanwhile come before that step if the run had yet to reach their frame, and
        after it otherwise. So each frame goes back through its states in order.
        """
        with self.turn:
            if self.running:
                raise LeafsegError("This time-lapse is being tracked already.")
            self.running = True
        try:
            yield
        finally:
            with self.turn:
                if self._overwritten:
                    records = {self.entries[at].id: old for at, old in self._overwritten.items()}
                    swap = partial(self._swap, records)
                    self.history.record(Edit("tracking", self, swap, swap), self._built_on_run)
                self._overwritten, self._built_on_run, self.running = {}, [], False
                self.revision += 1

    @contextmanager
    def saving(self, entry: Entry) -> Iterator[None]:
        """Keep edits away while a run saves a frame."""
        with self.turn:
            before = self.attach().store.record(entry.id)
            yield
            self._overwritten[entry.position] = before
            self.reload([entry.position])

    def note_change(self, position: int) -> None:
        with self.turn:
            self.entries[position] = self.attach().store.entry(self.entries[position].id)
            self._note_leaves([position])

    def reload(self, positions: list[int], only_leaves: bool = False) -> None:
        """Take in what was written to these frames past their documents."""
        store = self.attach().store
        for position in positions:
            if not only_leaves:
                self.entries[position] = store.entry(self.entries[position].id)
            if document := self._documents.get(position):
                document.reload()
        self._note_leaves(positions)

    def _note_leaves(self, positions: list[int]) -> None:
        self.revision += 1
        self._revisions[positions] = self.revision
        before, self.exclusions = self.exclusions, self.attach().store.exclusions(self.series_id)
        if before != self.exclusions:
            self._revisions[min(positions) :] = self.revision

    def changed_since(self, revision: int) -> tuple[set[int], int]:
        """Return the frames whose measures have changed since `revision`, and the present one."""
        with self.turn:
            return set(np.flatnonzero(self._revisions > revision).tolist()), self.revision

    def close(self) -> None:
        with self.turn:
            self.closed, self.project = True, None
            for document in list(self._documents.values()):
                document.project = None
        self.footage.close()

    def _enter(self, footage: Footage) -> OpenProject:
        if self.closed:
            raise LeafsegError(f"{self.sequence.name} was closed.")
        project = self._session.project_at(footage.places)
        series_id = add_sequence(project.store, footage.sequence)
        save_clock(project.store, series_id, footage.clock)
        entries = project.store.series_entries(series_id)
        with self.turn:
            if self.entries and [x.id for x in entries] != [x.id for x in self.entries]:
                self.history = History()  # Its edits name their frames by position.
            self.footage, self.series_id, self.entries = footage, series_id, entries
            self.exclusions = project.store.exclusions(series_id)
            self.measuring, self.project = project.store.series(series_id).measuring, project
            for document in list(self._documents.values()):
                document.reload()
            self._change_all()
        return project

    def _save_measuring(self, measuring: Measuring) -> None:
        self.attach().store.update_series(self.series_id, measuring=measuring)
        self.measuring = measuring
        self._change_all()

    def _change_all(self) -> None:
        with self.turn:
            self.revision += 1
            self._revisions = np.full(len(self), self.revision)

    def _swap(self, records: dict[int, Record]) -> None:
        """Exchange the saved frames with `records`, which undoes a run and also redoes it."""
        store = self.attach().store
        with self.turn:
            with store.transaction():
                present = {frame_id: store.record(frame_id) for frame_id in records}
                for frame_id, record in records.items():
                    store.restore(frame_id, record)
            records.update(present)
            self.reload([entry.position for entry in self.entries if entry.id in records])


class FrameDocument(Document):
    """One frame. Undo takes back the last edit of the whole time-lapse, and waits for a run."""

    position: int

    def __init__(self, lapse: TimeLapse, position: int, shape: tuple[int, ...]) -> None:
        name, size = f"{lapse.sequence.name}, frame {position}", (shape[0], shape[1])
        super().__init__(Picture(name, size, lapse.footage.places, np.empty(0)), lapse.attach)
        self.lapse, self.position, self.turn = lapse, position, lapse.turn
        self.reload()

    @property
    def excluded(self) -> Excluded:
        return Excluded.at(self.position, self.lapse.exclusions)

    @property
    def history(self) -> History:
        return self.lapse.history

    @property
    def subject(self) -> Hashable:
        return self.lapse

    @property
    def next_undo(self) -> Edit | None:
        return None if self.lapse.running else super().next_undo

    @property
    def next_redo(self) -> Edit | None:
        return None if self.lapse.running else super().next_redo

    def attach(self) -> Project:
        store = self.lapse.attach().store
        with self.turn:  # Another thread may be just about to `reload` it.
            return store

    def perform(self, name: str, apply: Callable[[], None], revert: Callable[[], None]) -> None:
        super().perform(name, *(partial(self.lapse.remeasure, each) for each in (apply, revert)))

    def reload(self) -> None:
        if project := self.lapse.project:
            entry = self.lapse.entries[self.position]
            snapshot = Snapshot.saved(project.store, entry, like=self.frame)
            if not (snapshot.frame.plants or has_corrections(snapshot.frame)):
                snapshot = replace(snapshot, frame=Frame(self.picture.shape))  # Sizes may differ.
            self.snapshot, self.project, self.frame_id = snapshot, project, entry.id

    def _do(self, edit: Edit) -> None:
        self.lapse.do(edit)

    def _frame_ids(self, frames: range | None) -> list[int]:
        if frames is None or frames == range(self.position, self.position + 1):
            return [self.frame_id]
        if self.lapse.running:
            raise LeafsegError("To change several frames, wait until tracking has ended.")
        return [entry.id for entry in self.lapse.entries[frames.start : frames.stop]]

    def _read_again(self, frame_ids: set[int]) -> None:
        positions = [entry.position for entry in self.lapse.entries if entry.id in frame_ids]
        self.lapse.reload(positions, only_leaves=True)

    def _save(self, snapshot: Snapshot) -> None:
        super()._save(snapshot)
        self.lapse.note_change(self.position)
