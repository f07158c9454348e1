"""Drawing a summary at a journal's column width, with text that stays editable."""

import io
import math
import textwrap
import warnings
from itertools import cycle
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from napari_leafseg.io.publishing.summary import COUNT, RANK, Summary, rank_name
from napari_leafseg.io.publishing.words import heading, printable

_MM = 1 / 25.4
_ONE_COLUMN, _TWO_COLUMNS = 89, 183
# Okabe & Ito's, for colour-blind readers. With the markers, they also work in grey.
_COLOURS = ("#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "os^Dv<>p"
_MOST_MARKERS = 40
_MOST_ACROSS = 6
_LONGEST_LABEL = 32
_OTHER_SCRIPTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
)
_STYLE: dict[str, Any] = {
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 7,
    "axes.titlesize": 8,
    "axes.labelsize": 8,
    "figure.labelsize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 0.9,
    "lines.markeredgewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "leafseg",
    "pdf.fonttype": 42,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE_IS_GLOBAL = Lock()


def figure_bytes(summary: Summary, format: str, dpi: int = 200) -> bytes:
    """Return the figure as an "svg", "pdf" or "png" file. Any thread may call it."""
    return figure_files(summary, [format], dpi)[format]


def figure_files(summary: Summary, formats: list[str], dpi: int = 200) -> dict[str, bytes]:
    """Draw once, and return a file for each format. The same numbers give the same bytes."""
    installed = font_manager.get_font_names()
    fonts = {"font.family": ["sans-serif", *(x for x in _OTHER_SCRIPTS if x in installed)]}
    files = {}
    with _STYLE_IS_GLOBAL, style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # An SVG's viewer has its own fonts.
        figure = _draw(summary)
        for name in formats:
            file = io.BytesIO()
            figure.savefig(file, format=name, dpi=dpi, metadata=_UNDATED.get(name))
            figure.set_layout_engine("none")
            files[name] = file.getvalue()
    return files


def _draw(summary: Summary) -> Figure:
    panels, across = _panels(summary)
    down = math.ceil(len(panels) / across)
    looks = _looks(summary)
    groups = list(looks)
    has_legend = summary.is_over_time and bool(summary.by)
    width = _ONE_COLUMN if across == 1 and len(groups) <= 8 else _TWO_COLUMNS
    in_a_row = max(1, int(width / (11 + 1.5 * max(map(len, map(_short, groups))))))
    height = 14 + down * min(52, 14 + 0.8 * width / across)
    height += 4.5 * math.ceil(len(groups) / in_a_row) if has_legend else 0
    figure = Figure((width * _MM, height * _MM), layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (title, where) in zip(grid, panels, strict=False):
        axes.set_title(textwrap.fill(title, int(width / across / 1.7), max_lines=3))
        means, plants = (_rows(table, where) for table in (summary.means, summary.plants))
        for place, (group, look) in enumerate(looks.items()):
            one = {summary.by[0]: group} if summary.by else {}
            if summary.is_over_time:
                size = 3 if across < 4 else 2.2
                _curve(axes, summary, _rows(means, one), look | {"markersize": size})
            else:
                _dots(axes, summary, _rows(means, one), _rows(plants, one), place, look["color"])
    for index in range(len(panels), len(grid)):
        grid[index].remove()
        grid[index - across].tick_params(labelbottom=True)
    _scale(grid[: len(panels)], summary, groups, width / across)
    _label(figure, grid, summary, down)
    if has_legend:
        handles = [Line2D([], [], markersize=3.5, **look) for look in looks.values()]
        columns = math.ceil(len(groups) / math.ceil(len(groups) / in_a_row))
        legend = figure.legend(
            handles, ["x"] * len(groups), ncols=columns, loc="outside upper center"
        )
        for text, group in zip(legend.get_texts(), groups, strict=True):
            text.set_text(_short(group))  # A legend would drop a label that starts with "_".
    return figure


def _looks(summary: Summary) -> dict[str, dict[str, Any]]:
    """Return the look of each group that has values. One that has none keeps its look unused."""
    lines = [(colour, dashes) for dashes in ("-", "--", ":", "-.") for colour in _COLOURS]
    groups = drawn = [""]
    if summary.by:
        column = summary.means[summary.by[0]]
        groups, drawn = list(column.cat.categories), list(column.unique())
    return {
        group: {"color": colour, "linestyle": dashes, "marker": marker}
        for group, (colour, dashes), marker in zip(
            groups if len(groups) <= len(lines) else drawn, lines, cycle(_MARKERS)
        )
        if group in drawn
    }


def _panels(summary: Summary) -> tuple[list[tuple[str, dict[str, Any]]], int]:
    """Return each panel's title and its columns' values, and how many are side by side."""
    columns, ranks = list(summary.by[1:]), summary.chart.ranks
    levels = summary.means[columns].drop_duplicates().sort_values(columns)
    panels = [
        (", ".join(_level(*pair) for pair in where.items()), where)
        for where in (levels.to_dict("records") if columns else [{}])
    ]
    if len(ranks) < 2:
        return panels, _evenly(len(panels), 4)
    panels = [
        (f"{title}, {name}" if title else name.capitalize(), where | {RANK: rank})
        for title, where in panels
        for rank, name in zip(ranks, map(rank_name, ranks), strict=True)
    ]
    return panels, _evenly(len(ranks), _MOST_ACROSS)


def _evenly(count: int, most: int) -> int:
    return math.ceil(count / math.ceil(count / most))


def _level(column: str, value: str) -> str:
    """A bare number or letter needs its column's name."""
    return (
        _short(value) if sum(map(str.isalpha, value)) > 1 else f"{heading(column)} {_short(value)}"
    )


def _short(text: str) -> str:
    text = printable(text)
    return text if len(text) <= 48 else f"{text[:28]}…{text[-19:]}"


def _rows(table: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for column, value in where.items():
        table = table[table[column] == value]
    return table


def _curve(axes: Axes, summary: Summary, means: pd.DataFrame, look: dict[str, Any]) -> None:
    x, y, error = (means[name].to_numpy(float) for name in (summary.time, summary.mean, summary.se))
    if summary.means[summary.time].nunique() > _MOST_MARKERS:
        axes.fill_between(x, y - error, y + error, color=look["color"], alpha=0.2, linewidth=0)
        axes.plot(x, y, **look, markevery=0.15 if summary.by else [])
        return
    axes.errorbar(x, y, error, fmt="none", color=look["color"], elinewidth=0.6, capsize=1.3)
    axes.plot(x, y, color=look["color"], linestyle=look["linestyle"])
    symbol = {name: look[name] for name in ("color", "marker", "markersize")}
    few = summary.are_few[means.index].to_numpy()
    for chosen, face in (~few, look["color"]), (few, "white"):
        axes.plot(x[chosen], y[chosen], linestyle="", markerfacecolor=face, **symbol)


def _dots(
    axes: Axes, summary: Summary, means: pd.DataFrame, plants: pd.DataFrame, at: int, colour: str
) -> None:
    if means.empty:
        return
    values, (mean, error) = plants[summary.chart.trait], means.iloc[0][[summary.mean, summary.se]]
    spread = (np.arange(len(values)) * 0.618 + 0.5) % 1 - 0.5  # The golden ratio spaces any number.
    (dots,) = axes.plot(at + 0.45 * spread, values, "o", color=colour, alpha=0.45)
    dots.set(markersize=3, markeredgewidth=0, rasterized=len(values) > 2000)
    if len(values) > 1:
        axes.errorbar(at, mean, error, fmt="none", color="black", capsize=3, zorder=3)
        axes.hlines(mean, at - 0.3, at + 0.3, "black", linewidth=1.3, zorder=3)


def _scale(grid: np.ndarray, summary: Summary, groups: list[str], width: float) -> None:
    first = grid[0]
    lowest, highest = first.get_ylim()
    is_count = summary.chart.trait.endswith("_count")
    if is_count or (summary.plants[summary.chart.trait].min() >= 0 and lowest < highest / 2):
        first.set_ylim(0, 1.03 * highest)
    first.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_count))
    if summary.is_over_time:
        ticks = 4 if width < 45 else 7
        first.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
        return
    names = [_short(group) or "All plants" for group in groups]
    is_tight = 1.5 * max(map(len, names)) > (width - 14) / len(names)
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    first.set_xlim(-0.6, len(names) - 0.4)
    for axes in grid:
        axes.set_xticks(range(len(names)), names, **slant)


def _label(figure: Figure, grid: np.ndarray, summary: Summary, down: int) -> None:
    below = summary.time_label if summary.is_over_time else ""
    if down == 1:
        is_long = len(summary.label) > _LONGEST_LABEL
        grid[0].set_ylabel(summary.label.replace(" (", "\n(") if is_long else summary.label)
    else:
        figure.supylabel(summary.label)
    # The layout keeps no room for text at a given place, so each line gets a strip of its own.
    millimetre, strip = _MM / figure.get_figheight(), 0.0
    if summary.means[COUNT].max() > 1:
        figure.text(0.995, 1.2 * millimetre, summary.key, ha="right", fontsize=6, color="0.3")
        strip += 3.5 * millimetre
    if len(grid) == 1:
        grid[0].set_xlabel(below)
    elif below:
        figure.text(0.5, strip + 1.4 * millimetre, below, ha="center", fontsize=8)
        strip += 4 * millimetre
    engine: Any = figure.get_layout_engine()
    engine.set(rect=(0, strip, 1, 1 - strip))
