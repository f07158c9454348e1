"""One image of the open project. Every change goes through here, to be saved and undoable."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce, wraps
from itertools import count
from operator import or_
from pathlib import Path
from threading import RLock
from typing import Concatenate

import numpy as np

from napari_leafseg.editing.history import Edit, History
from napari_leafseg.editing.outlines import delete_leaves, draw_leaf, reshape_leaf
from napari_leafseg.editing.painting import paint
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.plants import delete_plants, place_centre
from napari_leafseg.geometry import Region
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.store.entries import Entry, Excerpt, Run, Series, State
from napari_leafseg.io.store.intake import add_array, add_image
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.summaries import Summaries
from napari_leafseg.leaves import Excluded, Frame
from napari_leafseg.merging import NextIds
from napari_leafseg.model import Model
from napari_leafseg.traits.temperatures import Measuring

MAX_SKIPPED_IDS = 1000
"""A painted id further ahead than this is replaced, so that one stroke cannot use up the ids."""


@dataclass(frozen=True, eq=False)
class OpenProject:
    store: Project
    history: History = field(default_factory=History)

    @cached_property
    def summaries(self) -> Summaries:
        return Summaries(self.store)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that an edit can change. Successive snapshots share the leaves that did not change."""

    frame: Frame
    run: Run | None = None
    stale: bool = False
    """Whether the image file changed after these leaves were found."""

    @classmethod
    def saved(cls, store: Project, entry: Entry, like: Frame | None = None) -> Snapshot:
        frame = store.read_frame(entry.id, like)
        stale = entry.state is State.STALE and bool(frame.leaves or frame.image_changed)
        return cls(frame, entry.run if entry.state is State.SEGMENTED or stale else None, stale)


