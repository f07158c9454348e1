"""Which figures are drawn unless others are asked for, and the files of each."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.output.tables import cell
from napari_leafseg.io.publishing.choices import Chart
from napari_leafseg.io.publishing.results import PLANT, Results
from napari_leafseg.io.publishing.summary import (
    MOST_PANELS,
    RANK,
    NoValues,
    Summary,
    count_panels,
    summarise,
)

_USUAL_RANKS = 6


def usual_charts(
    results: Results, by: tuple[str, ...] | None, since: str, on_failure: Callable[[str], None]
) -> Iterator[Summary]:
    """Yield the rosette's area and leaf count, each leaf's area, and any temperature."""
    plants, leaves = results.traits("plants"), results.traits("leaves")
    if not plants or results.each_plant.empty:
        return
    charts = [Chart(next(iter(plants))), Chart("leaf_count")]
    if leaves and (ranks := _common_ranks(results)):
        panels = count_panels(results.plants, results.default_by if by is None else by)
        charts.append(Chart(next(iter(leaves)), "leaves", ranks[: MOST_PANELS // panels or 1]))
    for trait in "temp_mean_c", "cwsi":
        if trait in plants or trait in leaves:
            charts.append(Chart(trait, "plants" if trait in plants else "leaves"))
    for chart in charts:
        try:
            yield summarise(results, replace(chart, by=by, since=since))
        except NoValues:  # Nobody asked for this one, as when a close-up cuts every leaf.
            continue
        except LeafsegError as error:
            on_failure(str(error))


def _common_ranks(results: Results) -> tuple[int, ...]:
    """Return the first few ranks that at least half of the plants reach."""
    plants = results.leaves.drop_duplicates([*PLANT, RANK])[RANK].value_counts()
    common = [rank for rank in results.ranks if plants[rank] >= plants.max() / 2]
    return tuple(common[:_USUAL_RANKS])


def name_of(summary: Summary) -> str:
    """Return a name such as `leaf6_area_mm2_by_genotype_treatment`."""
    chart = summary.chart
    what = "plant" if chart.table == "plants" else "leaf" + "-".join(map(str, chart.ranks))
    by = ["by", *summary.by] if summary.by else []
    since = [] if chart.since == "experiment" else ["since", chart.since]
    return "_".join([what, chart.trait, *by, *since])


def chart_files(summary: Summary) -> dict[str, bytes]:
    """Return the files that lie beside a figure, by the ending of their names."""
    texts = {
        ".csv": _as_csv(summary.means),
        "_plants.csv": _as_csv(summary.plants),
        ".txt": f"{summary.caption}\n",
    }
    return {ending: text.encode() for ending, text in texts.items()}


def _as_csv(table: pd.DataFrame) -> str:
    """Write it like the tables: four decimals, no formulas, and nothing for what is unknown."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(cell("", column) for column in table)
    for row in table.itertuples(index=False):
        writer.writerow(
            None if pd.isna(value) else cell(column, value)
            for column, value in zip(table.columns, row, strict=True)
        )
    return text.getvalue()
