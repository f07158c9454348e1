"""The commands that turn images into an output folder: `segment`, `track` and `measure`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from napari_leafseg.cli.console import batch_progress, conclude, progress_bar, say
from napari_leafseg.cli.experiment import (
    GroupingOptions,
    SheetOptions,
    TimeOptions,
    TrayOptions,
    with_option_groups,
)
from napari_leafseg.cli.options import (
    Interval,
    MethodName,
    ModelFile,
    OutDir,
    Publish,
    Scheduler,
    Start,
    WorkerCount,
)
from napari_leafseg.cli.parsing import clock_from, point_from
from napari_leafseg.cli.thermal import MeasuringOptions, ReferenceOptions, ThermalOptions


@with_option_groups
def segment(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    out: OutDir,
    timing: TimeOptions,
    samples: SheetOptions,
    trays: TrayOptions,
    camera: ThermalOptions,
    rims: MeasuringOptions,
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
    publish: Publish = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the leaves in images, and write labels, tables and overlays."""
    centres = [point_from(text) for text in centre or ()]
    from napari_leafseg.batch import Stills, Workers, run_batch
    from napari_leafseg.io.models import load_model
    from napari_leafseg.io.publishing.choices import Publication
    from napari_leafseg.leaves import Method

    with batch_progress("Segmenting") as progress:
        report = run_batch(
            Stills(images, Method(method), masks, outlines, centres, timing.choices()),
            out,
            model=load_model(model) if model else None,
            thermal=camera.thermal(),
            measuring=rims.measuring(),
            sheet=samples.read(),
            pots=trays.pots,
            scale=trays.scale(),
            publication=Publication() if publish else None,
            workers=Workers(workers, scheduler, say),
            progress=progress,
        )
    conclude(report)


@with_option_groups
def track(
    frames: Annotated[
        list[Path], typer.Argument(help="A folder of one or many series, stacks, or frames.")
    ],
    out: OutDir,
    grouping: GroupingOptions,
    timing: TimeOptions,
    samples: SheetOptions,
    trays: TrayOptions,
    camera: ThermalOptions,
    references: ReferenceOptions,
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
    publish: Publish = False,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Follow each leaf through time-lapses, and write labels, tables and overlays."""
    began, step = clock_from(start, interval)
    from napari_leafseg.batch import TimeLapses, Workers, run_batch
    from napari_leafseg.io.imaging.folders import PROJECT_NAME
    from napari_leafseg.io.models import load_model
    from napari_leafseg.io.output.output_folder import outputs_in
    from napari_leafseg.io.publishing.choices import Publication
    from napari_leafseg.leaves import TrackMethod

    thermal, measuring = camera.thermal(), references.measuring()
    sheet, millimetres, pool = samples.read(), trays.scale(), Workers(workers, scheduler, say)
    others = [path for path in (init, *references.files, samples.sheet) if path]
    with batch_progress("Reading times") as progress:
        plan = grouping.plan(
            frames,
            timing.choices(began, step),
            project=out / PROJECT_NAME,
            sheet=sheet,
            exclude=[*others, *outputs_in(out)],
            progress=progress,
        )
    with batch_progress("Tracking") as progress:
        report = run_batch(
            TimeLapses(plan, TrackMethod(method), init, first, last),
            out,
            model=load_model(model) if model else None,
            thermal=thermal,
            measuring=measuring,
            pots=trays.pots,
            scale=millimetres,
            publication=Publication() if publish else None,
            workers=pool,
            progress=progress,
        )
    conclude(report)


@with_option_groups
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
    samples: SheetOptions,
    trays: TrayOptions,
    camera: ThermalOptions,
    references: ReferenceOptions,
    start: Start = None,
    interval: Interval = None,
) -> None:
    """Measure the leaves of label images, exactly as they are given."""
    began, step = clock_from(start, interval)
    from napari_leafseg.measuring import measure_files

    thermal, measuring = camera.thermal(), references.measuring()
    with progress_bar("Measuring") as progress:
        report = measure_files(
            images,
            labels,
            out,
            thermal=thermal,
            measuring=measuring,
            start=began,
            interval=step,
            exclude=[path for path in (*references.files, samples.sheet) if path],
            sheet=samples.read(),
            pots=trays.pots,
            scale=trays.scale(),
            progress=progress,
        )
    conclude(report)
