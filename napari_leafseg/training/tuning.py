"""Fine-tune the evidence network on a user's plants, within a time limit."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_leafseg.progress import Progress
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.threads import in_threads
from napari_leafseg.training.collage import collage
from napari_leafseg.training.descent import descend
from napari_leafseg.training.examples import Example, batch_shape, random_square, recoloured
from napari_leafseg.training.graph import TrainableNetwork
from napari_leafseg.training.lessons import Lesson


@dataclass(frozen=True)
class Recipe:
    rate: float
    steps_per_plant: int
    """More would only learn the few plants by heart."""
    batch: tuple[int, int] | None
    """(crops, side), or None to vary them."""
    simulated: float
    """The share of crops that come from the simulator, so that other plants are not forgotten."""
    collages: float
    """The share of her crops that get further leaves."""


QUICK = Recipe(rate=0.0004, steps_per_plant=250, batch=(2, 192), simulated=0.0, collages=0.6)
THOROUGH = Recipe(rate=0.003, steps_per_plant=400, batch=None, simulated=0.1, collages=0.5)

_SURVEY_SHARE = 0.12


def tune(
    network: TrainableNetwork,
    lessons: list[Lesson],
    recipe: Recipe,
    seconds: float,
    progress: Progress,
) -> int:
    """Train `network` in place, and return the number of steps taken."""
    rng = np.random.default_rng(0)
    began = time.monotonic()

    def batches() -> Iterator[tuple[float, list[Example]]]:
        steps = recipe.steps_per_plant * len(lessons)
        for step in range(steps):
            fraction = max(step / steps, (time.monotonic() - began) / seconds if step else 0)
            if fraction >= 1:
                return
            progress(fraction)
            count, size = recipe.batch or batch_shape(rng)
            yield fraction, in_threads(partial(_crop, lessons, recipe, size), rng.spawn(count))

    return sum(1 for _ in descend(network, batches(), recipe.rate))


def _crop(lessons: list[Lesson], recipe: Recipe, size: int, rng: np.random.Generator) -> Example:
    if rng.random() < recipe.simulated:
        seed = int(rng.integers(1_000_000, 2**31))
        scene = simulate_plant(seed, size=size, diameter=rng.uniform(150, 380))
        return Example.from_scene(scene)
    lesson = lessons[rng.integers(len(lessons))]
    # Some crops keep the network able to find the plant from afar.
    zoom = rng.uniform(0.3, 0.7) if rng.random() < _SURVEY_SHARE else np.exp(rng.normal(0, 0.22))
    crop = random_square(lesson.example, rng, size, float(zoom * lesson.zoom))
    if rng.random() < recipe.collages:
        crop = collage(crop, lesson.example, float(zoom * lesson.zoom), rng)
    return recoloured(crop, rng)
