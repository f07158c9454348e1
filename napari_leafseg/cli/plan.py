"""The command `plan`, which shows the series that `track` would make."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_leafseg.cli.console import progress_bar, say
from napari_leafseg.cli.experiment import (
    GroupingOptions,
    SheetOptions,
    TimeOptions,
    with_option_groups,
)
from napari_leafseg.cli.options import Interval, Start
from napari_leafseg.cli.parsing import clock_from
from napari_leafseg.words import counted

if TYPE_CHECKING:
    from napari_leafseg.io.experiments.plans import Plan

_RULES = {
    "folder": ", by subfolder",
    "name": ", by name",
    "sheet": ", by the sample sheet",
    "order": ", by shooting order",
    "one": "",
}


@with_option_groups
def plan(
    frames: Annotated[
        list[Path], typer.Argument(exists=True, help="An experiment's folder, or its files.")
    ],
    grouping: GroupingOptions,
    timing: TimeOptions,
    samples: SheetOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Earlier results, whose choices hold.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="List every image, with its time.")] = False,
    start: Start = None,
    interval: Interval = None,
) -> None:
    """Show which images form each series, and when they were taken. Nothing is written."""
    choices = timing.choices(*clock_from(start, interval))
    from napari_leafseg.io.experiments.sheet_join import foreseen_problems
    from napari_leafseg.io.imaging.folders import PROJECT_NAME

    with progress_bar("Looking") as progress:
        planned = grouping.plan(
            frames,
            choices,
            project=out and out / PROJECT_NAME,
            sheet=samples.read(),
            exclude=[path for path in (out, samples.sheet) if path],
            progress=progress,
        )
    if not planned.questions or planned.questions[0].key == "round":  # else they are a guess
        for line in _lines(planned, every):
            typer.echo(line)
        on_series = (f"{x.name}: {warning}" for x in planned.series for warning in x.warnings)
        on_sheet = foreseen_problems(planned.sheet, planned.names) if planned.sheet else ()
        say(*(f"Warning: {warning}" for warning in (*planned.warnings, *on_series, *on_sheet)))
    planned.require_answers()


def _lines(planned: Plan, every: bool) -> Iterator[str]:
    yield f"{len(planned.series)} series{_RULES[planned.by]}"
    width = max(map(len, planned.names), default=0)
    for series in planned.series:
        first, last = series.shots[0], series.shots[-1]
        size = "a stack" if series.is_stack else counted(len(series.shots), "image", "images")
        days = " to ".join(dict.fromkeys(f"{x.time:%Y-%m-%d}" for x in (first, last) if x.time))
        files = " to ".join(dict.fromkeys([first.name, last.name]))
        yield "  ".join(filter(None, [series.name.ljust(width), size.rjust(10), days, files]))
        for shot in series.shots if every else ():
            yield f"    {shot.time or 'no time'}  {shot.name}"
    for shot, why in planned.left_out if every else ():
        yield f"Left out: {shot.name} ({why.lower()})"
