"""Training scenes: simulated ones, and real plants set on simulated ground."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from open_data import OpenPlant

from napari_leafseg import simulate
from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.training.examples import Example, random_matrix, view

SCENE = 288
KINDS = {"plant": 0.49, "seedling": 0.11, "tray": 0.07, "ground": 0.02, "real": 0.31}


def random_scene(plants: list[OpenPlant], rng: np.random.Generator) -> Example:
    seed = int(rng.integers(1_000_000, 2**31))  # lower seeds are left for tests and benchmarks
    # Most plants are near the size at which leaves are read; the rest teach finding them.
    diameter = float(np.exp(rng.uniform(*np.log((130, 440) if rng.random() < 0.85 else (24, 130)))))
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    if kind == "seedling":
        return seedling_scene(seed, rng)
    if kind == "real":
        return real_scene(plants, diameter, seed, rng)
    if kind == "ground":
        return Example.from_plants(as_rgb8(simulate.simulate_ground(seed, SCENE)), [])
    if kind == "tray":
        count = int(rng.integers(2, 5))
        scene = simulate.simulate_tray(seed, rows=count, columns=count, pitch=SCENE // count + 8)
    else:
        scene = simulate.simulate_plant(seed, size=SCENE, diameter=diameter)
    return Example.from_scene(scene)


def unseen_scenes(held_out: list[OpenPlant], count: int) -> Iterator[Example]:
    """Yield scenes to calibrate on, with seeds and real plants that the network has not met."""
    rng = np.random.default_rng(1)
    for seed in range(500_000, 500_000 + count):
        diameter = rng.uniform(100, 380)
        match seed % 10:
            case 0 | 1:
                yield seedling_scene(seed, rng)
            case 2 | 3 | 4:
                yield Example.from_scene(simulate.simulate_plant(seed, size=416, diameter=diameter))
            case 5 | 6:
                yield real_scene(held_out, diameter, seed, rng, size=416)
            case 7:
                small = rng.uniform(20, 70)
                yield Example.from_scene(simulate.simulate_tray(seed, pitch=200, diameter=small))
            case _:
                yield Example.from_plants(as_rgb8(simulate.simulate_ground(seed, 416)), [])


def seedling_scene(seed: int, rng: np.random.Generator) -> Example:
    """Few leaves on few pixels: without these, the network sees a crowded heart in any blur."""
    scene = simulate.simulate_plant(
        seed,
        size=SCENE,
        diameter=float(np.exp(rng.uniform(*np.log((45, 240))))),
        form=str(rng.choice(["brassica", "arabidopsis", "tobacco"], p=[0.7, 0.2, 0.1])),
        leaf_count=int(rng.integers(2, 7)),
    )
    return Example.from_scene(scene)


def real_scene(
    plants: list[OpenPlant], diameter: float, seed: int, rng: np.random.Generator, size: int = SCENE
) -> Example:
    # Aberystwyth has few plants, but they are in colour and labelled right to the centre.
    source = "aberystwyth" if rng.random() < 0.6 else "letra"
    choices = [plant for plant in plants if plant.source == source]
    plant = choices[rng.integers(len(choices))]
    zoom = min(diameter / plant.example.diameters[plant.leaf], 3.5)
    middle = plant.example.centres[plant.leaf] + rng.normal(0, 15 / zoom, 2)
    example = view(plant.example, middle, random_matrix(rng, zoom), size)
    ids = np.unique(np.append(example.labels.clip(0), 0))
    renumbered = np.where(example.labels < 0, -1, np.searchsorted(ids, example.labels))
    image = example.image
    if rng.random() < (0.7 if source == "letra" else 0.92):
        cutout = image[..., 0] if source == "letra" else image
        image = as_rgb8(simulate.transplant(seed, cutout, example.labels != 0))
    return replace(
        example,
        image=image,
        labels=renumbered.astype(np.int16),
        centres=example.centres[ids],
        diameters=example.diameters[ids],
    )
