"""The temperatures of leaves and references, and the stress indices between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import or_
from statistics import fmean

import numpy as np
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.leaves import Frame
from napari_leafseg.traits.columns import Row
from napari_leafseg.traits.references import HUMIDITY, Kind, Logger, Reference

TEMPERATURE_COLUMNS = (
    "temp_mean_c",
    "temp_median_c",
    "temp_min_c",
    "temp_max_c",
    "temp_sd_c",
    "temp_pixels",
    "temp_note",
)
MAX_EDGE = 50


@dataclass(frozen=True, eq=False)
class Measuring:
    """How the temperatures of a series are measured, and what they are compared with."""

    edge: int = 1
    """Pixels this near to anything else, be it another leaf, are mixed and left out."""
    min_pixels: int = 5
    """A leaf with fewer unmixed pixels has no temperature."""
    min_span: float = 1.0
    """In K. Where dry minus wet is smaller, there are no indices."""
    references: tuple[Reference, ...] = ()
    logger: Logger | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.edge <= MAX_EDGE:
            raise LeafsegError(f"The edge must be from 0 to {MAX_EDGE} pixels.")
        if self.min_pixels < 1 or not 0 < self.min_span < np.inf:
            raise LeafsegError("The fewest pixels and the least dry minus wet must be above 0.")
        for region in self.references:
            if self.logger and region.name in self.logger.readings:
                raise LeafsegError(
                    f"Both a region and a column of {self.logger.name} are called {region.name}. "
                    "Give one of them another name."
                )

    def or_comparisons_of(self, earlier: Measuring) -> Measuring:
        """Return these settings, with the references and logger of `earlier` if they lack any."""
        references, logger = self.references or earlier.references, self.logger or earlier.logger
        return replace(self, references=references, logger=logger)

    def doubts(self, shape: Sequence[int], times: Sequence[str | None]) -> list[str]:
        """Return warnings of references that will stay empty in frames of this shape and times."""
        doubts = [
            f"The reference {region.name} lies outside the image. Points are (row, column)."
            for region in self.references
            if not rasterise(region.polygon, (shape[0], shape[1])).area
        ]
        if self.logger and not any(times):
            doubts.append(f"{self.logger.name} is not used, because the frames have no times.")
        elif self.logger and (missed := [t for t in times if t and not self.logger.at(t)]):
            doubts.append(
                f"{self.logger.name} has no readings for {len(missed)} of {len(times)} frames, "
                f"the first at {missed[0]}. Check both clocks."
            )
        return doubts

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each reference, drawn or logged, by name."""
        logged = self.logger.readings if self.logger else {}
        drawn = {region.name: region.kind for region in self.references}
        return drawn | {name: Kind.of(name) for name in logged if name != HUMIDITY}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `compare` fills."""
        kinds = self.kinds
        columns = [f"{part}_{name}_c" for name in kinds for part in ("ref", "temp_minus")]
        if self.logger and HUMIDITY in self.logger.readings:
            columns.append("humidity_pct")
        return (*columns, *(("cwsi", "ig") if {Kind.WET, Kind.DRY} <= {*kinds.values()} else ()))


def temperatures(pixels: Region, celsius: np.ndarray, measuring: Measuring) -> Row:
    """Return `TEMPERATURE_COLUMNS` of some pixels of an (H, W) image, whose NaN are left out."""
    inner = pixels.mask
    if measuring.edge and inner.size:
        inner = ndimage.binary_erosion(inner, _disc(measuring.edge))
    values = celsius[pixels.slices][inner]
    values = np.sort(values[np.isfinite(values)]).astype(float)
    row: Row = dict.fromkeys(TEMPERATURE_COLUMNS)
    count = len(values)
    if count < measuring.min_pixels:
        no_data = np.count_nonzero(inner) >= measuring.min_pixels
        note = "too few pixels with data" if no_data else "too few unmixed pixels"
        return row | {"temp_pixels": count, "temp_note": note}
    return row | {
        "temp_mean_c": float(values.mean()),
        "temp_median_c": float(values[count // 2] + values[(count - 1) // 2]) / 2,
        "temp_min_c": float(values[0]),
        "temp_max_c": float(values[-1]),
        "temp_sd_c": float(values.std(ddof=1)) if count > 1 else None,
        "temp_pixels": count,
    }


def plant_temperature(leaves: Sequence[Row]) -> Row:
    """Return the mean of the unmixed pixels of those leaves' rows that have a temperature."""
    known = [row for row in leaves if row.get("temp_mean_c") is not None]
    if not known:
        return {"temp_mean_c": None, "temp_pixels": None}
    means, counts = np.array([(x["temp_mean_c"], x["temp_pixels"]) for x in known], float).T
    return {
        "temp_mean_c": float(np.average(means, weights=counts)),
        "temp_pixels": int(counts.sum()),
    }


def reference_rows(
    frame: Frame, celsius: np.ndarray, transform: np.ndarray | None, measuring: Measuring
) -> list[Row]:
    """Return a row for each named region: its `reference`, `kind` and `TEMPERATURE_COLUMNS`.

    What a leaf covers of a region is left out.
    """
    rows: list[Row] = []
    for name, kind in {region.name: region.kind for region in measuring.references}.items():
        row: Row = {"reference": name, "kind": kind.value}
        if transform is None:
            note: Row = {"temp_note": "frame not registered"}
            rows.append(row | dict.fromkeys(TEMPERATURE_COLUMNS) | note)
            continue
        parts = (r.carried(transform) for r in measuring.references if r.name == name)
        pixels = reduce(or_, (rasterise(polygon, frame.shape) for polygon in parts))
        for leaf in frame.leaves:
            pixels -= leaf.pixels
        rows.append(row | temperatures(pixels, celsius, measuring))
    return rows


def compare(leaf: float | None, references: dict[str, float], measuring: Measuring) -> Row:
    """Return `measuring.columns` for a leaf's mean in °C, given the references with a value."""
    row: Row = dict.fromkeys(measuring.columns)
    by_kind: dict[Kind, list[float]] = {kind: [] for kind in Kind}
    for name, kind in measuring.kinds.items():
        if name in references:
            row[f"ref_{name}_c"] = references[name]
            row[f"temp_minus_{name}_c"] = None if leaf is None else leaf - references[name]
            by_kind[kind].append(references[name])
    if HUMIDITY in references:
        row["humidity_pct"] = references[HUMIDITY]
    if leaf is not None and by_kind[Kind.WET] and by_kind[Kind.DRY]:
        wet, dry = fmean(by_kind[Kind.WET]), fmean(by_kind[Kind.DRY])
        if dry - wet >= measuring.min_span:
            row["cwsi"] = (leaf - wet) / (dry - wet)
            row["ig"] = (dry - leaf) / (leaf - wet) if leaf > wet else None
    return row


@cache
def _disc(radius: int) -> np.ndarray:
    return np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius
