"""The `leafseg` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from napari_leafseg.cli.console import say
from napari_leafseg.cli.export import export
from napari_leafseg.cli.images import measure, segment, track
from napari_leafseg.cli.plan import plan
from napari_leafseg.cli.results import evaluate, train
from napari_leafseg.cli.samples import samples
from napari_leafseg.cli.window import demo, gui
from napari_leafseg.errors import LeafsegError

app = typer.Typer(
    help="Find, track, correct and measure every leaf of rosette plants in top-view images.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in gui, demo, samples, segment, plan, track, measure, train, export, evaluate:
    app.command()(_command)


def main() -> None:
    """Run the command line, and turn any error into a sentence."""
    atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes 0.3 s.
    if isinstance(sys.stdout, io.TextIOWrapper):  # Into a file, Windows writes a narrow code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="leafseg")
    except LeafsegError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        say(f"Unexpected error ({type(error).__name__}: {error}).")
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
