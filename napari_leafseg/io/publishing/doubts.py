"""The report's doubtful cases: leaves that the model is unsure of, odd images, and exclusions."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import pandas as pd

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.publishing.page_parts import Tile
from napari_leafseg.io.publishing.pictures import Picture, close_up, jpeg_address, time_lapses
from napari_leafseg.io.publishing.results import PLANT, Results
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.intake import saved_warnings
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.zooms import zoom_warnings
from napari_leafseg.leaves import Status
from napari_leafseg.progress import Progress
from napari_leafseg.words import counted, some_of

_CLOSE_UPS = 24
_CHANGED = "The image changed after it was corrected."


def project_warnings(project: Project, pictures: Sequence[Picture]) -> list[str]:
    """Return what the runs warned of that still holds, which a later export would not say."""
    warnings = []
    if new := project.entries_where("state = ? AND position >= 0", State.NEW):
        names = list(dict.fromkeys(entry.name for entry in new))
        images = counted(len(new), "image has", "images have")
        warnings.append(f"{images} no results yet: {some_of(names)}.")
    for name, frames in time_lapses(pictures).items():
        entries, key = [frame.entry for frame in frames], frames[0].entry.series_id
        said = saved_warnings(project, key) + zoom_warnings(project, key, entries)
        warnings += [f"{name}: {warning}" for warning in said]
    return warnings


def doubtful_leaves(results: Results) -> pd.DataFrame:
    """Return each doubtful leaf's worst row, the least sure first, and how often it is doubtful."""
    rows = results.leaves[results.leaves["status"] == Status.DOUBTFUL]
    leaf = [*PLANT, "leaf"]
    rows = rows.assign(doubtful_images=rows.groupby(leaf)["frame"].transform("size"))
    return rows.sort_values("confidence", kind="stable").drop_duplicates(leaf)


def close_ups(
    project: Project, leaves: pd.DataFrame, pictures: Sequence[Picture], progress: Progress
) -> list[Tile]:
    entries = {(entry.name, entry.position): entry for entry, _ in pictures}
    read_image, tiles = lru_cache(1)(project.read_image), []
    for done, row in enumerate(leaves.head(_CLOSE_UPS).itertuples()):
        progress(done / min(len(leaves), _CLOSE_UPS))
        entry, picture = entries[row.image, int(row.frame)], None
        with suppress(LeafsegError):  # The export reports an image that cannot be read.
            for leaf in project.read_frame(entry.id).leaves:
                if leaf.id == row.leaf:
                    picture = close_up(read_image(entry.id), leaf)
        place = f"pot {row.pot}" if row.pot else f"plant {row.plant:.0f}"
        where = f"{row.series}, frame {row.frame:.0f}" if entry.in_sequence else row.image
        title, lines = (
            f"Leaf id {row.leaf:.0f}, {place}",
            (where, f"Confidence {row.confidence:.2f}"),
        )
        tiles.append(Tile(jpeg_address(picture), row.image, title, lines))
    return tiles


def doubtful_images(results: Results) -> pd.DataFrame:
    frames = results.frames
    changed = frames["image_changed"].map({1: _CHANGED}).fillna("")
    why = [" ".join(filter(None, pair)) for pair in zip(frames["note"], changed, strict=True)]
    table = frames[["image", "frame"]].assign(why=why)
    return table[table["why"] != ""]


def exclusions(results: Results) -> pd.DataFrame:
    """Return what a person excluded. The leaves of an excluded plant are not listed again."""
    plants, leaves = (table[table["excluded"] != ""] for table in (results.plants, results.leaves))
    key = [*PLANT, "frame"]
    of_plants = pd.MultiIndex.from_frame(leaves[key]).isin(pd.MultiIndex.from_frame(plants[key]))
    case = [*PLANT, "leaf", "excluded"]
    rows = pd.concat(
        x.reindex(columns=[*case, "pot", "frame"]) for x in (plants, leaves[~of_plants])
    )
    cases = rows.groupby(case, dropna=False, sort=False).agg(
        pot=("pot", "max"),  # A frame that is not registered has none.
        images=("frame", "size"),
        first_frame=("frame", "min"),
        last_frame=("frame", "max"),
    )
    return cases.reset_index().rename(columns={"excluded": "reason"})
