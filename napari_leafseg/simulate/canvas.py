"""Paints plants over a ground, leaf by leaf, and keeps their truth."""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from napari_leafseg.simulate.forms import LeafShape
from napari_leafseg.simulate.surfaces import Light, Look, shade_leaf
from napari_leafseg.simulate.textures import (
    Point,
    Shape,
    blur,
    chance,
    hsv,
    mix,
    offsets,
    shift,
    step,
    to_floats,
    turned,
    window,
)
from napari_leafseg.simulate.truth import Scene, TrueLeaf


def _coverage(polygons: list[np.ndarray], shape: Shape) -> np.ndarray:
    """The share of each pixel that (N, 2) row/column polygons cover."""
    factor = 4 if max(shape) < 400 else 2
    picture = Image.new("L", (shape[1] * factor, shape[0] * factor))
    for polygon in polygons:
        corners = np.floor((polygon[:, ::-1] + 0.5) * factor)
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=255)
    return to_floats(picture.reduce(factor))


def _sickness(rng: Generator, leaf: LeafShape, stress: float) -> float:
    """How far a leaf has lost its green, 0..1. Old leaves go first."""
    if stress == 0:
        return 0.0
    return min(max(1.3 * stress + 0.8 * (leaf.age - 0.8) + rng.normal(0, 0.15), 0.0), 1.0)


class Canvas:
    """A (3, H, W) raster that plants are painted onto, in place."""

    def __init__(self, raster: np.ndarray, light: Light) -> None:
        self.raster = raster
        self._light = light
        self.labels = np.zeros(raster.shape[1:], np.uint16)
        self._leaves: list[TrueLeaf] = []
        self._centres: dict[int, Point] = {}

    def add_leaf(
        self,
        rng: Generator,
        plant: int,
        centre: Point,
        diameter: float,
        leaf: LeafShape,
        look: Look,
    ) -> None:
        """Lay a leaf over everything painted so far."""
        light, outline = self._light, leaf.outline(centre)
        # Small leaves stand close above their neighbours, so their shadows are short.
        lift = min(diameter, 3 * leaf.length) * rng.uniform(0.5, 1.2)
        offset = light.shadow_offset(lift)
        margin = 2 + 2.2 * light.softness * lift
        low = outline.min(axis=0) + np.minimum(offset, 0) - margin
        high = outline.max(axis=0) + np.maximum(offset, 0) + margin
        box = window(self.labels.shape, low, high)
        if box is None:
            return
        corner = np.array([box[0].start, box[1].start])
        raster, labels = self.raster[:, box[0], box[1]], self.labels[box]
        cover = _coverage([outline - corner], labels.shape)
        halo = blur(cover, max(0.7, diameter * rng.uniform(0.003, 0.008)))
        cast = shift(blur(cover, light.softness * lift), offset)
        lit = (1 - light.contact * rng.uniform(0.3, 1.4) * halo) * (1 - light.cast * cast)
        raster *= lit
        raster[2] *= 1 - light.filtering * (1 - lit)

        tight = window(labels.shape, outline.min(axis=0) - corner, outline.max(axis=0) - corner)
        if tight is None:
            return
        cover, edge = cover[tight], step(2 - 2 * halo[tight])
        origin = np.subtract(centre, corner) - (tight[0].start, tight[1].start)
        sickness = _sickness(rng, leaf, look.stress)
        frame = turned(cover.shape, (origin[0], origin[1]), leaf.angle)
        colour = shade_leaf(rng, leaf, look, light, frame, edge, sickness)
        mix(raster[:, tight[0], tight[1]], colour, cover)

        leaf_id = len(self._leaves) + 1
        labels[tight][cover > 0.5] = leaf_id
        self._centres[plant] = centre
        self._leaves.append(
            TrueLeaf(leaf_id, plant, outline, leaf.transitions(centre), leaf_id, sickness > 0.35)
        )

    def add_flower_stalk(self, rng: Generator, centre: Point, diameter: float, look: Look) -> None:
        """A thin stalk that ends in buds. It hides leaves and is labelled as background."""
        angle, length = rng.uniform(0, 2 * math.pi), diameter * rng.uniform(0.08, 0.7)
        t = np.linspace(0, 1, 20)[:, None]
        forward = np.array([math.sin(angle), math.cos(angle)])
        sideways = np.array([forward[1], -forward[0]])
        path = centre + length * (t * forward + rng.normal(0, 0.25) * t * t * sideways)
        half = sideways * diameter * rng.uniform(0.003, 0.007)
        turns = np.linspace(0, 2 * math.pi, 12)
        circle = np.stack([np.sin(turns), np.cos(turns)], axis=1) * diameter * 0.008
        buds = [path[-1] + rng.normal(0, 0.012 * diameter, 2) + circle for _ in range(7)]
        shape = self.labels.shape
        stalk = _coverage([np.concatenate([path + half, (path - half)[::-1]])], shape)
        head = _coverage(buds, shape)
        mix(self.raster, look.petiole, stalk)
        white = hsv(60, 0.1, 0.9) if chance(rng, 0.5) else look.pale
        mix(self.raster, white, head)
        self.labels[np.maximum(stalk, head) > 0.5] = 0

    def blend_heart(self, rng: Generator, centre: Point, diameter: float) -> None:
        """Blur the very centre, where hairs and leaf bases merge."""
        radius = diameter * rng.uniform(0.02, 0.05)
        box = window(self.labels.shape, np.subtract(centre, 2 * radius), np.add(centre, 2 * radius))
        if box is None:
            return
        raster = self.raster[:, box[0], box[1]]
        origin = (centre[0] - box[0].start, centre[1] - box[1].start)
        rows, columns = offsets(raster.shape[1:], origin)
        soft = np.stack([blur(plane, 0.006 * diameter) for plane in raster])
        mix(raster, soft, step(1.5 - np.hypot(rows, columns) / radius) * rng.random())

    def scene(self, image: np.ndarray) -> Scene:
        """The truth of what is visible, with the finished image."""
        areas = np.bincount(self.labels.ravel(), minlength=len(self._leaves) + 1)
        leaves = tuple(leaf for leaf in self._leaves if areas[leaf.id])
        centres = {leaf.plant: self._centres[leaf.plant] for leaf in leaves}
        return Scene(image, self.labels, leaves, dict(sorted(centres.items())))
