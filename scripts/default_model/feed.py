"""A pool of recent training crops on the GPU, which all other cores keep renewing."""

import os
from collections.abc import Iterator
from threading import Event, Thread

import numpy as np
import torch
from open_data import OpenPlant
from scenes import random_scene
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from napari_leafseg.training.examples import random_crop
from napari_leafseg.training.targets import targets_of

Batch = dict[str, torch.Tensor]
"""`image` and the fields of `Targets`, each as (crops, channels, rows, columns)."""

SIDE = 256
MOST_LEAVES = 47
_CROPS_PER_SCENE = 2
_CHUNK = 8


class Crops(IterableDataset):
    def __init__(self, plants: list[OpenPlant]) -> None:
        self.plants = plants

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        rng = np.random.default_rng(get_worker_info().id)
        while True:
            scene = random_scene(self.plants, rng)
            for _ in range(_CROPS_PER_SCENE):
                crop = random_crop(scene, rng, SIDE)
                targets = targets_of(crop)
                ids = np.searchsorted(np.union1d(targets.labels, 0), targets.labels)
                yield {
                    "image": np.moveaxis(crop.image, -1, 0).copy(),
                    "labels": ids.clip(max=MOST_LEAVES + 1).astype(np.uint8)[None],
                    "fine": targets.fine.astype(np.float16),
                    "weights": targets.weights.astype(np.float16),
                    "direction": targets.direction.astype(np.float16),
                    "centre": targets.centre.astype(np.float16)[None],
                }


class Feed:
    def __init__(self, plants: list[OpenPlant], device: torch.device, capacity: int) -> None:
        self.made, self._capacity, self._device = 0, capacity, device
        self._pool: Batch = {}
        workers = max(1, (os.cpu_count() or 1) - 1)
        pinned = device.type == "cuda"  # or else each copy waits for the training step
        loader = DataLoader(Crops(plants), _CHUNK, num_workers=workers, pin_memory=pinned)
        self._chunks = iter(loader)
        while self.made < min(capacity, 512):
            self._store()
        self._stop = Event()
        self._thread = Thread(target=self._renew, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def batch(self, rng: np.random.Generator, count: int, side: int) -> Batch:
        """Return squares of random crops, all mirrored in the same one of eight ways."""
        chosen = torch.randint(min(self.made, self._capacity), (count,), device=self._device)
        corner = rng.integers((SIDE - side) // 2 + 1, size=2) * 2
        flips = np.flatnonzero(rng.random(2) < 0.5).tolist()
        transposed, batch = rng.random() < 0.5, {}
        for name, pool in self._pool.items():
            step = SIDE // pool.shape[-1]
            rows, columns = (slice(at // step, (at + side) // step) for at in corner)
            part = pool[:, :, rows, columns][chosen].flip([axis + 2 for axis in flips]).float()
            batch[name] = part.transpose(2, 3) if transposed else part
        for axis in flips:
            batch["direction"][:, axis] *= -1
        if transposed:
            batch["direction"] = batch["direction"].flip(1)
        return batch

    def _renew(self) -> None:
        while not self._stop.is_set():
            self._store()

    def _store(self) -> None:
        at = self.made % self._capacity
        for name, chunk in next(self._chunks).items():
            if name not in self._pool:
                shape = self._capacity, *chunk.shape[1:]
                self._pool[name] = chunk.new_empty(shape, device=self._device)
            self._pool[name][at : at + _CHUNK].copy_(chunk, non_blocking=True)
        self.made += _CHUNK
