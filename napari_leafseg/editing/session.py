"""The projects that one window has open, and the documents of their images."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock, RLock
from weakref import WeakValueDictionary

from napari_leafseg.editing.document import Document, OpenProject
from napari_leafseg.editing.places import Picture, existing_place
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import array_hash, recent_file_hash
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.store.database import ProjectInUse
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project, stored_path
from napari_leafseg.io.upkeep import update_tables


@dataclass(eq=False)
class Session:
    _projects: dict[Path, OpenProject] = field(default_factory=dict)
    _documents: WeakValueDictionary[tuple[object, ...], Document] = field(
        default_factory=WeakValueDictionary
    )
    _turn: RLock = field(default_factory=RLock)
    _batch: tuple[Path, Event] | None = None
    _one_batch: Lock = field(default_factory=Lock)

    def document(self, picture: Picture) -> Document:
        """Return the one document of a picture, with the work that was saved for it.

        No project is created until something is edited.
        """
        file = picture.content.resolve() if isinstance(picture.content, Path) else None
        content = picture.content
        digest = recent_file_hash(content) if isinstance(content, Path) else array_hash(content)
        key = picture.places[0], file, digest
        with self._turn:  # The next image is prepared off the UI thread.
            if document := self._documents.get(key):
                return document
            for other in [other for other in self._documents if file and other[:2] == key[:2]]:
                del self._documents[other]  # It would miss what is saved for the new content.
            document = Document(picture, lambda: self.project_at(picture.places))
            place = existing_place(picture.places)
            if place and _knows(self.project(place).store, file, digest):
                document.attach()
            self._documents[key] = document
            return document

    def saved_thermal(self, file: Path, places: tuple[Path, ...]) -> Thermal:
        """Return how a still's temperatures are read: as was saved for it, or else by default."""
        if place := existing_place(places):
            with suppress(LeafsegError), self.reading(place) as store:
                path = stored_path(file.resolve(), store.path.parent)
                for entry in store.entries_where("path = ? AND NOT is_sequence", path):
                    return store.series(entry.series_id).thermal
        return Thermal()

    def project(self, path: Path, *, create: bool = False) -> OpenProject:
        path = path.resolve()
        with self._turn:  # A time-lapse opens its project off the UI thread.
            if path not in self._projects:
                self._projects[path] = OpenProject(Project(path, create=create))
            return self._projects[path]

    @property
    def projects(self) -> list[OpenProject]:
        return list(self._projects.values())

    @contextmanager
    def reading(self, path: Path) -> Iterator[Project]:
        """Yield a project to read, without taking it from another window."""
        if project := self._projects.get(path.resolve()):
            yield project.store
        else:
            with Project(path, read_only=True) as store:
                yield store

    @contextmanager
    def batch_on(self, places: tuple[Path, ...], stopped: Event) -> Iterator[Project]:
        """Yield a project, and keep it open, once any batch that was cancelled has ended."""
        with self._one_batch:
            with self._turn:
                store = self.project_at(places).store
                self._batch = store.path, stopped
            try:
                yield store
            finally:
                self._batch = None

    def stop_batch(self) -> None:
        """Return once nothing writes to a project from another thread."""
        if batch := self._batch:
            batch[1].set()
        with self._one_batch:
            pass

    @contextmanager
    def saving(self, store: Project, entry: Entry) -> Iterator[None]:
        """Keep edits away while a batch saves an image, and let its documents take that in."""
        with self._turn, ExitStack() as turns:
            for (_, file, digest), document in list(self._documents.items()):
                is_same = (file, digest) == (entry.path, entry.hash)
                if is_same and existing_place(document.picture.places) == store.path:
                    turns.enter_context(document.overwritten("segmentation"))
            yield

    def forget(self, store: Project) -> None:
        """Let go of a project's stills, whose work a run is about to take into their series."""
        with self._turn:
            for key, document in list(self._documents.items()):
                if document.project and document.project.store is store:
                    del self._documents[key]
                    document.project = None

    def close(self, keep: Collection[Path] | None = None) -> list[str]:
        """Close the projects, so that other windows may use them. A batch is stopped.

        With `keep`, those stay open, as does that of a batch. Tables that lag are rewritten
        first. Returns what the user should be told about that.
        """
        if keep is None:
            self.stop_batch()
        with self._turn:
            kept = {*(keep or ()), *(self._batch or ())}
            closed = {x: self._projects.pop(x) for x in list(self._projects) if x not in kept}
        messages = []
        for path, project in closed.items():
            try:
                messages += update_tables(project.store)
            except LeafsegError as error:
                messages.append(f"{error} Your corrections are saved in {path}.")
            finally:
                project.store.close()
            self.forget(project.store)
        return messages

    def project_at(self, places: tuple[Path, ...]) -> OpenProject:
        """Return the project that is at one of `places`, or make one at the first that can be."""
        if place := existing_place(places):
            return self.project(place)
        try:
            return self.project(places[0], create=True)
        except LeafsegError as error:
            if isinstance(error, ProjectInUse) or len(places) == 1:
                raise
            return self.project_at(places[1:])


def _knows(store: Project, file: Path | None, digest: str) -> bool:
    path = file and stored_path(file, store.path.parent)
    return bool(store.entries_where("hash = ? OR path = ?", digest, path))
