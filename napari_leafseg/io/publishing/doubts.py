"""The report's doubtful cases: leaves that the model is unsure of, odd images, and exclusions."""

from collections.abc import Sequence

import pandas as pd

from napari_leafseg.io.publishing.page_parts import Tile
from napari_leafseg.io.publishing.pictures import Picture, jpeg_address
from napari_leafseg.io.publishing.results import PLANT, Results
from napari_leafseg.leaves import Status

_CLOSE_UPS = 24
_CHANGED = "The image changed after it was corrected."


def doubtful_leaves(results: Results) -> pd.DataFrame:
    """Return each doubtful leaf's worst row, the least sure first, and how often it is doubtful."""
    rows = results.leaves[results.leaves["status"] == Status.DOUBTFUL]
    leaf = [*PLANT, "leaf"]
    rows = rows.assign(doubtful_images=rows.groupby(leaf)["frame"].transform("size"))
    return rows.sort_values("confidence", kind="stable").drop_duplicates(leaf)


def close_ups(leaves: pd.DataFrame, pictures: Sequence[Picture]) -> list[Tile]:
    found = {(picture.entry.name, picture.entry.position): picture for picture in pictures}
    tiles = []
    for leaf in leaves.dropna(subset="centroid_row").head(_CLOSE_UPS).itertuples():
        picture = found[leaf.image, int(leaf.frame)]
        reach = 1.3 * max(leaf.area_px**0.5, leaf.length_px)
        part = picture.close_up(leaf.centroid_row, leaf.centroid_column, reach)
        place = f"pot {leaf.pot}" if leaf.pot else f"plant {leaf.plant:.0f}"
        where = (
            f"{leaf.series}, frame {leaf.frame:.0f}" if picture.entry.in_sequence else leaf.image
        )
        lines = where, f"Confidence {leaf.confidence:.2f}"
        tiles.append(
            Tile(jpeg_address(part), leaf.image, f"Leaf id {leaf.leaf:.0f}, {place}", lines)
        )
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
    columns = ["series", "pot", "plant", "leaf", "excluded"]
    rows = pd.concat(x.reindex(columns=[*columns, "frame"]) for x in (plants, leaves[~of_plants]))
    frames = rows.groupby(columns, dropna=False, sort=False)["frame"]
    spans = frames.agg(first_frame="min", last_frame="max").reset_index()
    return spans.rename(columns={"excluded": "reason"})
