"""Learn a model from annotated images."""

import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Annotation, Method, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent, stage
from napari_leafseg.rosette.labelled import LabelledPlant, plants_in_labels
from napari_leafseg.rosette.segment import segment
from napari_leafseg.training import tuning
from napari_leafseg.training.calibration import FEWEST_PLANTS, recalibrate
from napari_leafseg.training.completion import completed
from napari_leafseg.training.densities import learn_densities
from napari_leafseg.training.graph import TrainableNetwork
from napari_leafseg.training.lessons import Lesson, lessons_of
from napari_leafseg.training.numpy_network import NumpyNetwork
from napari_leafseg.training.shapes import chains_of, learn_shapes, rates_of

QUICK_SECONDS = 26.0
THOROUGH_SECONDS = 19.5 * 60
"""These leave time to start and to save, within half a minute and 20 minutes."""
_RESCORING_SECONDS = 25
_LEAST_BIRTH = 0.35  # a fine-tuned network finds more of the small leaves, and more scraps


def train(
    annotations: Sequence[Annotation],
    *,
    method: Method | TrackMethod | str = Method.FULL,
    thorough: bool = False,
    minutes: float | None = None,
    start: Model | None = None,
    progress: Progress = silent,
) -> Model:
    """Return `start`, by default the shipped model, adapted to `annotations`.

    `probabilistic-snake` learns the snakes' densities alone. The other methods learn the shape
    prior, and the densities if there are images. The full one also fine-tunes the evidence network:
    quickly in NumPy, or with `thorough` in PyTorch. `minutes` replaces the time limit of either.
    """
    if method == TrackMethod.CLASSICAL_SNAKE:
        raise LeafsegError("The classical snake learns nothing. Train the probabilistic snake.")
    snake = method == TrackMethod.PROBABILISTIC_SNAKE
    began, full = time.monotonic(), not snake and Method(method) is Method.FULL
    annotations = [annotation for annotation in annotations if annotation.labels.any()]
    _check(annotations, str(method), thorough, minutes)
    start = start or default_model()
    provenance: dict[str, Any] = {
        "name": "trained",
        "method": str(method),
        "images": [annotation.name for annotation in annotations],
        "start": start.provenance,
    }
    densities = learn_densities(annotations, progress if snake else stage(progress, 0, 0))
    if snake and densities is None:
        raise LeafsegError("The labelled leaves are too small to learn from. Label a larger one.")
    start = replace(start, provenance=provenance, densities=densities or start.densities)
    if snake:
        progress(1.0)
        return start
    seconds = 60 * minutes if minutes else THOROUGH_SECONDS if thorough else QUICK_SECONDS
    share = 1.0 if not full else 0.02 if thorough else 0.15
    plants, chains, lessons = list[LabelledPlant](), [], []
    for done, annotation in enumerate(annotations):
        progress(0.5 * share * done / len(annotations))
        found, taught = _read(annotation, start if full else None)
        plants += found
        chains += chains_of(annotation, found)
        lessons += taught
    provenance |= {"plants": len(plants), "leaves": len(chains)}
    model = replace(start, rates=rates_of(plants))
    if chains or not full:
        prior = learn_shapes(chains, start.prior, stage(progress, 0.5 * share, share))
        model = replace(model, prior=prior)
    if full:
        network = _trainable(start.onnx, thorough)
        recipe = tuning.THOROUGH if thorough else tuning.QUICK
        left = max(seconds - (time.monotonic() - began), seconds / 2)
        rescoring = thorough and len(lessons) >= FEWEST_PLANTS
        left -= rescoring * min(_RESCORING_SECONDS, left / 2)
        end = 0.97 if rescoring else 1.0
        steps = tuning.tune(network, lessons, recipe, left, stage(progress, share, end))
        provenance |= {"thorough": thorough, "steps": steps}
        model = replace(model, onnx=network.to_onnx(), least_birth=_LEAST_BIRTH, trims_fringe=False)
        if rescoring:
            model = recalibrate(model, lessons, stage(progress, end, 1))
    progress(1.0)
    return model


def _check(
    annotations: list[Annotation], method: str, thorough: bool, minutes: float | None
) -> None:
    if not annotations:
        raise LeafsegError("There is nothing to learn from: no leaf is labelled.")
    if minutes is not None and not minutes > 0:
        raise LeafsegError("The time limit must be more than 0 minutes.")
    if thorough and method != Method.FULL:
        raise LeafsegError(f"Thorough training is for the full method; {method} has no network.")
    if thorough and not find_spec("torch"):
        raise LeafsegError(
            "Thorough training needs PyTorch. In the napari-leafseg folder, run "
            'pip install ".[thorough]", or use quick training.'
        )
    for annotation in annotations:
        if annotation.image is None and method != Method.MASK_ONLY:
            raise LeafsegError(f"{annotation.name} has no image. Add it, or use mask-only.")
        if annotation.image is not None and annotation.image.shape[:2] != annotation.labels.shape:
            raise LeafsegError(f"The labels of {annotation.name} differ from its image in size.")


def _read(annotation: Annotation, start: Model | None) -> tuple[list[LabelledPlant], list[Lesson]]:
    """Return her plants and, given a model to fine-tune, what its network learns from them."""
    if start is None or annotation.image is None:
        return plants_in_labels(annotation.labels, annotation.centres), []
    found, centres = segment(annotation.image, start), annotation.centres
    if centres is None:  # a few marked leaves do not show where they meet
        centres = np.array([plant.centre for plant in found.plants])
    whole = completed(annotation, found)
    lessons = lessons_of(whole, plants_in_labels(whole.labels, centres), start.network)
    return plants_in_labels(annotation.labels, centres), lessons


def _trainable(onnx: bytes, thorough: bool) -> TrainableNetwork:
    if not thorough:
        return NumpyNetwork(onnx)
    from napari_leafseg.training.torch_network import TorchNetwork

    return TorchNetwork(onnx)
