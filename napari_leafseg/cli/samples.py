"""The command that writes the tutorials' images."""

from pathlib import Path
from typing import Annotated

import typer

from napari_leafseg.cli.console import progress_bar, say


def samples(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write them into.")],
) -> None:
    """Write a simulated drought trial and a thermal time-lapse to practise on."""
    from napari_leafseg.io.sample_folders import FOLDERS, sample_folder

    for name in FOLDERS:
        if (out / name).exists():
            say(f"{out / name} is there already, and is left as it is.")
            continue
        with progress_bar("Simulating") as progress:
            folder = sample_folder(name, out, progress)
        say(f"Wrote {folder}")
