"""Whole backgrounds: pots, foam, plates and mats, with tags."""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from napari_leafseg.simulate import materials
from napari_leafseg.simulate.textures import (
    Point,
    Shape,
    blur,
    chance,
    log_uniform,
    mix,
    noise,
    offsets,
    random_hsv,
    step,
    to_floats,
    turned,
    window,
)

GROUNDS = {
    "pot": 0.27,
    "moss": 0.2,
    "soil": 0.07,
    "perlite": 0.08,
    "foam": 0.16,
    "agar": 0.05,
    "black": 0.05,
    "mesh": 0.06,
    "mat": 0.06,
}


def add_pots(
    rng: Generator,
    raster: np.ndarray,
    filling: np.ndarray,
    centres: list[Point],
    width: float,
    angle: float,
) -> None:
    """Identical round or square pots, `width` pixels across, through which `filling` shows."""
    radius = width / 2
    corner = radius if chance(rng, 0.55) else radius * rng.uniform(0.08, 0.4)
    rim, wall = max(1.0, radius * rng.uniform(0.025, 0.1)), radius * rng.uniform(0.01, 0.12)
    colour = materials.plastic_colour(rng)
    if chance(rng, 0.4):
        colour = random_hsv(rng, (0, 360), (0, 0.2), (0.08, 0.35))
    shadow, shine = rng.uniform(0.1, 0.6), rng.uniform(0, 0.3)
    for centre in centres:
        reach = 1.5 * radius
        box = window(raster.shape[1:], np.subtract(centre, reach), np.add(centre, reach))
        if box is None:
            continue
        part = raster[:, box[0], box[1]]
        along, across = turned(
            part.shape[1:], (centre[0] - box[0].start, centre[1] - box[1].start), angle
        )
        a, b = (np.maximum(np.abs(axis) - radius + corner, 0) for axis in (along, across))
        depth = corner - np.sqrt(a * a + b * b)  # pixels inside the pot's outer edge
        part *= 1 - shadow * step(1 + depth / (0.14 * radius)) ** 2
        crest = step(1 - np.abs(depth - rim / 2) * 2 / rim) * (0.7 + 0.3 * along / radius)
        mix(part, colour * (1 - 0.45 * step(depth - rim)) + shine * crest, step(depth))
        lit = 1 - shadow * step(1 - depth / min(corner, 0.3 * radius))
        inside = step(depth - min(rim + wall, corner - 1))
        mix(part, filling[:, box[0], box[1]] * lit, inside)


