"""Whole scenes: one plant, a tray of them, or bare ground."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from napari_leafseg.errors import LeafsegError
from napari_leafseg.simulate import materials
from napari_leafseg.simulate.camera import pad_crop, photograph
from napari_leafseg.simulate.canvas import Canvas
from napari_leafseg.simulate.forms import FORMS, draw_rosette, draw_wilt
from napari_leafseg.simulate.grounds import GROUNDS, add_pots, add_tag, draw_ground
from napari_leafseg.simulate.modalities import (
    MODALITIES,
    ground_for,
    leaf_colour_for,
    light_for,
    look_for,
)
from napari_leafseg.simulate.surfaces import draw_look
from napari_leafseg.simulate.textures import Point, chance, choose, log_uniform, sometimes, tint
from napari_leafseg.simulate.truth import Scene

BROAD_FORMS = ("brassica", "tobacco", "lettuce")


@dataclass(frozen=True)
class _Planting:
    id: int
    centre: Point
    diameter: float
    leaf_count: int | None = None


def require_at_least(least: float, **values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not value >= least:
            raise LeafsegError(f"The simulator's {name} must be at least {least}, not {value}.")


def _grow(
    rng: Generator,
    ground: np.ndarray,
    plantings: list[_Planting],
    modality: str,
    form: str,
    stress: float | None,
) -> Canvas:
    """Paint plants of one species. Their leaves interleave where they overlap."""
    if stress is None:
        stress = sometimes(rng, 0.24, 0.02, 1.0) ** 1.5
    elif not 0 <= stress <= 1:
        raise LeafsegError(f"The simulator's stress must be between 0 and 1, not {stress}.")
    canvas = Canvas(ground_for(rng, modality, ground), light_for(rng, modality))
    green = leaf_colour_for(rng, modality)
    layers, looks = [], []
    for plant in plantings:
        look = draw_look(rng, green * tint(rng, 0.03), stress, form in BROAD_FORMS)
        looks.append(look_for(rng, modality, look))
        leaves = draw_rosette(rng, form, plant.diameter, plant.leaf_count, draw_wilt(rng, stress))
        base = rng.normal(0, 0.15)
        layers += [(base + i / len(leaves), plant, v, looks[-1]) for i, v in enumerate(leaves)]
    for _, plant, leaf, look in sorted(layers, key=lambda layer: layer[0]):
        canvas.add_leaf(rng, plant.id, plant.centre, plant.diameter, leaf, look)
    for plant, look in zip(plantings, looks, strict=True):
        canvas.blend_heart(rng, plant.centre, plant.diameter)
        if form not in BROAD_FORMS and plant.diameter > 80 and chance(rng, 0.04):
            canvas.add_flower_stalk(rng, plant.centre, plant.diameter, look)
    return canvas


def _neighbours(rng: Generator, main: _Planting, count: int) -> list[_Planting]:
    plantings = []
    start = rng.uniform(0, 2 * math.pi)
    for index in range(count):
        angle = start + 2 * math.pi * (index + rng.uniform(-0.15, 0.15)) / max(count, 4)
        diameter = main.diameter * rng.uniform(0.65, 1.2)
        distance = (main.diameter + diameter) / 2 * rng.uniform(0.65, 1.2)
        row, column = main.centre
        centre = (row + distance * math.sin(angle), column + distance * math.cos(angle))
        plantings.append(_Planting(index + 2, centre, diameter))
    return plantings


def simulate_plant(
    seed: int,
    *,
    size: int = 320,
    diameter: float | None = None,
    modality: str | None = None,
    form: str | None = None,
    stress: float | None = None,
    ground: str | None = None,
    neighbours: int | None = None,
    leaf_count: int | None = None,
) -> Scene:
    """One rosette, plant 1, near the middle of a square image. What is None is drawn at random.

    `size` is the image's side and `diameter` the rosette's span, in pixels. `modality`, `form`
    and `ground` are keys of `MODALITIES`, `FORMS` and `GROUNDS`. `stress` runs from 0 (green)
    to 1. `neighbours` other plants stand round it, and some may fall outside the image.
    `leaf_count` includes the cotyledons and leaves that end up hidden.
    """
    require_at_least(8, size=size, diameter=diameter)
    require_at_least(1, leaf_count=leaf_count)
    require_at_least(0, neighbours=neighbours)
    rng = np.random.default_rng(seed)
    modality, form = choose(rng, MODALITIES, modality), choose(rng, FORMS, form)
    if ground is None and form in BROAD_FORMS and chance(rng, 0.4):
        ground = "foam"
    elif ground is None and form not in BROAD_FORMS and chance(rng, 0.25):
        ground = "moss"
    ground = choose(rng, GROUNDS, ground)
    diameter = size * rng.uniform(0.5, 0.95) if diameter is None else float(diameter)
    slack = 0.02 * size + 0.15 * max(size - diameter, 0)
    centre = (size / 2 + rng.uniform(-slack, slack), size / 2 + rng.uniform(-slack, slack))
    main = _Planting(1, centre, diameter, leaf_count)
    if neighbours is None:
        neighbours = int(rng.choice(5, p=[0.68, 0.17, 0.09, 0.03, 0.03]))
    plantings = [main, *_neighbours(rng, main, neighbours)]
    raster = draw_ground(rng, ground, (size, size), centre, diameter)
    canvas = _grow(rng, raster, plantings, modality, form, stress)
    image = photograph(rng, canvas.raster, modality, diameter)
    if chance(rng, 0.07):
        pad_crop(rng, image, canvas.labels)
    return canvas.scene(image)


def simulate_tray(
    seed: int,
    *,
    rows: int = 2,
    columns: int = 3,
    pitch: int = 160,
    diameter: float | None = None,
    modality: str | None = None,
    form: str | None = None,
    stress: float | None = None,
    empty: int | None = None,
) -> Scene:
    """A grid of pots `pitch` pixels apart, in an image of `rows` by `columns` pitches.

    A plant's id is its pot's number, from 1 along the rows. `empty` pots have no plant, and the
    others vary about `diameter`. The rest is as for `simulate_plant`.
    """
    require_at_least(1, rows=rows, columns=columns)
    require_at_least(8, pitch=pitch, diameter=diameter)
    require_at_least(0, empty=empty)
    rng = np.random.default_rng(seed)
    modality, form = choose(rng, MODALITIES, modality), choose(rng, FORMS, form)
    shape = (rows * pitch, columns * pitch)
    pots = [((r + 0.5) * pitch, (c + 0.5) * pitch) for r in range(rows) for c in range(columns)]
    filling = materials.soil(rng, shape, pitch, perlite=chance(rng, 0.35))
    for row, column in np.ndindex(rows, columns):
        if chance(rng, 0.3):
            cell = filling[:, row * pitch :, column * pitch :][:, :pitch, :pitch]
            materials.add_moss(rng, cell, pitch)
    raster = materials.bench(rng, shape, pitch)
    add_pots(rng, raster, filling, pots, pitch * rng.uniform(0.85, 1), rng.normal(0, 0.01))
    if chance(rng, 0.3):
        add_tag(rng, raster, pitch)

    diameter = pitch * log_uniform(rng, 0.22, 1.3) if diameter is None else float(diameter)
    if empty is None:
        empty = int(rng.binomial(len(pots), 0.15))
    plantings = []
    for index in sorted(rng.permutation(len(pots))[empty:].tolist()):
        span = diameter * rng.uniform(0.7, 1.15)
        centre = tuple(place + rng.normal(0, 0.04 * pitch) for place in pots[index])
        usual = 6 if form in BROAD_FORMS else 16  # leaves on a plant that fills its pot
        count = round(2 + usual * span / pitch * rng.uniform(0.75, 1.15))
        plantings.append(_Planting(index + 1, (centre[0], centre[1]), span, min(count, 30)))
    canvas = _grow(rng, raster, plantings, modality, form, stress)
    return canvas.scene(photograph(rng, canvas.raster, modality, diameter))


def simulate_ground(seed: int, size: int, modality: str | None = None) -> np.ndarray:
    """A uint8 square image with no plant: (size, size, 3) in colour, otherwise (size, size)."""
    require_at_least(8, size=size)
    rng = np.random.default_rng(seed)
    modality = choose(rng, MODALITIES, modality)
    centre = (size * rng.uniform(0.2, 0.8), size * rng.uniform(0.2, 0.8))
    diameter = size * log_uniform(rng, 0.25, 1.2)
    raster = draw_ground(rng, choose(rng, GROUNDS), (size, size), centre, diameter)
    return photograph(rng, ground_for(rng, modality, raster), modality, diameter)
