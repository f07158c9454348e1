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
