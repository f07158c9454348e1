"""From the text of options to the values that the library takes."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from napari_leafseg.errors import LeafsegError

if TYPE_CHECKING:
    from napari_leafseg.io.units import Thermal
    from napari_leafseg.traits.references import Logger, Reference


def thermal_from(unit: str | None, scale: float | None, *conditions: float | None) -> Thermal:
    from napari_leafseg.io.flir import Conditions
    from napari_leafseg.io.units import Thermal, Unit

    return Thermal(Unit(unit) if unit else None, scale, Conditions(*conditions))


def references_from(texts: list[str], labels: Path | None) -> tuple[Reference, ...]:
    import numpy as np

    from napari_leafseg.io.images import read_labels
    from napari_leafseg.traits.references import Kind, Reference, references_in_labels

    regions, names = [], {}
    for text in texts:
        name, _, numbers = text.partition("=")
        try:
            if labels and numbers.isdecimal():
                names[int(numbers)] = name
                continue
            points = np.array(re.split(r"[,;\s]+", numbers.strip()), float).reshape(-1, 2)
        except ValueError:
            message = f"{text} is not a name with rows and columns, such as wet=10,20,30,40."
            raise typer.BadParameter(message, param_hint="--reference") from None
        if len(points) == 2:  # both corner pixels belong to the rectangle
            (top, left), (bottom, right) = points.min(0) - 0.5, points.max(0) + 0.5
            points = np.array([(top, left), (top, right), (bottom, right), (bottom, left)])
        regions.append(Reference(name, points, Kind.of(name)))
    return (*regions, *(references_in_labels(read_labels(labels), names) if labels else ()))


def logger_from(path: Path | None, columns: list[str], time_format: str | None) -> Logger | None:
    if (columns or time_format) and not path:
        raise typer.BadParameter("give the logger's file too.", param_hint="--logger")
    if not all("=" in text for text in columns):
        raise typer.BadParameter("give NAME=HEADING, such as wet=T2.", param_hint="--logger-column")
    from napari_leafseg.io.loggers import read_logger

    named = dict(text.split("=", 1) for text in columns)
    return read_logger(path, named, time_format) if path else None


def clock_from(start: str | None, interval: str | None) -> tuple[datetime | None, timedelta | None]:
    from napari_leafseg.io.times import duration_from, time_from

    option = "--start"
    try:
        began = None if start is None else time_from(start)
        option = "--interval"
        return began, None if interval is None else duration_from(interval)
    except LeafsegError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def point_from(text: str) -> tuple[float, float]:
    try:
        row, column = map(float, text.split(","))
    except ValueError:
        message = f"{text} is not a row and a column, such as 250,265."
        raise typer.BadParameter(message, param_hint="--centre") from None
    return row, column
