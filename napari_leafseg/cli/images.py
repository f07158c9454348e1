"""The commands that turn images into an output folder: `segment`, `track` and `measure`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_leafseg.cli.console import conclude, progress_bar
from napari_leafseg.cli.options import (
    Air,
    Distance,
    Edge,
    Emissivity,
    Humidity,
    Interval,
    LoggerColumns,
    LoggerFile,
    LoggerTimeFormat,
    MethodName,
    MinPixels,
    MinSpan,
    ModelFile,
    OutDir,
    ReferenceLabels,
    References,
    Reflected,
    Scale,
    Start,
    UnitName,
)
from napari_leafseg.cli.parsing import (
    clock_from,
    logger_from,
    point_from,
    references_from,
    thermal_from,
)


def segment(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    out: OutDir,
    model: ModelFile = None,
    method: MethodName = "full",
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Plant masks, named like the images.")
    ] = None,
    outlines: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Label images of rough leaves, named like the images."),
    ] = None,
    centre: Annotated[
        list[str] | None,
        typer.Option(metavar="ROW,COL", help="A plant's centre in every image. Repeat for more."),
    ] = None,
    unit: UnitName = None,
    scale: Scale = None,
    emissivity: Emissivity = None,
    distance: Distance = None,
    humidity: Humidity = None,
    air: Air = None,
    reflected: Reflected = None,
    edge: Edge = 1,
    min_pixels: MinPixels = 5,
) -> None:
    """Find the leaves in images, and write labels, tables and overlays."""
    centres = [point_from(text) for text in centre or ()]
    from napari_leafseg.batch import segment_files
    from napari_leafseg.io.models import load_model
    from napari_leafseg.leaves import Method
    from napari_leafseg.traits.temperatures import Measuring

    with progress_bar("Segmenting") as progress:
        report = segment_files(
            images,
            out,
            model=load_model(model) if model else None,
            method=Method(method),
            masks=masks,
            outlines=outlines,
            centres=centres,
            thermal=thermal_from(unit, scale, emissivity, distance, humidity, air, reflected),
            measuring=Measuring(edge, min_pixels),
            progress=progress,
        )
    conclude(report)


def track(
    frames: Annotated[
        list[Path], typer.Argument(help="A folder of frames, one stack, or the frames' files.")
    ],
    out: OutDir,
    model: ModelFile = None,
    init: Annotated[
        Path | None,
        typer.Option(metavar="LABELS", help="A label image of the first frame. Its ids are kept."),
    ] = None,
    method: Annotated[
        Literal["full", "probabilistic-snake", "classical-snake"],
        typer.Option(
            help="full also finds new leaves; the snakes follow those of the first frame."
        ),
    ] = "full",
    first: Annotated[int, typer.Option(metavar="FRAME", help="The first frame, from 0.")] = 0,
    last: Annotated[int | None, typer.Option(metavar="FRAME", help="The last frame.")] = None,
    start: Start = None,
    interval: Interval = None,
    unit: UnitName = None,
    scale: Scale = None,
    emissivity: Emissivity = None,
    distance: Distance = None,
    humidity: Humidity = None,
    air: Air = None,
    reflected: Reflected = None,
    edge: Edge = 1,
    min_pixels: MinPixels = 5,
    reference: References = None,
    reference_labels: ReferenceLabels = None,
    min_span: MinSpan = 1.0,
    logger: LoggerFile = None,
    logger_column: LoggerColumns = None,
    logger_time_format: LoggerTimeFormat = None,
) -> None:
    """Follow each leaf through a time-lapse, and write labels, tables and overlays."""
    began, step = clock_from(start, interval)
    from napari_leafseg.io.models import load_model
    from napari_leafseg.io.sequences import open_sequence
    from napari_leafseg.leaves import TrackMethod
    from napari_leafseg.series import track_files
    from napari_leafseg.traits.temperatures import Measuring

    thermal = thermal_from(unit, scale, emissivity, distance, humidity, air, reflected)
    regions = references_from(reference or [], reference_labels)
    log = logger_from(logger, logger_column or [], logger_time_format)
    measuring = Measuring(edge, min_pixels, min_span, regions, log)
    others = [path for path in (init, reference_labels, logger) if path]
    with (
        open_sequence(frames, thermal, start=began, interval=step, exclude=others) as sequence,
        progress_bar("Tracking") as progress,
    ):
        report = track_files(
            sequence,
            out,
            model=load_model(model) if model else None,
            method=TrackMethod(method),
            init=init,
            first=first,
            last=last,
            measuring=measuring,
            progress=progress,
        )
    conclude(report, (len(sequence) if last is None else last + 1) - first)


def measure(
    images: Annotated[
        list[Path], typer.Argument(help="Image files or stacks, or folders of them.")
    ],
    labels: Annotated[
        Path,
        typer.Option(
            exists=True, metavar="PATH", help="Label images named like the images, or one for all."
        ),
    ],
    out: OutDir,
    start: Start = None,
    interval: Interval = None,
    unit: UnitName = None,
    scale: Scale = None,
    emissivity: Emissivity = None,
    distance: Distance = None,
    humidity: Humidity = None,
    air: Air = None,
    reflected: Reflected = None,
    edge: Edge = 1,
    min_pixels: MinPixels = 5,
    reference: References = None,
    reference_labels: ReferenceLabels = None,
    min_span: MinSpan = 1.0,
    logger: LoggerFile = None,
    logger_column: LoggerColumns = None,
    logger_time_format: LoggerTimeFormat = None,
) -> None:
    """Measure the leaves of label images, exactly as they are given."""
    began, step = clock_from(start, interval)
    from napari_leafseg.measuring import measure_files
    from napari_leafseg.traits.temperatures import Measuring

    thermal = thermal_from(unit, scale, emissivity, distance, humidity, air, reflected)
    regions = references_from(reference or [], reference_labels)
    log = logger_from(logger, logger_column or [], logger_time_format)
    measuring = Measuring(edge, min_pixels, min_span, regions, log)
    with progress_bar("Measuring") as progress:
        report = measure_files(
            images,
            labels,
            out,
            thermal=thermal,
            measuring=measuring,
            start=began,
            interval=step,
            exclude=[path for path in (reference_labels, logger) if path],
            progress=progress,
        )
    conclude(report)
