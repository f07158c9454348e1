"""The options that describe an experiment: its series, times, sample sheet, pots and scale."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Progress, silent

if TYPE_CHECKING:
    from napari_leafseg.io.experiments.plans import Plan
    from napari_leafseg.io.experiments.sheets import Sheet
    from napari_leafseg.io.timelapse.choices import Choices
    from napari_leafseg.traits.scale import Scale


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a dataclass into one option for each of its fields."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {x.name: x.annotation for x in own if is_dataclass(x.annotation)}
    parameters = [x for x in own if x.name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    @wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{x.name: values.pop(x.name) for x in fields(group)})
        command(**values)

    named = [x.replace(kind=x.KEYWORD_ONLY) for x in parameters]
    vars(expanded)["__signature__"] = inspect.Signature(named)
    expanded.__annotations__ = {x.name: x.annotation for x in named}
    return expanded


@contextmanager
def _blamed_on(option: str) -> Iterator[None]:
    try:
        yield
    except LeafsegError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


@dataclass(frozen=True)
class TimeOptions:
    times: Annotated[
        Literal["exif", "name"] | None,
        typer.Option(help="Which is right, where the camera's clock and the names disagree."),
    ] = None
    date_order: Annotated[
        Literal["ymd", "dmy", "mdy", "none"] | None,
        typer.Option(help="How dates in names are written. With none, they are no dates."),
    ] = None

    def choices(self, start: datetime | None = None, interval: timedelta | None = None) -> Choices:
        from napari_leafseg.io.timelapse.choices import Choices

        return Choices(times=self.times, date_order=self.date_order, start=start, interval=interval)


@dataclass(frozen=True)
class GroupingOptions:
    group_by: Annotated[
        Literal["auto", "folder", "name", "sheet", "order", "one"] | None,
        typer.Option(help="What tells an image's series. With one, all are one series."),
    ] = None
    name_part: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="The part of a name, from 1, that is its series. Repeat for more."
        ),
    ] = None
    order: Annotated[
        str | None,
        typer.Option(
            metavar="N|NAME,...", help="The series that are always photographed in this order."
        ),
    ] = None
    move: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE=SERIES", help="Put an image into another series."),
    ] = None
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE", help="Leave out an image, or FIRST..LAST.")
    ] = None
    restore: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE", help="Undo an earlier --move, --leave-out or --taken."),
    ] = None
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a series.")
    ] = None
    taken: Annotated[
        list[str] | None, typer.Option(metavar="IMAGE=TIME", help="When one image was taken.")
    ] = None

    def plan(
        self,
        paths: Sequence[Path],
        choices: Choices,
        *,
        project: Path | None = None,
        sheet: Sheet | None = None,
        exclude: Iterable[Path] = (),
        progress: Progress = silent,
    ) -> Plan:
        """Return the plan of `paths`, with these options on top of what `project` remembers."""
        from napari_leafseg.io.experiments.grouping import plan_series

        rule = self._rule()  # `plan_series` takes auto for no choice, so it is chosen afterwards
        plan = plan_series(
            paths,
            choices.changed(**rule),
            project=project,
            sheet=sheet,
            exclude=exclude,
            progress=progress,
        )
        return self._fixed(plan.choose(**rule) if self.group_by == "auto" else plan)

    def _rule(self) -> dict[str, Any]:
        from napari_leafseg.io.experiments.rounds import order_from
        from napari_leafseg.io.timelapse.choices import By

        implied = [By.NAME] * bool(self.name_part) + [By.ORDER] * (self.order is not None)
        rules = {*implied, *([By(self.group_by)] if self.group_by else [])}
        if len(rules) > 1:
            raise typer.BadParameter("give only one of --group-by, --name-part and --order.")
        with _blamed_on("--order"):
            order = () if self.order is None else order_from(self.order)
        parts = tuple(self.name_part or ())
        return {"by": rules.pop(), "parts": parts, "order": order} if rules else {}

    def _fixed(self, plan: Plan) -> Plan:
        from napari_leafseg.io.timelapse.times import time_from

        with _blamed_on("--restore"):
            for text in self.restore or ():
                plan = plan.restore(images := plan.images_named(text))
                for image in plan.choices.timed.keys() & images:
                    plan = plan.retime(image, None)
        with _blamed_on("--taken"):
            for text, time in _pairs(self.taken, "IMAGE=TIME"):
                for image in plan.images_named(text):
                    plan = plan.retime(image, time_from(time))
        with _blamed_on("--leave-out"):
            plan = plan.drop(x for text in self.leave_out or () for x in plan.images_named(text))
        with _blamed_on("--rename"):
            for old, new in _pairs(self.rename, "OLD=NEW"):
                plan = plan.rename(old, new)
        with _blamed_on("--move"):
            for text, series in _pairs(self.move, "IMAGE=SERIES"):
                plan = plan.move(plan.images_named(text), series)
        return plan


def _pairs(texts: list[str] | None, form: str) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        left, _, right = text.rpartition("=")
        if not (left and right):
            raise LeafsegError(f"{text} is not of the form {form}.")
        yield left, right


@dataclass(frozen=True)
class SheetOptions:
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="CSV or Excel: genotype and more, by series and pot."),
    ] = None
    sheet_tab: Annotated[
        str | None, typer.Option(metavar="NAME", help="The tab, if the workbook has several.")
    ] = None
    sheet_series: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column that names the series.")
    ] = None
    sheet_pot: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column that names the pots.")
    ] = None
    sheet_date_order: Annotated[
        Literal["ymd", "dmy", "mdy"] | None,
        typer.Option(help="How its dates are written."),
    ] = None

    def read(self) -> Sheet | None:
        if self.sheet is None:
            if any(vars(self).values()):
                raise typer.BadParameter("give the sample sheet too.", param_hint="--sheet")
            return None
        from napari_leafseg.io.experiments.sheets import read_sheet

        return read_sheet(
            self.sheet,
            date_order=self.sheet_date_order,
            tab=self.sheet_tab,
            series_column=self.sheet_series,
            pot_column=self.sheet_pot,
        )


@dataclass(frozen=True)
class TrayOptions:
    pots: Annotated[
        str | None,
        typer.Option(metavar="ROWSxCOLUMNS", help="The pot grid: such as 4x5, or auto, or none."),
    ] = None
    pitch: Annotated[
        str | None,
        typer.Option(metavar="MM", help="From pot to pot: 50, or 50x60 along and across rows."),
    ] = None
    mm_per_pixel: Annotated[
        str | None, typer.Option(metavar="MM", help="A pixel's size, in each first frame.")
    ] = None
    scale_line: Annotated[
        str | None,
        typer.Option(metavar="ROW,COL,ROW,COL,MM", help="A known length, in each first frame."),
    ] = None

    def scale(self) -> Scale | None:
        """Return the scale that was given, once all four options are known to be sound."""
        from napari_leafseg.traits.pots import parse_grid_size
        from napari_leafseg.traits.scale import PixelSize, millimetres_in, parse_line, parse_pitch

        grid = "auto" if self.pots is None else self.pots.strip().lower()
        if grid not in ("auto", "none"):
            with _blamed_on("--pots"):
                parse_grid_size(grid)
        if sum(x is not None for x in (self.pitch, self.mm_per_pixel, self.scale_line)) > 1:
            raise typer.BadParameter("give only one of --pitch, --mm-per-pixel and --scale-line.")
        if self.pitch is not None:
            with _blamed_on("--pitch"):
                if grid == "none":
                    raise LeafsegError("it needs a pot grid, so leave out --pots none.")
                return parse_pitch(self.pitch)
        if self.scale_line is not None:
            with _blamed_on("--scale-line"):
                return parse_line(self.scale_line)
        if self.mm_per_pixel is not None:
            with _blamed_on("--mm-per-pixel"):
                return PixelSize(millimetres_in(self.mm_per_pixel))
        return None
