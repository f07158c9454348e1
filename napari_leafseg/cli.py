"""The `leafseg` command. Each command imports what it needs, so that `--help` is quick."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Progress

if TYPE_CHECKING:
    from napari_leafseg.io.report import Report
    from napari_leafseg.io.units import Thermal
    from napari_leafseg.traits.references import Logger, Reference

app = typer.Typer(
    help="Find, track, correct and measure every leaf of rosette plants in top-view images.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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
    str | None, typer.Option(metavar="FORMAT", help="The logger's times, such as %d/%m/%Y %H:%M.")
]
Start = Annotated[
    str | None, typer.Option(metavar="TIME", help="When frame 0 was taken: 2024-05-01T08:00.")
]
Interval = Annotated[
    str | None, typer.Option(metavar="TIME", help="The time between frames: 30s, 10min, 4h or 1d.")
]


def main() -> None:
    """Run the command line, and turn any error into a sentence."""
    try:
        app(prog_name="leafseg")
    except LeafsegError as error:
        _say(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        _say(f"Unexpected error ({type(error).__name__}: {error}).")
        sys.exit(1)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("napari-leafseg"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None: ...


@app.command()
def gui(
    path: Annotated[
        Path | None,
        typer.Argument(
            exists=True, help="An image, a stack, a folder, a project or an output folder."
        ),
    ] = None,
    time_lapse: Annotated[
        bool, typer.Option("--time-lapse", help="Take the folder's images as frames to track.")
    ] = False,
) -> None:
    """Open napari with the LeafSeg dock."""
    _check_window()
    from napari_leafseg.gui.launch import launch

    launch(path, time_lapse=time_lapse)


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the results here; open no window.")
    ] = None,
) -> None:
    """Segment the sample images, track the thermal sample, and show them."""
    from platformdirs import user_data_path

    from napari_leafseg.batch import segment_files
    from napari_leafseg.io.samples import SAMPLES, open_sample_sequence, sample_image
    from napari_leafseg.series import track_files

    show = out is None and _has_display()
    if show:
        _check_window()
    default = user_data_path("napari-leafseg", False) / "demo" if show else Path("leafseg-demo")
    with _progress_bar("Segmenting") as progress:
        report = segment_files(map(sample_image, SAMPLES), out or default, progress=progress)
    _conclude(report)
    with (
        open_sample_sequence() as sequence,
        _progress_bar("Tracking") as progress,
    ):
        report = track_files(sequence, out or default, progress=progress)
    _conclude(report, len(sequence))
    if show:
        gui(report.project)


@app.command()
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
    centres = [_point(text) for text in centre or ()]
    from napari_leafseg.batch import segment_files
    from napari_leafseg.io.models import load_model
    from napari_leafseg.leaves import Method
    from napari_leafseg.traits.temperatures import Measuring

    with _progress_bar("Segmenting") as progress:
        report = segment_files(
            images,
            out,
            model=load_model(model) if model else None,
            method=Method(method),
            masks=masks,
            outlines=outlines,
            centres=centres,
            thermal=_thermal(unit, scale, emissivity, distance, humidity, air, reflected),
            measuring=Measuring(edge, min_pixels),
            progress=progress,
        )
    _conclude(report)


@app.command()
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
    began, step = _clock(start, interval)
    from napari_leafseg.io.models import load_model
    from napari_leafseg.io.sequences import open_sequence
    from napari_leafseg.leaves import TrackMethod
    from napari_leafseg.series import track_files
    from napari_leafseg.traits.temperatures import Measuring

    thermal = _thermal(unit, scale, emissivity, distance, humidity, air, reflected)
    regions = _references(reference or [], reference_labels)
    log = _logger(logger, logger_column or [], logger_time_format)
    measuring = Measuring(edge, min_pixels, min_span, regions, log)
    others = [path for path in (init, reference_labels, logger) if path]
    with (
        open_sequence(frames, thermal, start=began, interval=step, exclude=others) as sequence,
        _progress_bar("Tracking") as progress,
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
    _conclude(report, (len(sequence) if last is None else last + 1) - first)


@app.command()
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
    began, step = _clock(start, interval)
    from napari_leafseg.measuring import measure_files
    from napari_leafseg.traits.temperatures import Measuring

    thermal = _thermal(unit, scale, emissivity, distance, humidity, air, reflected)
    regions = _references(reference or [], reference_labels)
    log = _logger(logger, logger_column or [], logger_time_format)
    measuring = Measuring(edge, min_pixels, min_span, regions, log)
    with _progress_bar("Measuring") as progress:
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
    _conclude(report)


@app.command()
def train(
    dataset: Annotated[
        Path, typer.Argument(exists=True, help="A folder of images and labels, or a project.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.leafmodel", help="The model to write.")],
    method: Annotated[
        Literal["full", "mask-only", "probabilistic-snake"],
        typer.Option(help="full learns everything; the others only what that method needs."),
    ] = "full",
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Train for longer, on many plants. Needs PyTorch.")
    ] = False,
    minutes: Annotated[
        float | None, typer.Option(help="The time limit: 0.5 unless given, or 20 with --thorough.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this .leafmodel.")
    ] = None,
) -> None:
    """Learn a model from labelled leaves."""
    if out.suffix != ".leafmodel" or out.is_dir():
        raise typer.BadParameter("give a file name that ends in .leafmodel.", param_hint="--out")
    if thorough and method != "full":
        raise typer.BadParameter(f"{method} has no network to fine-tune.", param_hint="--thorough")
    if minutes is not None and not 0 < minutes < float("inf"):
        raise typer.BadParameter("give a time above 0.", param_hint="--minutes")
    from napari_leafseg.io.annotations import read_dataset
    from napari_leafseg.io.files import check_writable
    from napari_leafseg.io.models import load_model, save_model
    from napari_leafseg.training.train import train as train_model

    annotations = read_dataset(dataset, with_images=method != "mask-only")
    check_writable(out)
    with _progress_bar("Training") as progress:
        trained = train_model(
            annotations,
            method=method,
            thorough=thorough,
            minutes=minutes,
            start=load_model(model) if model else None,
            progress=progress,
        )
    save_model(trained, out)
    _say(f"Learned from {_count(len(annotations), 'image', 'images')}. The model is {out}")


@app.command()
def export(
    project: Annotated[Path, typer.Argument(help="A .leafseg file, or an output folder.")],
    out: OutDir,
) -> None:
    """Write the labels, tables and overlays of a project, with its corrections."""
    from napari_leafseg.io.exports import export_project
    from napari_leafseg.io.images import PROJECT_NAME
    from napari_leafseg.io.project import Project

    path = project / PROJECT_NAME if project.is_dir() else project
    with Project(path, read_only=True) as opened, _progress_bar("Exporting") as progress:
        problems = export_project(opened, out, progress)
    _say(*(f"Error: {problem}" for problem in problems), f"The results are in {out}")
    raise typer.Exit(bool(problems))


@app.command()
def evaluate(
    predicted: Annotated[Path, typer.Argument(exists=True, help="A label image, or a folder.")],
    truth: Annotated[Path, typer.Argument(exists=True, help="The true labels, named alike.")],
    tracks: Annotated[
        bool, typer.Option("--tracks", help="Score one time-lapse, whose ids must last.")
    ] = False,
) -> None:
    """Score label images against the truth, and print the figures as JSON."""
    from napari_leafseg import evaluation

    if tracks:
        scores = evaluation.evaluate_tracks(predicted, truth)
    else:
        result = evaluation.evaluate(predicted, truth)
        scores, missing = result.scores, result.unmatched
        _say(*(f"Warning: {name} has no prediction, and scores as empty." for name in missing))
    typer.echo(json.dumps({key: round(value, 2) for key, value in scores.items()}))


def _thermal(unit: str | None, scale: float | None, *conditions: float | None) -> "Thermal":
    from napari_leafseg.io.flir import Conditions
    from napari_leafseg.io.units import Thermal, Unit

    return Thermal(Unit(unit) if unit else None, scale, Conditions(*conditions))


def _references(texts: list[str], labels: Path | None) -> tuple["Reference", ...]:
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


def _logger(path: Path | None, columns: list[str], time_format: str | None) -> "Logger | None":
    if (columns or time_format) and not path:
        raise typer.BadParameter("give the logger's file too.", param_hint="--logger")
    if not all("=" in text for text in columns):
        raise typer.BadParameter("give NAME=HEADING, such as wet=T2.", param_hint="--logger-column")
    from napari_leafseg.io.loggers import read_logger

    named = dict(text.split("=", 1) for text in columns)
    return read_logger(path, named, time_format) if path else None


def _clock(start: str | None, interval: str | None) -> tuple[datetime | None, timedelta | None]:
    from napari_leafseg.io.times import duration_from, time_from

    option = "--start"
    try:
        began = None if start is None else time_from(start)
        option = "--interval"
        return began, None if interval is None else duration_from(interval)
    except LeafsegError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def _point(text: str) -> tuple[float, float]:
    try:
        row, column = map(float, text.split(","))
    except ValueError:
        message = f"{text} is not a row and a column, such as 250,265."
        raise typer.BadParameter(message, param_hint="--centre") from None
    return row, column


def _has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _check_window() -> None:
    from importlib.util import find_spec

    if not _has_display():
        raise LeafsegError("There is no display for a window. leafseg segment needs none.")
    if not any(map(find_spec, ("PyQt5", "PyQt6", "PySide6"))):
        raise LeafsegError('The window needs Qt. Install it with: pip install "napari[pyqt6]"')


@contextmanager
def _progress_bar(description: str) -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def _conclude(report: "Report", frames: int | None = None) -> None:
    leaves = _count(sum(report.leaf_counts.values()), "leaf", "leaves")
    images = _count(len(report.leaf_counts), "image", "images")
    if frames is not None:
        images = _count(frames, "frame", "frames")
    failed = f"; {len(report.failures)} failed" if report.failures else ""
    _say(
        *report.notes,
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Error: {failure}" for failure in report.failures),
        f"Found {leaves} in {images}{failed}. The results are in {report.project.parent}",
    )
    if report.failures:
        raise typer.Exit(1)


def _count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def _say(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)
