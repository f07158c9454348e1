"""Walks through the review queue, across images and frames."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from napari_leafseg.editing.marks import accept
from napari_leafseg.editing.review import Doubt, accept_doubt
from napari_leafseg.editing.stages import position_of
from napari_leafseg.errors import LeafsegError

if TYPE_CHECKING:
    from napari_leafseg.gui.workspace import Workspace

ZOOM_SHARE = 0.3
"""Of the canvas. Its neighbours must show too, as most mistakes involve them."""
EVERYWHERE, HERE = -1, 0


def key_of(doubt: Doubt) -> tuple[int, int, int]:
    return doubt.entry.series_id, doubt.leaf, doubt.frames.start


class Review:
    def __init__(self, workspace: Workspace) -> None:
        self.current: Doubt | None = None
        self.scope = EVERYWHERE
        """Or HERE for the current image or time-lapse, or the id of one of its plants."""
        self._workspace = workspace
        self._accepted: set[tuple[int, int, int]] = set()
        self._waiting = 0
        self._trail: list[tuple[Doubt, object]] = []
        """Each doubt that was accepted and left, with the state of the history where that led."""
        workspace.survey.changed.connect(self._on_survey)

    @property
    def doubts(self) -> list[Doubt]:
        doubts = self._workspace.survey.findings.doubts
        if self.scope != EVERYWHERE:
            doubts = [x for x in doubts if self._is_here(x) and self.scope in (HERE, x.plant)]
        return [x for x in doubts if key_of(x) not in self._accepted] if self._accepted else doubts

    @property
    def has_just_moved_on(self) -> bool:
        """Whether her last edit was an acceptance, which led here from another leaf."""
        return bool(self._trail) and self._trail[-1][1] == self._history()

    def take_back(self) -> None:
        """Go back to the doubt that was accepted last, and undo that."""
        doubt, _ = self._trail.pop()

        def undo() -> None:
            self._accepted.discard(key_of(doubt))
            self._workspace.undo()
            self._show(doubt)

        self.go_to(doubt, undo)

    def step(self, by: int = 1, then: Callable[[], object] = lambda: None) -> None:
        """Go to the next doubt, or for -1 to the one before. After the last comes the first."""
        doubts, current = self.doubts, self.current
        if not doubts:
            if self._workspace.survey.is_fresh:
                return self._workspace.say("No doubts are left.")
            self._waiting = by
            return
        keys = [key_of(doubt) for doubt in doubts]
        if current and key_of(current) in keys:
            index = keys.index(key_of(current)) + by
        else:  # It has been put right, so go on from where it was.
            index = sum(x.score < current.score for x in doubts) - (by < 0) if current else 0
        self.go_to(doubts[index % len(doubts)], then)

    def go_to(self, doubt: Doubt, then: Callable[[], object] = lambda: None) -> None:
        def show() -> None:
            self._show(doubt)
            then()

        workspace, album = self._workspace, self._workspace.album
        self.current = doubt
        if self._is_here(doubt):
            return show()
        project = workspace.survey.findings.project
        if project and position_of(album.images, doubt.entry) is None:
            album.list_at(project.store.path)  # She opened only one of its images.
        if (position := position_of(album.images, doubt.entry)) is None:
            raise LeafsegError(f"{doubt.entry.name} is not among the open images.")
        album.go_to(position, show)

    def accept(self) -> None:
        """Accept the doubt in view and go on, or else the selected leaf."""
        result, doubt = self._workspace.open_result(), self.current
        document, leaf = result.document, result.leaf(result.selected)
        in_view = doubt and self._is_here(doubt) and (document.position or 0) in doubt.frames
        if doubt and in_view and doubt.leaf == result.selected and not (leaf and leaf.accepted):
            accept_doubt(document, doubt)
            self._accepted.add(key_of(doubt))
            self._workspace.tell()
            if self.doubts:
                return self.step(then=lambda: self._trail.append((doubt, self._history())))
            self._workspace.say("No doubts are left.")
        elif leaf:
            accept(document, [leaf.id], accepted=not leaf.accepted)
            state = "no longer accepted" if leaf.accepted else "accepted. No run will change it"
            self._workspace.say(f"Leaf {leaf.id} is {state}.")
        else:
            raise LeafsegError("Select a leaf to accept, or go to the next doubt.")

    def _history(self) -> object:
        result = self._workspace.result
        return result and (result.document.subject, result.document.next_undo)

    def _is_here(self, doubt: Doubt) -> bool:
        film, result = self._workspace.film, self._workspace.result
        if result is None or result.document.project is not self._workspace.survey.findings.project:
            return False
        if film:
            return film.lapse.series_id == doubt.entry.series_id
        return result.document.frame_id == doubt.entry.id

    def _show(self, doubt: Doubt) -> None:
        workspace = self._workspace
        if film := workspace.film:
            film.lapse.attach()
            film.player.pause()
            film.go_to(doubt.entry.position)
        workspace.open_result().reveal(doubt.leaf, ZOOM_SHARE)
        subject = f"Leaf {doubt.leaf}" if doubt.leaf else "This image"
        if len(frames := doubt.frames) > 1:
            subject += f", frames {frames[0]} to {frames[-1]}"
        workspace.say(f"{subject}: {doubt.why}. Correct it, or accept it.")

    def _on_survey(self) -> None:
        if self._workspace.survey.is_fresh:
            self._accepted.clear()
            if by := self._waiting:
                self._waiting = 0
                self._workspace.attempt(lambda: self.step(by))
