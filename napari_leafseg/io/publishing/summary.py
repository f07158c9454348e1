"""The numbers of a figure: means and standard errors, in which each plant counts once."""

import re
from dataclasses import dataclass, replace

import pandas as pd

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.publishing.choices import Chart, TableName
from napari_leafseg.io.publishing.results import EMERGENCE, FRAME, MOST_GROUPS, PLANT, Results
from napari_leafseg.io.publishing.words import heading, in_order, listed
from napari_leafseg.leaves import Status
from napari_leafseg.words import counted

COUNT = "n_plants"
RANK = "leaf_rank"
MOST_PANELS = 48

_NEEDS_THE_WHOLE_LEAF = re.compile(r".*_(px|mm|mm2)|compactness|stockiness|hidden_.*|rgr_.*")
_AREA = re.compile(r".*area_(px|mm2)")


class NoValues(LeafsegError):
    """Every value that a figure could show is missing or left out."""


@dataclass(frozen=True, eq=False)
class Summary:
    chart: Chart
    by: tuple[str, ...]
    label: str
    """The trait and its unit."""
    time: str
    """The name of the column of times, such as `time_days`, or "" for a trait that has none."""
    time_label: str
    plants: pd.DataFrame
    """A row for each plant, time and rank."""
    means: pd.DataFrame
    """A row for each group, time and rank."""
    remarks: tuple[str, ...]
    """Sentences on what was left out, and on what is unsure."""

    @property
    def mean(self) -> str:
        return f"{self.chart.trait}_mean"

    @property
    def se(self) -> str:
        return f"{self.chart.trait}_se"

    @property
    def is_over_time(self) -> bool:
        return bool(self.time) and self.means[self.time].nunique() > 1

    @property
    def are_few(self) -> pd.Series:
        """Whether a mean has under half of its group's plants, as when a leaf is emerging."""
        counts = self.means[COUNT]
        groups = [self.means[column] for column in self.by]
        most = counts.groupby(groups, observed=True).transform("max") if groups else counts.max()
        return counts < most / 2

    @property
    def title(self) -> str:
        groups = f", by {listed(heading(x).lower() for x in self.by)}" if self.by else ""
        return self.label + groups

    @property
    def key(self) -> str:
        """How to read the figure, in a line."""
        few, most = self.means[COUNT].min(), self.means[COUNT].max()
        plants = f"{few}–{most} plants" if few < most else counted(most, "plant", "plants")
        if most == 1:
            return "Each point is one plant."
        if not self.is_over_time:
            return f"Mean ± SE, n = {plants}. Dots are plants."
        hollow = " Open symbols: under half of the group." if self.are_few.any() else ""
        return f"Mean ± SE, n = {plants}.{hollow}"

    @property
    def legend(self) -> str:
        return " ".join((self.key, *self.remarks))

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.legend}"


def summarise(results: Results, chart: Chart) -> Summary:
    """Average within each plant first, and then over the plants of each group and time."""
    by = grouping(results, chart.by)
    label = _label(results, chart)
    clock = results.clock(chart.since)
    time, ranks = f"time_{clock.unit}s", [RANK] if chart.ranks else []
    rows = results.table(chart.table).dropna(subset="plant")
    if chart.ranks:
        rows = rows.assign(**{RANK: rows[RANK].mask(rows["cotyledon"] == 1, 0)})
        rows = rows[rows[RANK].isin(chart.ranks)].astype({RANK: int})
    rows = rows.assign(
        **{time: clock.readings.reindex(pd.MultiIndex.from_frame(rows[FRAME])).array}
    )
    rows, left_out = _usable(results, rows, chart, by, time)
    if rows.empty:
        why = left_out or f"The ranks of true leaves go up to {max(results.ranks, default=0)}."
        raise NoValues(f"There are no values for a figure of {label}. {why}")

    time = "" if chart.trait == EMERGENCE else time
    keys = [*by, *ranks, *filter(None, [time])]
    # Groups with no values stay as categories, so that each has one colour in every figure.
    rows = rows.astype({x: pd.CategoricalDtype(in_order(results.groups(x))) for x in by})
    plant = [x for x in ("series", "pot", "plant") if x not in by]
    each = rows.groupby([*keys, *plant], observed=True)[chart.trait].mean().reset_index()
    statistics = {f"{chart.trait}_mean": "mean", f"{chart.trait}_se": "sem", COUNT: "size"}
    means = each.groupby(keys, observed=True)[chart.trait].agg(**statistics).reset_index()
    _check_room(means, by, len(chart.ranks))
    remarks = tuple(filter(None, (*_remarks(rows, chart, len(results.each_plant)), left_out)))
    plants = each.astype({"plant": int})
    return Summary(replace(chart, by=by), by, label, time, clock.label, plants, means, remarks)


def grouping(results: Results, by: tuple[str, ...] | None) -> tuple[str, ...]:
    """Return the columns that a person means by these names, or the usual ones."""
    if by is None:
        return results.default_by
    known = {heading(column): column for column in results.groupings}
    for name in by:
        if heading(name) not in known:
            raise LeafsegError(
                f"Plants cannot be grouped by '{name}'. "
                f"The columns to group by are {listed(known.values() or ['none'])}."
            )
    return tuple(dict.fromkeys(known[heading(name)] for name in by))


