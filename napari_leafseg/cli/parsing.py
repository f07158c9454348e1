"""From the text of options to the values that the library takes."""

from datetime import datetime, timedelta

import typer

from napari_leafseg.errors import LeafsegError


def clock_from(start: str | None, interval: str | None) -> tuple[datetime | None, timedelta | None]:
    from napari_leafseg.io.timelapse.times import duration_from, time_from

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
