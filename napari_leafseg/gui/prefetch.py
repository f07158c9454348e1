"""Reads an album's next images before they are asked for."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from napari_leafseg.editing.albums import Listed, ListedFile, ListedFrames, ListedSeries
from napari_leafseg.editing.document import Document
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.session import Session
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.units import Reading


class Page(NamedTuple):
    reading: Reading
    picture: Picture
    document: Document | None
    """Held, so that the session still has it when the page is shown."""


def read_page(listed: Listed, session: Session) -> Page | ListedFrames | ListedSeries:
    """Return a still with its leaves, or the time-lapse that `listed` turns out to be."""
    if isinstance(listed, ListedFile):
        listed = listed.as_time_lapse() or listed
    if isinstance(listed, ListedFrames | ListedSeries):
        return listed
    reading, picture = listed.load(session)
    with suppress(LeafsegError):  # The image is shown also if its project cannot be opened.
        return Page(reading, picture, session.document(picture))
    return Page(reading, picture, None)


class Prefetch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._reader = ThreadPoolExecutor(1, thread_name_prefix="leafseg")
        self._pages: dict[tuple[int, object], Future[Page | ListedFrames | ListedSeries]] = {}

    @property
    def is_done(self) -> bool:
        return all(page.done() for page in self._pages.values())

    def expect(self, wanted: Iterable[Listed]) -> None:
        """Have these read, in order, and forget the others."""
        known, self._pages = self._pages, {}
        for listed in wanted:
            page = known.pop(key := _key(listed), None)
            self._pages[key] = page or self._reader.submit(read_page, listed, self._session)
        for page in known.values():
            page.cancel()

    def take(self, listed: Listed) -> Page | ListedFrames | ListedSeries:
        page = self._pages.pop(_key(listed), None)
        if page is None or page.cancel() or page.exception():
            return read_page(listed, self._session)
        return page.result()

    def forget(self) -> None:
        """Wait for the image that is being read, so that it opens no project afterwards."""
        for page in self._pages.values():
            if not page.cancel():
                page.exception()
        self._pages = {}


def _key(listed: Listed) -> tuple[int, object]:
    """It changes when the file does."""
    path = listed.path if isinstance(listed, ListedFile | ListedFrames) else listed.entry.path
    with suppress(OSError):
        return id(listed), path and (path.stat().st_mtime_ns, path.stat().st_size)
    return id(listed), None