def _label(results: Results, chart: Chart) -> str:
    traits = results.traits(chart.table)
    if chart.trait not in traits:
        raise LeafsegError(_why_not(results, chart))
    if chart.trait == EMERGENCE and not chart.ranks:
        raise LeafsegError("A figure of when leaves emerged needs the rank of a leaf.")
    title = traits[chart.trait]
    if chart.table == "plants" and not title.startswith("Visible area"):
        return "Number of leaves" if chart.trait == "leaf_count" else title
    if chart.table == "plants":
        return title.replace("Visible area", "Rosette area")
    name, bracket, unit = title.partition(" (")
    which = "leaves" if len(chart.ranks) != 1 else rank_name(chart.ranks[0])
    if name.startswith("Leaf "):  # such as "Leaf − wet"
        return f"{which.capitalize()}{title.removeprefix('Leaf')}"
    return f"{name} of {which}{bracket}{unit}"


def _why_not(results: Results, chart: Chart) -> str:
    if chart.trait == "angle_deg":
        return (
            "angle_deg is a direction in the image, so a mean over plants says nothing. "
            "Draw angle_change_deg or divergence_deg."
        )
    other: TableName = "leaves" if chart.table == "plants" else "plants"
    traits = results.traits(chart.table)
    if _in_pixels(chart.trait) in traits:
        advice = "Give a scale first."
    elif _in_pixels(chart.trait) in results.traits(other):
        advice = f"That is a trait of {other}."
    else:
        advice = f"It has {listed(traits or ['none'])}."
    return f"The table of {chart.table} has no values of {chart.trait}. {advice}"


def _in_pixels(trait: str) -> str:
    return re.sub(r"_mm2?$", "_px", trait)


def rank_name(rank: int) -> str:
    return f"leaf {rank}" if rank else "cotyledons"


def _usable(
    results: Results, rows: pd.DataFrame, chart: Chart, by: tuple[str, ...], time: str
) -> tuple[pd.DataFrame, str]:
    """Return the rows that count, and a sentence on those that do not."""
    with_pots = results.plants.loc[results.plants["pot"] != "", "series"].unique()
    none = pd.Series(False, rows.index)
    is_lost = rows["status"] == Status.LOST if chart.table == "leaves" else none
    is_bare = rows["leaf_count"] == 0 if chart.table == "plants" else none
    is_measured = rows[_in_pixels(chart.trait)].notna()
    is_size = bool(_NEEDS_THE_WHOLE_LEAF.fullmatch(chart.trait))
    reasons = {
        "excluded by a person": rows["excluded"] != "",
        "outside the pot grid or in an image that could not be registered": (
            rows["series"].isin(with_pots) & (rows["pot"] == "")
        ),
        **{f"with no {heading(column).lower()}": rows[column] == "" for column in by},
        "with no leaves": is_bare,
        "where the leaf was lost from view": is_lost & ~is_measured,
        "with no time": rows[time].isna(),
        "with no scale": rows[chart.trait].isna(),
        "cut by the image's edge": (rows["cut_by_edge"] == 1) & is_size,
    }
    kept, parts = is_measured | is_lost | (rows["excluded"] != ""), []
    for reason, applies in reasons.items():
        if len(dropped := rows.loc[kept & applies, PLANT]):
            plants = counted(len(dropped.drop_duplicates()), "plant", "plants")
            parts.append(f"{counted(len(dropped), 'value', 'values')} of {plants} {reason}")
        kept &= ~applies
    return rows[kept], f"Left out: {'; '.join(parts)}." if parts else ""


def _remarks(rows: pd.DataFrame, chart: Chart, plants: int) -> list[str]:
    remarks = ["Areas are projected areas."] if _AREA.fullmatch(chart.trait) else []
    if chart.trait.endswith("_px"):
        remarks.append("Pixels compare only between images that were taken from one distance.")
    potted = rows[rows["pot"] != ""].drop_duplicates(PLANT)
    if shared := int((potted.value_counts(["series", "pot"]) > 1).sum()):
        pots = counted(shared, "pot has", "pots have")
        remarks.append(f"{pots} more than one plant, and each of those counts.")
    if (rows.groupby("series")["frame"].nunique() == 1).all() and rows["series"].nunique() > 1:
        remarks.append("A plant counts once for each image that shows it.")
    if chart.table == "plants":
        return remarks
    if chart.trait == EMERGENCE:
        seen = len(rows.drop_duplicates(PLANT))
        remarks.append(f"Only a leaf that was seen to emerge counts: {seen} of {plants} plants.")
    if chart.ranks:
        ranked = rows.drop_duplicates([*PLANT, "leaf"])
        remarks.append("True leaves count from 1 in order of emergence.")
        if estimated := int((ranked["rank_estimated"] == 1).sum()):
            remarks.append(f"The rank of {estimated:,} of {len(ranked):,} leaves is estimated.")
    else:
        remarks.append("A plant's value is the mean of its leaves.")
    if doubtful := int((rows["status"] == Status.DOUBTFUL).sum()):
        remarks.append(f"Doubtful leaves give {doubtful:,} of {len(rows):,} values.")
    return remarks


def _check_room(means: pd.DataFrame, by: tuple[str, ...], ranks: int) -> None:
    for columns in filter(None, (list(by[:1]), list(by[1:]))):
        if (count := len(means[columns].drop_duplicates())) > MOST_GROUPS:
            raise LeafsegError(
                f"There are {count} groups by {listed(columns)}, and a figure has room for "
                f"{MOST_GROUPS}. Group by another column."
            )
    if (panels := count_panels(means, by) * ranks) > MOST_PANELS:
        raise LeafsegError(
            f"That figure would have {panels} panels, and there is room for {MOST_PANELS}. "
            "Choose fewer leaf ranks, or fewer columns to group by."
        )


def count_panels(rows: pd.DataFrame, by: tuple[str, ...]) -> int:
    """Return how many a figure of these rows has for each leaf rank."""
    return len(rows[list(by[1:])].drop_duplicates()) if by[1:] else 1
