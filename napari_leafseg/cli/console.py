"""What the commands print: progress, and how the work went."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from napari_leafseg.progress import Progress

if TYPE_CHECKING:
    from napari_leafseg.io.report import Report


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


def conclude(report: "Report", frames: int | None = None) -> None:
    leaves = counted(sum(report.leaf_counts.values()), "leaf", "leaves")
    images = counted(len(report.leaf_counts), "image", "images")
    if frames is not None:
        images = counted(frames, "frame", "frames")
    failed = f"; {len(report.failures)} failed" if report.failures else ""
    say(
        *report.notes,
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Error: {failure}" for failure in report.failures),
        f"Found {leaves} in {images}{failed}. The results are in {report.project.parent}",
    )
    if report.failures:
        raise typer.Exit(1)


def counted(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)
