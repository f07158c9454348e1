"""Train the shipped evidence network from scratch, on simulated scenes and the open data."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from open_data import OpenPlant
from scenes import random_scene

from napari_leafseg.training.architecture import new_network
from napari_leafseg.training.descent import descend
from napari_leafseg.training.examples import Example, batch_shape, random_crop
from napari_leafseg.training.torch_network import TorchNetwork

POOL = 400
RATE = 0.007


def train_network(plants: list[OpenPlant], steps: int, checkpoint: Path) -> bytes:
    rng = np.random.default_rng(0)
    network, losses = TorchNetwork(new_network(rng)), []
    for loss in descend(network, _batches(plants, steps, rng), RATE):
        losses.append(loss)
        if len(losses) % 250 == 0:
            print(f"{len(losses) / steps:4.0%}  loss {np.mean(losses[-250:]):.3f}", flush=True)
            checkpoint.write_bytes(network.to_onnx())
    return network.to_onnx()


def _batches(
    plants: list[OpenPlant], steps: int, rng: np.random.Generator
) -> Iterator[tuple[float, list[Example]]]:
    """Scenes cost more than crops, so each stays in a pool for several crops."""
    pool = deque((random_scene(plants, rng) for _ in range(60)), maxlen=POOL)
    for step in range(steps):
        pool.append(random_scene(plants, rng))
        count, size = batch_shape(rng)
        chosen = rng.choice(len(pool), count, replace=False)
        yield step / steps, [random_crop(pool[index], rng, size) for index in chosen]
