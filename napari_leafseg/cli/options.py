"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

OutDir = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
MethodName = Annotated[
    Literal["full", "mask-only"],
    typer.Option(help="full reads the photo with a network; mask-only uses the plant's outline."),
]
ModelFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A .leafmodel to use, not the shipped one.")
]
UnitName = Annotated[
    Literal["celsius", "kelvin", "fahrenheit", "none"] | None,
    typer.Option(help="The unit of files that state none. With none, nothing is a temperature."),
]
Scale = Annotated[
    float | None, typer.Option(metavar="K", help="Kelvin (or --unit) for each count, such as 0.04.")
]
Emissivity = Annotated[float | None, typer.Option(help="For FLIR JPEGs: up to 1.")]
Distance = Annotated[float | None, typer.Option(metavar="M", help="For FLIR JPEGs: metres.")]
Humidity = Annotated[float | None, typer.Option(metavar="%", help="For FLIR JPEGs: percent.")]
Air = Annotated[float | None, typer.Option(metavar="C", help="For FLIR JPEGs: the air, in °C.")]
Reflected = Annotated[
    float | None, typer.Option(metavar="C", help="For FLIR JPEGs: reflected temperature, in °C.")
]
Edge = Annotated[
    int,
    typer.Option(metavar="PIXELS", help="The rim of mixed pixels to leave out of temperatures."),
]
MinPixels = Annotated[
    int, typer.Option(help="A leaf with fewer unmixed pixels has no temperature.")
]
MinSpan = Annotated[
    float, typer.Option(metavar="K", help="The least dry minus wet for which indices are given.")
]
References = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=ROW,COL,...",
        help="A region, such as wet or dry: a polygon, two corners of a rectangle, or an id in "
        "--reference-labels. Repeat for more.",
    ),
]
ReferenceLabels = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A label image of the reference regions.")
]
LoggerFile = Annotated[
    Path | None, typer.Option(metavar="CSV", help="References and air conditions, joined by time.")
]
LoggerColumns = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADING", help="The column for wet, dry, air, humidity or another."),
]
LoggerTimeFormat = Annotated[
    str | None,
    typer.Option(
        metavar="FORMAT",
        help="The logger's times, such as '%d/%m/%Y %H:%M' or 'seconds since 2024-05-01 08:00'.",
    ),
]
Start = Annotated[
    str | None, typer.Option(metavar="TIME", help="When frame 0 was taken: 2024-05-01T08:00.")
]
Interval = Annotated[
    str | None, typer.Option(metavar="TIME", help="The time between frames: 30s, 10min, 4h or 1d.")
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Processes to use. One for each core by default."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers, and not local cores."),
]
Publish = Annotated[
    bool,
    typer.Option("--publish", help="Write the workbook, figures, movies and report of export too."),
]