def add_tag(rng: Generator, raster: np.ndarray, scale: float) -> None:
    """A plastic label with pen marks."""
    width, height = (max(3, round(scale * rng.uniform(*r))) for r in ((0.15, 0.5), (0.05, 0.15)))
    colour = random_hsv(rng, (0, 360), (0, 0.08) if chance(rng, 0.6) else (0.5, 0.9), (0.7, 1))
    tag = Image.new("RGBA", (width, height), tuple(int(255 * c) for c in colour.ravel()))
    for left in range(height // 2, width - height, max(2, height // 2)):
        stroke = rng.uniform(0.2, 0.8, (4, 2)) * (0.6 * height, height) + (left, 0)
        ImageDraw.Draw(tag).line(stroke.ravel().tolist(), (25, 25, 40), max(1, height // 12))
    tag = tag.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR, expand=True)
    layer = Image.new("RGBA", (raster.shape[2], raster.shape[1]))
    left, top = (int(rng.integers(side)) for side in layer.size)
    layer.paste(tag, (left - tag.width // 2, top - tag.height // 2))
    planes = to_floats(layer).transpose(2, 0, 1)
    mix(raster, planes[:3], planes[3])


def _foam(rng: Generator, shape: Shape, centre: Point, diameter: float) -> np.ndarray:
    """A hydroponic raft: a lattice of holes, with a plug of sponge under the plant."""
    white = random_hsv(rng, (0, 360), (0, 0.08), (0.66, 0.95))
    raster = materials.plain(rng, shape, 2 * max(shape), white)
    radius = diameter * log_uniform(rng, 0.08, 0.6)
    hole = (centre[0] + rng.normal(0, radius / 4), centre[1] + rng.normal(0, radius / 4))
    pitch = radius * rng.uniform(4, 9)
    along, across = (
        axis - pitch * np.rint(axis / pitch)
        for axis in turned(shape, hole, materials.slight_angle(rng))
    )
    holes = step((radius - np.sqrt(along**2 + across**2)) / rng.uniform(1, 3))
    floor = random_hsv(rng, (20, 60), (0, 0.15), (0.7, 0.95) if chance(rng, 0.7) else (0.1, 0.7))
    mix(raster, white * floor * (1 + rng.normal(0, 0.08) * along / radius), holes)
    rows, columns = offsets(shape, hole)
    own = step(1.1 - np.sqrt(rows**2 + columns**2) / (1.2 * radius))
    plug = random_hsv(rng, (25, 95), (0.1, 0.6), (0.06, 0.6))
    stains = noise(rng, shape, radius * 0.7)
    amount = step(own * rng.uniform(1, 5) + 0.15 * stains + rng.uniform(-0.3, 0.4))
    crumb = noise(rng, shape, radius * 0.2) * rng.uniform(0, 0.1)
    mix(raster, plug * (1 + 0.2 * stains + crumb), holes * (own > 0) * amount)
    if chance(rng, 0.5):
        algae = random_hsv(rng, (55, 100), (0.3, 0.7), (0.15, 0.5))
        mix(raster, algae, holes * step(4 * own) * step(0.5 * noise(rng, shape, radius) + 0.3))
    return raster


def _potted(rng: Generator, kind: str, shape: Shape, centre: Point, diameter: float) -> np.ndarray:
    width = diameter * log_uniform(rng, 0.75, 2.4)
    scale = min(width, 1.5 * max(shape))
    filling = materials.soil(rng, shape, scale, perlite=kind == "perlite")
    if kind == "moss" or (kind == "perlite" and chance(rng, 0.25)):
        materials.add_moss(rng, filling, scale)
    if kind == "soil" or (kind != "pot" and chance(rng, 0.35)):
        return filling
    raster = materials.bench(rng, shape, scale)
    angle, pitch = materials.slight_angle(rng), width * rng.uniform(1.0, 1.35)
    middle = centre + rng.normal(0, 0.06 * width, 2)
    places = (-pitch, 0, pitch) if chance(rng, 0.5) else (0,)
    sin, cos = math.sin(angle), math.cos(angle)
    centres = [
        (middle[0] + a * sin + b * cos, middle[1] + a * cos - b * sin)
        for a in places
        for b in places
    ]
    add_pots(rng, raster, filling, centres, width, angle)
    return raster


def draw_ground(
    rng: Generator, kind: str, shape: Shape, centre: Point, diameter: float
) -> np.ndarray:
    """A (3, H, W) background of one of `GROUNDS`, for a plant at `centre`."""
    scale = diameter * rng.uniform(1, 2)
    if kind == "foam":
        raster = _foam(rng, shape, centre, diameter)
    elif kind == "agar":
        raster = materials.agar(rng, shape, scale)
    elif kind == "black":
        raster = materials.plain(rng, shape, scale, random_hsv(rng, (0, 360), (0, 0.3), (0, 0.1)))
    elif kind == "mesh":
        raster = materials.mesh(rng, shape, scale)
    elif kind == "mat":
        raster = materials.bench(rng, shape, scale)
    else:
        raster = _potted(rng, kind, shape, centre, diameter)
    if chance(rng, 0.12):
        add_tag(rng, raster, scale)
    if chance(rng, 0.15):  # the ground lies behind the plane of focus
        sigma = diameter * rng.uniform(0.002, 0.008)
        raster = np.stack([blur(plane, sigma) for plane in raster])
    return raster
