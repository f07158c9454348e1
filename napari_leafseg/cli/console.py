"""What the commands print: progress, and how the work went."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

import typer

from napari_leafseg.progress import Progress, TimeLeft

if TYPE_CHECKING:
    from napari_leafseg.io.report import Report

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Show the time left too. In a log file, such as a cluster job's, write a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn
    from rich.progress import Progress as Bar

    console, time_left = Console(stderr=True), TimeLeft()
    if not console.is_terminal:
        yield _progress_lines(description, time_left)
        return
    columns = description, BarColumn(), TaskProgressColumn(), "{task.fields[left]}"
    with Bar(*columns, console=console, transient=True) as bar:
        task = bar.add_task(description, total=1, left="")
        yield lambda fraction: bar.update(task, completed=fraction, left=time_left(fraction))


def _progress_lines(description: str, time_left: TimeLeft) -> Progress:
    said = monotonic()

    def report(fraction: float) -> None:
        nonlocal said
        left = time_left(fraction)
        if monotonic() > said + _SECONDS_BETWEEN_LINES:
            said = monotonic()
            say(f"{description}: {fraction:.0%}" + (f", {left}" if left else ""))

    return report


@contextmanager
def batch_progress(description: str) -> Iterator[Progress]:
    """A `progress_bar` for work that Ctrl+C loses nothing of."""
    try:
        with progress_bar(description) as progress:
            yield progress
    except KeyboardInterrupt:
        say("Stopped. What was finished is saved. Run the same command again to go on.")
        raise typer.Exit(130) from None


def conclude(report: Report) -> None:
    say(
        *report.notes,
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Error: {failure}" for failure in report.failures),
        f"{report.summary()} The results are in {report.project.parent}",
    )
    if report.failures:
        raise typer.Exit(1)


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line, err=True)
