"""A person's changes of leaf ranks. Each is one edit, and holds for the whole series."""

from functools import partial

from napari_leafseg.editing.document import Document
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.store.ranks import (
    plant_ranks,
    read_courses,
    save_ranks,
    saved_ranks,
    series_ranks,
)
from napari_leafseg.traits.rank_edits import with_rank
from napari_leafseg.traits.ranks import Rank


def ranks_of(document: Document) -> dict[int, Rank]:
    """Return the rank of each leaf of the document's series, by id."""
    return series_ranks(document.attach(), _series_id(document)) if document.project else {}


def set_rank(
    document: Document, leaf_id: int, number: int | None, with_younger: bool = False
) -> None:
    """Give a leaf a rank: 0 for a cotyledon, or None for none. `with_rank` moves the others."""
    store, series_id = document.attach(), _series_id(document)
    with document.turn:
        (plants, start), saved = read_courses(store, series_id), saved_ranks(store, series_id)
        courses = next((each for each in plants.values() if leaf_id in each), None)
        if courses is None:
            raise LeafsegError(
                f"Leaf {leaf_id} is in no frame that is measured, so it has no rank."
            )
        ranks = with_rank(
            plant_ranks(courses, start, saved), courses, leaf_id, number, with_younger
        )
        _save(document, "rank change", saved | ranks)


def reset_ranks(document: Document, plant_id: int) -> None:
    """Let a plant's ranks be found automatically again."""
    store, series_id = document.attach(), _series_id(document)
    with document.turn:
        own = read_courses(store, series_id)[0].get(plant_id, {})
        saved = saved_ranks(store, series_id)
        others = {leaf: rank for leaf, rank in saved.items() if leaf not in own}
        if others != saved:
            _save(document, "reset of ranks", others)


def _series_id(document: Document) -> int:
    return document.attach().entry(document.frame_id).series_id


def _save(document: Document, name: str, ranks: dict[int, Rank]) -> None:
    store, series_id = document.attach(), _series_id(document)
    save = partial(save_ranks, store, series_id)
    document.perform(name, partial(save, ranks), partial(save, saved_ranks(store, series_id)))