def _in_turn[**Arguments, Returned](
    edit: Callable[Concatenate[Document, Arguments], Returned],
) -> Callable[Concatenate[Document, Arguments], Returned]:
    @wraps(edit)
    def guarded(
        document: Document, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned:
        document.attach()
        with document.turn:
            return edit(document, *args, **kwargs)

    return guarded


class Document:
    """An edit that raises `LeafsegError` changes nothing, in memory or on disk."""

    def __init__(self, picture: Picture, open_project: Callable[[], OpenProject]) -> None:
        self.picture = picture
        self.project: OpenProject | None = None
        """None until there is something to save."""
        self.snapshot = Snapshot(Frame(picture.shape))
        self.listeners: list[Callable[[], None]] = []
        self._open_project = open_project
        self.frame_id = 0
        self.position: int | None = None
        """Its place in a time-lapse."""
        self.turn = RLock()
        """Held from reading `snapshot` to saving what was made of it, as a run may replace it."""

    @property
    def frame(self) -> Frame:
        return self.snapshot.frame

    @property
    def excluded(self) -> Excluded:
        """What is left out of the measures here, and why."""
        return Excluded.at(0, {0: self.frame.exclusions})

    @property
    def thermal(self) -> Thermal:
        return self._series().thermal if self.project else Thermal()

    @property
    def measuring(self) -> Measuring:
        return self._series().measuring if self.project else Measuring()

    @property
    def history(self) -> History:
        return self.project.history if self.project else History()

    @property
    def subject(self) -> Hashable:
        """What undo and redo act on."""
        return self

    @property
    def next_undo(self) -> Edit | None:
        return self.history.next_undo(self.subject)

    @property
    def next_redo(self) -> Edit | None:
        return self.history.next_redo(self.subject)

    def attach(self) -> Project:
        """Enter the image in its project if it is not there yet, and return the project."""
        if self.project is None:
            project, picture = self._open_project(), self.picture
            if isinstance(picture.content, Path):
                entry = add_image(project.store, picture.content, picture.shape, picture.name)
            else:
                entry = add_array(project.store, picture.content, picture.name)
            self.snapshot = Snapshot.saved(project.store, entry)
            self.project, self.frame_id = project, entry.id
        return self.project.store

    def next_ids(self) -> NextIds:
        return self.attach().next_ids(self.frame_id)

    @_in_turn
    def apply(self, name: str, gesture: Callable[[Frame, NextIds], Frame]) -> None:
        """Make what a gesture makes of the frame, given the unused ids, one edit."""
        self._correct(name, gesture(self.frame, self.next_ids()))

    @_in_turn
    def edit_outlines(
        self,
        changed: Mapping[int, np.ndarray] | None = None,
        drawn: Sequence[np.ndarray] = (),
        deleted: Collection[int] = (),
    ) -> None:
        """Reshape, add and delete leaves as one edit. Polygons are (N, 2)."""
        ids = self.next_ids()
        frame = delete_leaves(self.frame, deleted)
        for leaf_id, polygon in (changed or {}).items():
            if any(leaf.id == leaf_id for leaf in frame.leaves):  # The one before may cover it.
                frame = reshape_leaf(frame, leaf_id, polygon)
        for leaf_id, polygon in enumerate(drawn, ids.leaf):
            frame = draw_leaf(frame, polygon, leaf_id, ids.plant)
        name = "new leaf" if drawn else "outline change" if changed else "leaf deletion"
        self._correct(name, frame)

    @_in_turn
    def paint(self, strokes: Mapping[int, Region], model: Model) -> dict[int, int]:
        """Give each stroke's pixels to the leaf with its id, or erase them for 0, as one edit.

        Return the id that each stroke got. It differs where the painted id was used before.
        """
        ids, frame = self.next_ids(), self.frame
        present, unused = {0, *(leaf.id for leaf in frame.leaves)}, ids.leaf
        given = {}
        for painted, stroke in sorted(strokes.items()):
            usable = painted in present or unused <= painted <= unused + MAX_SKIPPED_IDS
            given[painted] = painted if usable else unused
            unused = max(unused, given[painted] + 1)
            frame = paint(frame, stroke, given[painted], ids.plant, model)
        self._correct("painting" if any(strokes) else "erasing", frame)
        return given

    @_in_turn
    def edit_centres(
        self,
        moved: Mapping[int, Sequence[float]] | None = None,
        added: Sequence[Sequence[float]] = (),
        deleted: Collection[int] = (),
    ) -> None:
        """Move, add and delete plants' centres as one edit. Centres are (row, column)."""
        unused, frame = count(self.next_ids().plant), self.frame
        for plant_id, centre in [*(moved or {}).items(), *zip(unused, added, strict=False)]:
            frame = place_centre(frame, plant_id, centre)
        if deleted:
            frame = delete_plants(frame, deleted)
        self.commit("centre change", replace(self.snapshot, frame=frame))

    @_in_turn
    def rewrite(
        self,
        name: str,
        leaf_ids: Collection[int],
        change: Callable[[Excerpt], Excerpt],
        frames: range | None = None,
    ) -> None:
        """Change some leaves here, or in `frames` of the time-lapse, as one edit."""
        store = self.attach()
        with store.transaction():
            before = [store.excerpt(frame_id, leaf_ids) for frame_id in self._frame_ids(frames)]
        steps = [(old, new) for old in before if (new := change(old)) != old]
        if steps:
            back = [(new, old) for old, new in steps]
            save = partial(self._save_excerpts, steps), partial(self._save_excerpts, back)
            self._do(Edit(name, self.subject, *save, self.position))
        self._tell()

    @_in_turn
    def configure(self, thermal: Thermal, measuring: Measuring) -> None:
        """Change how a still's temperatures are read and measured, as one edit.

        A unit that the image cannot have is refused. Load the image again to see the change.
        """
        store, old = self.attach(), self._series()
        store.read(store.entry(self.frame_id), replace(old, thermal=thermal, measuring=measuring))
        update = partial(store.update_series, old.id)
        apply = partial(update, thermal=thermal, measuring=measuring)
        revert = partial(update, thermal=old.thermal, measuring=old.measuring)
        self.perform("change of settings", apply, revert)

    @_in_turn
    def perform(self, name: str, apply: Callable[[], None], revert: Callable[[], None]) -> None:
        """Change something that the whole series or project shares, as one edit."""
        self._do(Edit(name, self.subject, apply, revert))
        self._tell()

    @_in_turn
    def commit(self, name: str, after: Snapshot) -> None:
        """Save `after` as the next step of the history."""
        save = partial(self._save, after), partial(self._save, self.snapshot)
        self._do(Edit(name, self.subject, *save, self.position))
        self._tell()

    @contextmanager
    def overwritten(self, name: str) -> Iterator[None]:
        """Make what another thread saves in this image one edit. The listeners are not told."""
        store = self.attach()
        with self.turn:
            before = self.snapshot
            yield
            after = Snapshot.saved(store, store.entry(self.frame_id), like=before.frame)
            save = partial(self._save, after), partial(self._save, before)
            self.history.record(Edit(name, self.subject, *save))
            self.snapshot = after

    def undo(self) -> None:
        with self.turn:
            if self.next_undo:
                self.history.undo(self.subject)
        self._tell()

    def redo(self) -> None:
        with self.turn:
            if self.next_redo:
                self.history.redo(self.subject)
        self._tell()

    def _do(self, edit: Edit) -> None:
        self.history.do(edit)

    def _correct(self, name: str, frame: Frame) -> None:
        """Commit a person's edit of leaves. What she took off them, no run may bring back."""
        old, new = ({leaf.pixels for leaf in each.leaves} for each in (self.frame, frame))
        rejected = reduce(or_, old - new, frame.rejected)
        for pixels in new - old:
            rejected -= pixels
        self.commit(name, replace(self.snapshot, frame=replace(frame, rejected=rejected)))

    def _save(self, snapshot: Snapshot) -> None:
        store = self.attach()
        with store.transaction():
            store.write_frame(self.frame_id, snapshot.frame, snapshot.run)
            if snapshot.stale:
                store.mark_stale(self.frame_id)
            elif not (snapshot.run or snapshot.frame.leaves or snapshot.frame.checked):
                store.mark_new(self.frame_id)  # Or it would be exported as an empty pot.
        self.snapshot = snapshot

    def _series(self) -> Series:
        store = self.attach()
        return store.series(store.entry(self.frame_id).series_id)

    def _frame_ids(self, frames: range | None) -> list[int]:
        return [self.frame_id]

    def _save_excerpts(self, steps: list[tuple[Excerpt, Excerpt]]) -> None:
        store = self.attach()
        with store.transaction():
            for old, new in steps:
                store.replace_excerpt(old, new)
        self._read_again({old.frame_id for old, _ in steps})

    def _read_again(self, frame_ids: set[int]) -> None:
        frame = self.attach().read_frame(self.frame_id, like=self.frame)
        self.snapshot = replace(self.snapshot, frame=frame)

    def _tell(self) -> None:
        for listener in list(self.listeners):
            listener()
