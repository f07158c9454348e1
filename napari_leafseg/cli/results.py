"""The commands that start from labelled leaves: `train` and `evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_leafseg.cli.console import progress_bar, say
from napari_leafseg.words import counted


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
    with progress_bar("Training") as progress:
        trained = train_model(
            annotations,
            method=method,
            thorough=thorough,
            minutes=minutes,
            start=load_model(model) if model else None,
            progress=progress,
        )
    save_model(trained, out)
    say(f"Learned from {counted(len(annotations), 'image', 'images')}. The model is {out}")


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
        say(*(f"Warning: {name} has no prediction, and scores as empty." for name in missing))
    typer.echo(json.dumps({key: round(value, 2) for key, value in scores.items()}))
