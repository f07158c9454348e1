"""A series' thermal and measuring settings, to and from what JSON can hold."""

from dataclasses import asdict
from typing import Any

import numpy as np

from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.units import Thermal, Unit
from napari_leafseg.traits.references import Kind, Logger, Reference
from napari_leafseg.traits.temperatures import Measuring


def pack_thermal(thermal: Thermal) -> dict[str, Any]:
    return asdict(thermal)


def unpack_thermal(data: dict[str, Any]) -> Thermal:
    unit, assumed = (data.get(key) and Unit(data[key]) for key in ("unit", "assumed"))
    return Thermal(unit, data.get("scale"), Conditions(**data.get("conditions", {})), assumed)


def pack_measuring(measuring: Measuring, *, with_readings: bool = True) -> dict[str, Any]:
    data = dict(vars(measuring))
    data["references"] = [
        {"name": region.name, "kind": region.kind, "polygon": region.polygon.tolist()}
        for region in measuring.references
    ]
    if (logger := measuring.logger) and with_readings:
        readings = {name: values.tolist() for name, values in logger.readings.items()}
        data["logger"] = {
            "name": logger.name,
            "seconds": logger.seconds.tolist(),
            "readings": readings,
        }
    elif logger:
        data["logger"] = {"name": logger.name, "readings": list(logger.readings)}
    return data


def unpack_measuring(data: dict[str, Any]) -> Measuring:
    references = tuple(
        Reference(region["name"], np.array(region["polygon"], float), Kind(region["kind"]))
        for region in data.get("references", ())
    )
    if logger := data.get("logger"):
        readings = {name: np.array(values, float) for name, values in logger["readings"].items()}
        logger = Logger(logger["name"], np.array(logger["seconds"]), readings)
    numbers = {key: data[key] for key in ("edge", "min_pixels", "min_span") if key in data}
    return Measuring(**numbers, references=references, logger=logger)
