"""The `.leafmodel` file: a zip of a JSON manifest, arrays, and the ONNX network."""

import io
import json
import zipfile
from dataclasses import asdict, astuple
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.channels import COARSE_CHANNELS, FINE_CHANNELS, STRIDE
from napari_leafseg.io.files import replacing
from napari_leafseg.model import Calibration, Model, Scorer
from napari_leafseg.shape.kernel import Kernel
from napari_leafseg.shape.prior import POINTS, ShapePrior
from napari_leafseg.snake.densities import Densities

FORMAT = "leafmodel"
VERSION = 1
_LARGEST_BYTES = 500_000_000
_SAMPLES = "on_outlines", "everywhere", "bends"


@cache
def default_model() -> Model:
    """Return the model that ships with the package."""
    shipped = files("napari_leafseg") / "default.leafmodel"
    return model_from_bytes(shipped.read_bytes(), shipped.name)


def load_model(path: Path | str) -> Model:
    try:
        with Path(path).open("rb") as file:
            return _read(file, str(path))
    except OSError as error:
        raise LeafsegError(f"{path} cannot be read: {error.strerror}.") from error


def model_from_bytes(data: bytes, name: str) -> Model:
    return _read(io.BytesIO(data), name)


def save_model(model: Model, path: Path | str) -> None:
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(model_to_bytes(model))


def model_to_bytes(model: Model) -> bytes:
    """Return the file's content. Equal models give equal bytes."""
    manifest: dict[str, object] = {
        "format": FORMAT,
        "version": VERSION,
        "provenance": model.provenance,
        "kernels": [asdict(kernel) for kernel in model.prior.kernels],
        "rates": model.rates,
        "least_birth": model.least_birth,
        "trims_fringe": model.trims_fringe,
    }
    arrays = {name: scorer.weights for name, scorer in model.calibration._asdict().items()}
    arrays["mean"] = model.prior.mean
    if model.densities:
        manifest["densities"] = {"colour": model.densities.colour}
        arrays |= {f"densities/{name}": getattr(model.densities, name) for name in _SAMPLES}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo has a fixed date.
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=2))
        archive.writestr(zipfile.ZipInfo("network.onnx"), model.onnx)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array, float))
    return buffer.getvalue()


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
    if array.dtype != float or not np.isfinite(array).all():
        raise ValueError(f"{name} is not an array of numbers")
    return array


def _check(model: Model) -> None:
    """Try the parts now, so that a damaged one is not blamed on an image."""
    kernels = [value for kernel in model.prior.kernels for value in astuple(kernel)]
    fine, coarse = model.network.run(np.zeros((STRIDE, STRIDE, 3), np.uint8))
    if not (
        isinstance(model.provenance["name"], str)
        and all(0 < rate < 1 for rate in model.rates)
        and 0 <= model.least_birth <= 1
        and all(0 <= value < np.inf for value in kernels)
        and all(scorer.weights.ndim == 2 for scorer in model.calibration)
        and (len(fine), len(coarse)) == (FINE_CHANNELS, COARSE_CHANNELS)
        and np.isfinite(fine).all()
    ):
        raise ValueError("its parts do not fit together")


def _read(source: BinaryIO, name: str) -> Model:
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_BYTES:
                raise ValueError("too large")
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] != FORMAT:
                raise ValueError("another format")
            if manifest["version"] > VERSION:
                raise LeafsegError(f"{name} was saved by a newer napari-leafseg. Please update.")
            mean, *weights = (_array(archive, array) for array in ("mean", *Calibration._fields))
            densities = None
            if "densities" in manifest:
                on, everywhere, bends = (_array(archive, f"densities/{x}") for x in _SAMPLES)
                densities = Densities(on, everywhere, bends, manifest["densities"]["colour"])
            x, y = (Kernel(**kernel) for kernel in manifest["kernels"])
            covered, bare = manifest["rates"]
            prior = ShapePrior(mean.reshape(POINTS, 2), (x, y))
            onnx, provenance = archive.read("network.onnx"), manifest["provenance"]
            calibration = Calibration(*map(Scorer, weights))
            decoding = float(manifest["least_birth"]), bool(manifest["trims_fringe"])
            model = Model(
                prior, (covered, bare), onnx, calibration, provenance, densities, *decoding
            )
            _check(model)
            return model
    except LeafsegError:
        raise
    except Exception as error:  # zipfile, NumPy and ONNX Runtime raise all kinds on damaged files
        raise LeafsegError(f"{name} is not a leaf model, or is damaged.") from error
