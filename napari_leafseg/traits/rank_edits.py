"""What a person's word on one leaf's rank means for the other leaves of its plant."""

from collections.abc import Mapping
from dataclasses import replace

from napari_leafseg.errors import LeafsegError
from napari_leafseg.traits.courses import Course
from napari_leafseg.traits.ranks import Rank

MAX_RANK = 999


def with_rank(
    ranks: Mapping[int, Rank],
    courses: Mapping[int, Course],
    leaf: int,
    number: int | None,
    with_younger: bool = False,
) -> dict[int, Rank]:
    """Return one plant's `ranks` after `leaf` got this number.

    Leaves make room for it, and close the gap that it leaves. `with_younger` moves all later
    ranks by as much instead, as when a hidden leaf was not counted.
    """
    if number is not None and not 0 <= number <= MAX_RANK:
        raise LeafsegError(f"A rank must be from 1 to {MAX_RANK}, or 0 for a cotyledon.")
    old = ranks[leaf].number
    others = {key: rank.number for key, rank in ranks.items() if key != leaf and rank.number}
    holders = [key for key, held in others.items() if held == number]
    # Ids that never share a frame may be one leaf, which was lost and found again.
    is_taken = any(courses[key].overlaps(courses[leaf]) for key in holders)
    moved: dict[int, int] = {}
    if number == old:
        pass
    elif with_younger and old and number:
        if clash := [held for held in others.values() if number <= held < old]:
            raise LeafsegError(
                f"An older leaf of this plant has rank {max(clash)}. Change that first."
            )
        moved = {key: held + number - old for key, held in others.items() if held >= old}
    else:
        if old and old not in others.values() and (holders or not number):
            moved = {key: held - 1 for key, held in others.items() if held > old}
        if number and is_taken:
            closed, free = others | moved, number
            while free in closed.values():
                free += 1
            moved |= {key: held + 1 for key, held in closed.items() if number <= held < free}
        elif holders:
            number = (others | moved)[holders[0]]
    renumbered = {key: replace(ranks[key], number=held) for key, held in moved.items()}
    own = replace(ranks[leaf], number=number, estimated=False, corrected=True)
    return {**ranks, **renumbered, leaf: own}


def with_saved(automatic: Mapping[int, Rank], saved: Mapping[int, Rank]) -> dict[int, Rank]:
    """Return one plant's ranks: as a person left them, and going on from there for new leaves."""
    ranks = {
        leaf: replace(saved[leaf], emerged=rank.emerged)
        for leaf, rank in automatic.items()
        if leaf in saved
    }
    if not ranks:
        return dict(automatic)
    for leaf in sorted(
        automatic.keys() - ranks.keys(), key=lambda x: (automatic[x].number or 0, x)
    ):
        rank = automatic[leaf]
        if rank.number:
            known = [(automatic[key].number or 0, each.number or 0) for key, each in ranks.items()]
            same = [now for was, now in known if was == rank.number]
            after = max((now for was, now in known if was < rank.number), default=0) + 1
            is_free = all(now != after for _, now in known)
            rank = replace(rank, number=same[0] or None if same else after if is_free else None)
        ranks[leaf] = rank
    return ranks
