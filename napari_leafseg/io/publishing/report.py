"""One page that holds its own pictures, runs no script and asks nothing of the network."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from napari_leafseg.io.publishing import doubts
from napari_leafseg.io.publishing.page_parts import Tile, listing
from napari_leafseg.io.publishing.pictures import (
    Picture,
    data_address,
    jpeg_address,
    time_lapses,
)
from napari_leafseg.io.publishing.provenance import provenance
from napari_leafseg.io.publishing.results import PLANT, Results
from napari_leafseg.io.publishing.summary import Summary
from napari_leafseg.io.publishing.words import in_order, printable
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import DOUBTFUL_BELOW
from napari_leafseg.progress import Progress, silent, stage

MOST_THUMBNAILS = 300
"""These keep the page small enough to mail."""
_MOST_OF_A_SERIES = 28
_FEW = 6
_NO_GROUP = "(none)"
_LEAF_COLUMNS = ["image", "frame", "pot", "plant", "leaf", "confidence", "doubtful_images"]


def report_page(
    project: Project,
    results: Results,
    figures: Sequence[tuple[Summary, bytes]],
    pictures: Sequence[Picture],
    record: Mapping[str, Any],
    warnings: Sequence[str],
    progress: Progress = silent,
) -> str:
    """`figures` come with their SVG files, and `record` is what `run.json` says."""
    unsure, galleries = (
        doubts.doubtful_leaves(results),
        _galleries(pictures, stage(progress, 0, 0.5)),
    )
    thumbnails = sum(len(tiles) for _, tiles in galleries)
    days = sorted({picture.entry.time[:10] for picture in pictures if picture.entry.time})
    pages = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters["without_home"] = _without_home
    template = pages.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    page = template.render(
        title=_title(pictures),
        written=date.today().isoformat(),
        period=" to ".join(dict.fromkeys(days[:1] + days[-1:])),
        totals=_totals(results, len(unsure)),
        warnings=list(dict.fromkeys([*warnings, *doubts.project_warnings(project, pictures)])),
        groups=listing(_group_sizes(results)),
        charts=[
            (summary, data_address(svg, "image/svg+xml"), listing(summary.means, as_headings=False))
            for summary, svg in figures
        ],
        doubtful_below=DOUBTFUL_BELOW,
        doubtful_images=listing(doubts.doubtful_images(results)),
        doubtful_leaves=listing(unsure[_LEAF_COLUMNS]),
        close_ups=doubts.close_ups(project, unsure, pictures, stage(progress, 0.5, 1)),
        exclusions=listing(doubts.exclusions(results)),
        galleries=galleries,
        thumbnails=thumbnails,
        images=len(pictures),
        are_large=thumbnails <= _FEW,
        settings=provenance(record),
    )
    return printable(page)


def _without_home(text: str) -> str:
    """The page is sent to others, and a path in a message or a setting would name the user."""
    for home in f"{Path.home()}{os.sep}", f"{Path.home().as_posix()}/":
        text = text.replace(home, "~/")
    return text


def _title(pictures: Sequence[Picture]) -> str:
    """Return the name of the folder that the images came from, unless it is her own name."""
    for entry, _ in pictures:
        if entry.path and (folders := entry.path.parents[entry.name.count("/") :]):
            return "Leaves" if folders[0] == Path.home() else folders[0].name or "Leaves"
    return "Leaves"


def _totals(results: Results, doubtful: int) -> list[tuple[int, str, str]]:
    leaves, leaf = results.leaves, [*PLANT, "leaf"]
    corrected = leaves[leaves["corrected"] == 1]
    totals = [
        (len(results.frames), "image", "images"),
        (len(results.each_plant), "plant", "plants"),
        (len(leaves.drop_duplicates(leaf)), "leaf", "leaves"),
        (doubtful, "doubtful leaf", "doubtful leaves"),
        (len(corrected.drop_duplicates(leaf)), "corrected leaf", "corrected leaves"),
    ]
    series = results.levels("series")
    return [(series, "series", "series"), *totals] if series < len(results.frames) else totals


def _group_sizes(results: Results) -> pd.DataFrame:
    """A plant is in the group that its rows name in the frames that are registered."""
    if not (by := list(results.default_by)):
        return pd.DataFrame()
    rows = results.plants.dropna(subset="plant").sort_values(by).drop_duplicates(PLANT, keep="last")
    rows = rows[by].replace("", _NO_GROUP)
    rows = rows.astype({x: pd.CategoricalDtype(_with_none_last(results.groups(x))) for x in by})
    return rows.groupby(by, observed=True).size().reset_index(name="plants")


def _with_none_last(groups: set[str]) -> list[str]:
    """Return the groups in order, with the plants that are in none at the end."""
    return [*in_order(groups - {_NO_GROUP}), _NO_GROUP]


def _galleries(pictures: Sequence[Picture], progress: Progress) -> list[tuple[str, list[Tile]]]:
    """Return the thumbnails of each time-lapse under its name, and then the stills under none."""
    series = time_lapses(pictures)
    stills = [picture for picture in pictures if picture.entry.series not in series]
    room = MOST_THUMBNAILS - min(len(stills), MOST_THUMBNAILS // 2)
    each = min(max(room // max(len(series), 1), 2), _MOST_OF_A_SERIES)
    chosen = [(name, _evenly(series[name], each)) for name in _evenly(list(series), room // each)]
    if stills:
        left = MOST_THUMBNAILS - sum(len(frames) for _, frames in chosen)
        chosen.append(("Single images" if series else "", _evenly(stills, left)))
    total, galleries, done = sum(len(frames) for _, frames in chosen), [], 0
    for name, frames in chosen:
        tiles = []
        for picture in frames:
            progress(done / total)
            entry, done = picture.entry, done + 1
            address = jpeg_address(picture.open(640 if total <= _FEW else 320))
            title, *lines = picture.when.split(", ") if entry.series in series else [entry.name]
            tiles.append(Tile(address, entry.name, title, tuple(lines)))
        galleries.append((name, tiles))
    return galleries


def _evenly[T](items: Sequence[T], most: int) -> list[T]:
    """Return at most so many, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), most))
    return [items[round(place)] for place in places]
