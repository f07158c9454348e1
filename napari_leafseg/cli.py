"""The `leafseg` command. Each command imports what it needs, so that `--help` is quick."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Progress

if TYPE_CHECKING:
    from napari_leafseg.batch import Report

app = typer.Typer(
    help="Find, correct and measure every leaf of rosette plants in top-view images.",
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
        typer.Argument(exists=True, help="An image, a folder, a project or an output folder."),
    ] = None,
) -> None:
    """Open napari with the LeafSeg dock."""
    _check_window()
    from napari_leafseg.gui.launch import launch

    launch(path)


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the results here; open no window.")
    ] = None,
) -> None:
    """Segment the sample images and show them."""
    from platformdirs import user_data_path

    from napari_leafseg.batch import segment_files
    from napari_leafseg.io.samples import SAMPLES, sample_image

    show = out is None and _has_display()
    if show:
        _check_window()
    default = user_data_path("napari-leafseg", False) / "demo" if show else Path("leafseg-demo")
    with _progress_bar("Segmenting") as progress:
        report = segment_files(map(sample_image, SAMPLES), out or default, progress=progress)
    _conclude(report)
    if show:
        gui(report.project)


@app.command()
def segment(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    out: OutDir,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .leafmodel to use, not the shipped one.")
    ] = None,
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
) -> None:
    """Find the leaves in images, and write labels, tables and overlays."""
    centres = [_point(text) for text in centre or ()]
    from napari_leafseg.batch import segment_files
    from napari_leafseg.io.models import load_model
    from napari_leafseg.leaves import Method

    with _progress_bar("Segmenting") as progress:
        report = segment_files(
            images,
            out,
            model=load_model(model) if model else None,
            method=Method(method),
            masks=masks,
            outlines=outlines,
            centres=centres,
            progress=progress,
        )
    _conclude(report)


@app.command()
def train(
    dataset: Annotated[
        Path, typer.Argument(exists=True, help="A folder of images and labels, or a project.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.leafmodel", help="The model to write.")],
    method: MethodName = "full",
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
        raise typer.BadParameter("mask-only has no network to fine-tune.", param_hint="--thorough")
    if minutes is not None and not 0 < minutes < float("inf"):
        raise typer.BadParameter("give a time above 0.", param_hint="--minutes")
    from napari_leafseg.io.annotations import read_dataset
    from napari_leafseg.io.files import check_writable
    from napari_leafseg.io.models import load_model, save_model
    from napari_leafseg.leaves import Method
    from napari_leafseg.training.train import train as train_model

    annotations = read_dataset(dataset, with_images=method == "full")
    check_writable(out)
    with _progress_bar("Training") as progress:
        trained = train_model(
            annotations,
            method=Method(method),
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
) -> None:
    """Score label images against the truth, and print the figures as JSON."""
    from napari_leafseg.evaluation import evaluate as score

    result = score(predicted, truth)
    _say(*(f"Warning: {name} has no prediction, and scores as empty." for name in result.unmatched))
    typer.echo(json.dumps({key: round(value, 2) for key, value in result.scores.items()}))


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


def _conclude(report: "Report") -> None:
    leaves = _count(sum(report.leaf_counts.values()), "leaf", "leaves")
    images = _count(len(report.leaf_counts), "image", "images")
    failed = f"; {len(report.failures)} failed" if report.failures else ""
    _say(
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
