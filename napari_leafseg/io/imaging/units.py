"""Whether an image's values are temperatures, and how they become °C."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from unicodedata import normalize

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import JPEG_SUFFIXES, ZERO_C, Conditions

USUAL_MEDIAN_C = 5, 60
"""A unit is assumed only for such a scene. Ratios such as Fv/Fm and NPQ lie below."""
USUAL_RANGE_C = -50, 100
POSSIBLE_MEDIAN_C = -80, 150
FLAWS = "unreadable image", "impossible temperatures"

_LIMITS = {
    "emissivity": (0.01, 1, ""),
    "distance": (0, 10_000, " m"),
    "humidity": (0, 100, " %"),
    "air": (-80, 100, " °C"),
    "reflected": (-150, 200, " °C"),
}


class Unit(StrEnum):
    CELSIUS = "celsius"
    KELVIN = "kelvin"
    FAHRENHEIT = "fahrenheit"
    NONE = "none"


@dataclass(frozen=True)
class Thermal:
    """What the user says about the values in her files."""

    unit: Unit | None = None
    """For files that state none. `Unit.NONE` turns temperatures off for all files."""
    scale: float | None = None
    """Degrees for each count: of `unit`, or else of kelvin."""
    conditions: Conditions = field(default_factory=Conditions)
    """For FLIR JPEGs."""
    assumed: Unit | None = None
    """What the values of a whole sequence suggest. Without it each image is judged alone."""

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < np.inf:
            raise LeafsegError("The scale must be above 0, such as 0.04 K for each count.")
        for name, (low, high, unit) in _LIMITS.items():
            value = getattr(self.conditions, name)
            if value is not None and not low <= value <= high:
                raise LeafsegError(f"{name.title()} must be from {low} to {high}{unit}: {value:g}.")
        if 0 < (self.conditions.humidity or 0) < 1:
            raise LeafsegError("Give the humidity in %, such as 55, and not as a fraction.")

    def unused(self, path: Path | None) -> list[str]:
        """Return a warning if FLIR's settings are given for a file that is no JPEG."""
        given = [name for name, value in vars(self.conditions).items() if value is not None]
        if not given or (path and path.suffix.lower() in JPEG_SUFFIXES):
            return []
        return [f"Only FLIR JPEGs can be corrected, so this has no effect: {', '.join(given)}."]


@dataclass(frozen=True, eq=False)
class Reading:
    """One image as it is shown, segmented and measured."""

    image: np.ndarray
    """Float32 °C with NaN for no data, unless `unit` is `Unit.NONE`: then the file's own values."""
    unit: Unit
    """The unit of the file's values."""
    why: str
    """A sentence on how the unit was chosen, or on why there are no temperatures."""

    @property
    def celsius(self) -> np.ndarray | None:
        return None if self.unit is Unit.NONE else self.image


class ImpossibleImage(LeafsegError):
    """The values of a thermal image cannot be temperatures."""


def flaw_of(error: LeafsegError) -> str:
    """Return the note for a frame whose reading raised `error`."""
    return FLAWS[isinstance(error, ImpossibleImage)]


def interpret(values: np.ndarray, stated: Unit | None, thermal: Thermal, name: str) -> Reading:
    """Return the reading of the image called `name`, whose file may have `stated` a unit."""
    unit, scale, why = _choose(values, stated, thermal)
    if unit is Unit.NONE:
        return Reading(values, unit, why)
    with np.errstate(over="ignore", invalid="ignore"):  # some programs mark no data with 1e308
        celsius = to_celsius(values * np.float64(scale), unit).astype(np.float32)
    known = np.isfinite(celsius) & (celsius > 0.01 - ZERO_C)  # 0 K and -9999 stand for no data
    if not (known.any() and values.any()):  # a dropped frame is all 0, which is not 0 °C
        raise ImpossibleImage(f"{name} has no pixel with a temperature.")
    median = np.median(_sample(celsius[known]))
    if not POSSIBLE_MEDIAN_C[0] <= median <= POSSIBLE_MEDIAN_C[1]:
        hint = " Check the scale and the unit." if thermal.scale or thermal.unit else ""
        raise ImpossibleImage(f"{name} is impossible: it reads about {median:.0f} °C.{hint}")
    celsius[~known] = np.nan
    return Reading(celsius, unit, why)


def to_celsius(values: np.ndarray, unit: Unit) -> np.ndarray:
    if unit is Unit.FAHRENHEIT:
        return (values - 32) / 1.8
    return values - ZERO_C if unit is Unit.KELVIN else values


def plausible_unit(values: np.ndarray) -> Unit:
    """Return the unit in which one channel of fractional values is a usual scene, if any."""
    if values.ndim != 2 or values.dtype.kind != "f":
        return Unit.NONE
    sample = _sample(values[np.isfinite(values) & (values > -ZERO_C) & (values != 0)])
    if np.array_equal(sample, np.rint(sample)):  # counts or grey levels, saved as floats
        return Unit.NONE
    for unit in Unit.CELSIUS, Unit.KELVIN:
        low, median, high = to_celsius(np.percentile(sample, [1, 50, 99]), unit)
        usual = USUAL_MEDIAN_C[0] <= median <= USUAL_MEDIAN_C[1]
        if usual and USUAL_RANGE_C[0] <= low and high <= USUAL_RANGE_C[1]:
            return unit
    return Unit.NONE


def unit_in(text: str) -> Unit | None:
    """Return the unit that a header states, as in `TempUnit=°C`, `T [K]` or `Air (deg F)`."""
    degree = r"(?:[°\ufffd]|deg(?:rees?)?)[ _]?"
    pattern = (
        rf"(?:unit\w*\W+(?:{degree})?|{degree}|[(\[](?=[CFK][)\]])|\b(?=celsius|kelvin|fahrenheit))"
        r"(c(?:elsius)?|k(?:elvin)?|f(?:ahrenheit)?)\b"
    )
    text = normalize("NFKC", re.sub("[º˚]", "°", text))  # which spells out ℃ and ℉
    # A line that names the unit outranks others, such as the air's temperature in °C.
    for line in sorted(text.splitlines(), key=lambda line: "unit" not in line.lower()):
        if found := re.search(pattern, line, re.IGNORECASE):
            return next(unit for unit in Unit if unit.startswith(found[1].lower()))
    return None


def _choose(values: np.ndarray, stated: Unit | None, thermal: Thermal) -> tuple[Unit, float, str]:
    if thermal.unit is Unit.NONE:
        return Unit.NONE, 1, "No temperatures: they were turned off."
    if values.ndim == 3:
        why = "photos hold none. If these are false-colour pictures, give the radiometric files."
        return Unit.NONE, 1, f"No temperatures: {why}"
    if stated:
        return stated, 1, f"Temperatures are in {stated}, as the file states."
    if thermal.scale:
        unit: Unit = thermal.unit or Unit.KELVIN
        return unit, thermal.scale, f"Each count is {thermal.scale:g} {unit}, as given."
    if thermal.unit:
        return thermal.unit, 1, f"Temperatures are in {thermal.unit}, as given."
    unit = thermal.assumed or plausible_unit(values)
    if unit is not Unit.NONE:
        return unit, 1, f"Temperatures are taken to be in {unit}, judging by their values."
    if values.dtype == np.uint8:
        why = "an 8-bit picture holds none. They need the radiometric files."
    elif values.dtype.kind == "f":
        why = "the values are not usual for °C or kelvin. If they are temperatures, give the unit."
    else:
        why = "whole numbers need a scale, such as 0.01 or 0.04 K for each count."
    return unit, 1, f"No temperatures: {why}"


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 5000 + 1]
