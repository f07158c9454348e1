"""What a person says of leaves without redrawing them: accepted, checked, excluded, and their ids.

Each function is one edit of a document. `onwards` also takes in the later frames of a time-lapse.
"""

from collections.abc import Collection
from dataclasses import replace

from napari_leafseg.editing.document import MAX_SKIPPED_IDS, Document
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.store.entries import Excerpt
from napari_leafseg.leaves import Exclusion, Target

_LAST_FRAME = 1 << 31


def accept(
    document: Document,
    leaf_ids: Collection[int],
    frames: range | None = None,
    *,
    accepted: bool = True,
) -> None:
    """Say that these leaves are right, here or in `frames`, so that no run changes them."""

    def change(old: Excerpt) -> Excerpt:
        return replace(old, leaves=tuple(row._replace(accepted=accepted) for row in old.leaves))

    document.rewrite("acceptance", leaf_ids, change, frames)


def set_checked(document: Document, checked: bool = True) -> None:
    """Say that the whole image is right, also after its content changed, or take that back."""
    document.attach()
    with document.turn:
        before, frame = document.snapshot, document.frame
        if checked and not (frame.leaves or before.run):
            raise LeafsegError(f"{document.picture.name} has no result to check yet.")
        if checked and not frame.checked:
            frame = replace(frame, checked=True, image_changed=False)
            document.commit("check", replace(before, frame=frame, stale=False))
        elif frame.checked and not checked:
            document.commit("unchecking", replace(before, frame=replace(frame, checked=False)))


def renumber(
    document: Document, leaf_id: int, new_id: int | None = None, *, onwards: bool = False
) -> int:
    """Give a leaf `new_id`, or an unused id, and return it. A leaf that has it gets the old one."""
    document.attach()
    with document.turn:
        _require(document, Target.LEAF, leaf_id)
        unused, old = document.next_ids().leaf, int(leaf_id)
        new = unused if new_id is None else int(new_id)
        if not 0 < new <= unused + MAX_SKIPPED_IDS:
            raise LeafsegError(f"Give an id from 1 to {unused + MAX_SKIPPED_IDS}.")
        if new == old:
            raise LeafsegError(f"That is leaf {old} already.")
        other = {old: new, new: old}

        def change(part: Excerpt) -> Excerpt:
            leaves = tuple(row._replace(id=other[row.id], renumbered=True) for row in part.leaves)
            exclusions = tuple(
                x._replace(id=other.get(x.id, x.id))
                if x.target is Target.LEAF and (onwards or not x.onwards)
                else x
                for x in part.exclusions
            )
            return replace(part, leaves=leaves, exclusions=exclusions)

        frames = range(document.position or 0, _LAST_FRAME) if onwards else None
        document.rewrite("change of id", other.keys(), change, frames)
        return new


def exclude(
    document: Document, target: Target, ids: Collection[int], reason: str, *, onwards: bool = False
) -> None:
    """Leave leaves, plants or the frame out of the measures. A frame needs no `ids`."""
    if not (reason := " ".join(reason.split())):
        raise LeafsegError("Give a reason. It goes into the tables.")
    _say(document, "exclusion", Target(target), ids, reason, onwards)


def include(
    document: Document, target: Target, ids: Collection[int], *, onwards: bool = False
) -> None:
    """Measure again what was excluded, whether in this frame or from an earlier one on."""
    _say(document, "inclusion", Target(target), ids, "", onwards)


def _say(
    document: Document, name: str, target: Target, ids: Collection[int], reason: str, onwards: bool
) -> None:
    onwards = onwards and document.position is not None
    document.attach()
    with document.turn:
        exclusions = document.frame.exclusions
        if not (ids := [0] if target is Target.FRAME else [int(id_) for id_ in ids]):
            raise LeafsegError(f"Select a {target} first.")
        for id_ in ids:
            if reason:
                _require(document, target, id_)
            elif not document.excluded.reasons.get((target, id_)):
                subject = "This frame" if target is Target.FRAME else f"{target.title()} {id_}"
                raise LeafsegError(f"{subject} is not itself excluded.")
            # A word on this frame alone leaves what holds for the later ones.
            exclusions = tuple(
                x for x in exclusions if x[:2] != (target, id_) or (x.onwards and not onwards)
            )
            if reason or document.position is not None:
                exclusions += (Exclusion(target, id_, reason, onwards),)
        frame = replace(document.frame, exclusions=exclusions)
        document.commit(name, replace(document.snapshot, frame=frame))


def _require(document: Document, target: Target, id_: int) -> None:
    frame = document.frame
    present = {x.id for x in (frame.leaves if target is Target.LEAF else frame.plants)}
    if target is not Target.FRAME and id_ not in present:
        raise LeafsegError(f"{document.picture.name} has no {target} {id_}.")
