"""The projects that one window has open, and the documents of their images."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from weakref import WeakValueDictionary

from napari_leafseg.editing.document import Document, OpenProject
from napari_leafseg.editing.places import Picture, existing_place
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.database import ProjectInUse
from napari_leafseg.io.entries import Entry
from napari_leafseg.io.files import array_hash, file_hash
from napari_leafseg.io.project import Project


@dataclass(eq=False)
class Session:
    _projects: dict[Path, OpenProject] = field(default_factory=dict)
    _documents: WeakValueDictionary[tuple[object, ...], Document] = field(
        default_factory=WeakValueDictionary
    )
    _turn: RLock = field(default_factory=RLock)

    def document(self, picture: Picture) -> Document:
        """Return the one document of a picture, with the work that was saved for it.

        No project is created until something is edited.
        """
        file = picture.content.resolve() if isinstance(picture.content, Path) else None
        content = picture.content
        digest = file_hash(content) if isinstance(content, Path) else array_hash(content)
        place = existing_place(picture.places)
        key = picture.places[0], file, digest
        if document := self._documents.get(key):
            return document
        document = Document(picture, lambda: self.project_at(picture.places))
        if place and _knows(self.project(place).store.entries(), file, digest):
            document.attach()
        self._documents[key] = document
        return document

    def project(self, path: Path, *, create: bool = False) -> OpenProject:
        path = path.resolve()
        with self._turn:  # A time-lapse opens its project off the UI thread.
            if path not in self._projects:
                self._projects[path] = OpenProject(Project(path, create=create))
            return self._projects[path]

    def close(self, keep: Collection[Path] = ()) -> None:
        """Close the projects other than `keep`, so that other windows may use them."""
        for path in [path for path in list(self._projects) if path not in keep]:
            project = self._projects.pop(path)
            project.store.close()
            for key, document in list(self._documents.items()):
                if document.project is project:
                    del self._documents[key]
                    document.project = None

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


def _knows(entries: Iterable[Entry], file: Path | None, digest: str) -> bool:
    return any(entry.hash == digest or (file and entry.path == file) for entry in entries)
