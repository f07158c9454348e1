"""The options that say how values become °C, and how a leaf's temperature is measured."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from napari_leafseg.io.imaging.units import Thermal
    from napari_leafseg.traits.references import Logger, Reference
    from napari_leafseg.traits.temperatures import Measuring


@dataclass(frozen=True)
class ThermalOptions:
    unit: Annotated[
        Literal["celsius", "kelvin", "fahrenheit", "none"] | None,
        typer.Option(
            help="The unit of files that state none. With none, nothing is a temperature."
        ),
    ] = None
    scale: Annotated[
        float | None,
        typer.Option(metavar="K", help="Kelvin (or --unit) for each count, such as 0.04."),
    ] = None
    emissivity: Annotated[float | None, typer.Option(help="For FLIR JPEGs: up to 1.")] = None
    distance: Annotated[float | None, typer.Option(metavar="M", help="For FLIR JPEGs: metres.")] = (
        None
    )
    humidity: Annotated[
        float | None, typer.Option(metavar="%", help="For FLIR JPEGs: percent.")
    ] = None
    air: Annotated[
        float | None, typer.Option(metavar="C", help="For FLIR JPEGs: the air, in °C.")
    ] = None
    reflected: Annotated[
        float | None,
        typer.Option(metavar="C", help="For FLIR JPEGs: reflected temperature, in °C."),
    ] = None

    def thermal(self) -> Thermal:
        from napari_leafseg.io.imaging.flir import Conditions
        from napari_leafseg.io.imaging.units import Thermal, Unit

        flir = Conditions(self.emissivity, self.distance, self.humidity, self.air, self.reflected)
        return Thermal(Unit(self.unit) if self.unit else None, self.scale, flir)


@dataclass(frozen=True)
class MeasuringOptions:
    edge: Annotated[
        int,
        typer.Option(
            metavar="PIXELS", help="The rim of mixed pixels to leave out of temperatures."
        ),
    ] = 1
    min_pixels: Annotated[
        int, typer.Option(help="A leaf with fewer unmixed pixels has no temperature.")
    ] = 5

    def measuring(self) -> Measuring:
        from napari_leafseg.traits.temperatures import Measuring

        return Measuring(self.edge, self.min_pixels)


@dataclass(frozen=True)
class ReferenceOptions(MeasuringOptions):
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=ROW,COL,...",
            help="A region, such as wet or dry: a polygon, two corners of a rectangle, or an id in "
            "--reference-labels. Repeat for more.",
        ),
    ] = None
    reference_labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A label image of the reference regions.")
    ] = None
    min_span: Annotated[
        float,
        typer.Option(metavar="K", help="The least dry minus wet for which indices are given."),
    ] = 1.0
    logger: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="References and air conditions, joined by time."),
    ] = None
    logger_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HEADING", help="The column for wet, dry, air, humidity or another."
        ),
    ] = None
    logger_time_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="The logger's times, such as '%d/%m/%Y %H:%M' or "
            "'seconds since 2024-05-01 08:00'.",
        ),
    ] = None

    @property
    def files(self) -> list[Path]:
        """Those that may lie among the frames, and are none."""
        return [path for path in (self.reference_labels, self.logger) if path]

    def measuring(self) -> Measuring:
        from napari_leafseg.traits.temperatures import Measuring

        regions = _references(self.reference or [], self.reference_labels)
        logger = _logger(self.logger, self.logger_column or [], self.logger_time_format)
        return Measuring(self.edge, self.min_pixels, self.min_span, regions, logger)


def _references(texts: list[str], labels: Path | None) -> tuple[Reference, ...]:
    import numpy as np

    from napari_leafseg.io.imaging.images import read_labels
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


def _logger(path: Path | None, columns: list[str], time_format: str | None) -> Logger | None:
    if (columns or time_format) and not path:
        raise typer.BadParameter("give the logger's file too.", param_hint="--logger")
    if not all("=" in text for text in columns):
        raise typer.BadParameter("give NAME=HEADING, such as wet=T2.", param_hint="--logger-column")
    from napari_leafseg.io.timelapse.loggers import read_logger

    named = dict(text.split("=", 1) for text in columns)
    return read_logger(path, named, time_format) if path else None
