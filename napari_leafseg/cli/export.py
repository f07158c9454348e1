"""The command that turns a project into tables, figures, movies and a report."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_leafseg.cli.console import progress_bar, say
from napari_leafseg.cli.experiment import SheetOptions, TrayOptions, with_option_groups
from napari_leafseg.cli.options import OutDir

if TYPE_CHECKING:
    from napari_leafseg.io.publishing.choices import Publication


@dataclass(frozen=True)
class PublishingOptions:
    trait: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Draw this column of plants.csv. Repeat for more."),
    ] = None
    leaf_trait: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Draw this column of leaves.csv. Repeat for more."),
    ] = None
    rank: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            min=0,
            help="Draw the leaf of this rank, and not the mean of all. 0 is the cotyledons. "
            "Repeat for more.",
        ),
    ] = None
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Group plants by this, or by none, and not by genotype and treatment. The first "
            "gives the colours, and further ones the panels.",
        ),
    ] = None
    since: Annotated[
        str,
        typer.Option(
            metavar="WHEN", help="Time 0: experiment, series, or a date such as 2024-05-31."
        ),
    ] = "experiment"
    format: Annotated[
        list[str] | None,
        typer.Option(metavar="svg|pdf|none", help="Of the figures. Both by default."),
    ] = None
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="The movies' frames per second.")
    ] = None
    no_excel: Annotated[bool, typer.Option("--no-excel", help="Write no workbook.")] = False
    no_movies: Annotated[bool, typer.Option("--no-movies", help="Write no movies.")] = False
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False

    def publication(self) -> Publication:
        from napari_leafseg.io.publishing.choices import FORMATS, Chart, Publication

        if self.rank and not self.leaf_trait:
            raise typer.BadParameter("give a --leaf-trait to draw too.", param_hint="--rank")
        by = _chosen(self.by) if self.by else None
        formats = _chosen([x.lower() for x in self.format]) if self.format else FORMATS
        if (self.trait or self.leaf_trait) and self.no_report and not formats:
            raise typer.BadParameter(
                "a figure needs a format or the report.", param_hint="--format"
            )
        ranks = tuple(self.rank or ())
        charts = (
            *(Chart(x, "plants", (), by, self.since) for x in self.trait or ()),
            *(Chart(x, "leaves", ranks, by, self.since) for x in self.leaf_trait or ()),
        )
        return Publication(
            excel=not self.no_excel,
            report=not self.no_report,
            movies=not self.no_movies,
            formats=formats,
            charts=charts,
            by=by,
            since=self.since,
            fps=self.fps,
        )


def _chosen(names: list[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name.lower() != "none")


@with_option_groups
def export(
    project: Annotated[Path, typer.Argument(help="A .leafseg file, or an output folder.")],
    out: OutDir,
    publishing: PublishingOptions,
    samples: SheetOptions,
    trays: TrayOptions,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Look here for images that are missing.")
    ] = None,
) -> None:
    """Write a project's tables, labels, overlays, figures, movies and report, with its corrections.

    A sample sheet, pots or a scale that are given here are saved in the project.
    """
    publication, sheet, scale = publishing.publication(), samples.read(), trays.scale()
    from napari_leafseg.io.experiments.sheets import save_sheet
    from napari_leafseg.io.exports import export_project
    from napari_leafseg.io.imaging.folders import PROJECT_NAME
    from napari_leafseg.io.output.output_folder import earlier_run
    from napari_leafseg.io.store.pot_finding import set_layouts
    from napari_leafseg.io.store.project import Project
    from napari_leafseg.io.store.relocating import relocate
    from napari_leafseg.io.upkeep import update_tables

    path, warnings = project / PROJECT_NAME if project.is_dir() else project, []
    earlier_run(out)
    if images:
        with Project(path) as opened, progress_bar("Searching") as progress:
            say(str(relocate(opened, images, progress)))
    if sheet or scale or trays.pots:
        with Project(path) as opened, progress_bar("Saving") as progress:
            if sheet:
                save_sheet(opened, sheet)
            if scale or trays.pots:
                warnings += set_layouts(opened, pots=trays.pots, scale=scale, progress=progress)
            if path.resolve().parent != out.resolve():
                warnings += update_tables(opened, progress)
    with Project(path, read_only=True) as opened, progress_bar("Exporting") as progress:
        problems = export_project(opened, out, progress, only_changes=True, publication=publication)
    warnings += earlier_run(out)["warnings"]
    say(
        *(f"Warning: {warning}" for warning in dict.fromkeys(warnings) if warning not in problems),
        *(f"Error: {problem}" for problem in problems),
        f"The results are in {out}",
    )
    raise typer.Exit(bool(problems))
