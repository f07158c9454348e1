"""The colour and shading of a leaf's surface."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.forms import LeafShape
from napari_leafseg.simulate.textures import (
    Point,
    chance,
    hsv,
    log_uniform,
    mix,
    noise,
    random_hsv,
    sometimes,
    step,
    tint,
)


@dataclass(frozen=True)
class Light:
    """The lighting of a whole scene. Strengths are shares of full brightness."""

    direction: float  # radians, towards the lamp
    relief: float  # how much a slope changes brightness
    gloss: float
    contact: float  # the thin shadow round a leaf's edge
    cast: float  # the broad shadow away from the lamp
    reach: float  # its offset / the plant's diameter
    softness: float  # its blur / the plant's diameter
    filtering: float  # extra loss of blue in shadows, whose light has passed through a leaf

    def shadow_offset(self, diameter: float) -> Point:
        distance = -self.reach * diameter
        return distance * math.sin(self.direction), distance * math.cos(self.direction)


def draw_light(rng: Generator) -> Light:
    hardness = log_uniform(rng, 0.3, 1.3)
    return Light(
        direction=rng.uniform(0, 2 * math.pi),
        relief=hardness * rng.uniform(0.3, 0.7),
        gloss=sometimes(rng, 0.4, 0.03, 0.3) * hardness,
        contact=hardness * rng.uniform(0.03, 0.55),
        cast=hardness * rng.uniform(0.04, 0.42),
        reach=rng.uniform(0, 0.035),
        softness=log_uniform(rng, 0.006, 0.04),
        filtering=sometimes(rng, 0.6, 0, 0.9),
    )


@dataclass(frozen=True, eq=False)
class Look:
    """What the leaves of one plant share. Colours are (3, 1, 1)."""

    green: np.ndarray
    pale: np.ndarray  # midrib and hairs
    petiole: np.ndarray
    young: np.ndarray
    sick: np.ndarray
    stress: float
    variation: float  # between leaves
    ageing: float  # darkening of the old, low leaves
    midrib: float  # negative is darker than the blade
    veins: float
    vein_count: float
    network: float  # the net of fine veins; negative is dark
    hollow: float  # darkening towards the centre of the rosette
    fold: float
    pucker: float
    waves: float
    rim: float  # negative is a dark edge
    mottle: float
    grain: float
    hairs: float
    spots: float
    variegation: float


def leaf_green(rng: Generator) -> np.ndarray:
    """A healthy leaf's colour, from dull and dark to vivid yellow-green."""
    hue = rng.triangular(66, 92, 126) if chance(rng, 0.96) else rng.uniform(125, 170)
    saturation = rng.triangular(0.2, 0.64, 0.92) * (1 if hue < 125 else 0.7)
    return hsv(hue, saturation, rng.uniform(0.26, min(0.5 + 0.5 * saturation, 0.8)))


def stress_colour(rng: Generator) -> np.ndarray:
    """Purple, yellow or brown."""
    palette = [
        ((285, 365), (0.2, 0.6), (0.18, 0.45)),
        ((45, 64), (0.45, 0.85), (0.55, 0.88)),
        ((20, 42), (0.35, 0.7), (0.3, 0.68)),
    ]
    return random_hsv(rng, *palette[rng.choice(3, p=[0.45, 0.35, 0.2])])


def draw_look(rng: Generator, green: np.ndarray, stress: float, broad: bool) -> Look:
    """`broad` plants, such as brassicas, have bolder veins and few hairs."""
    pale = (0.6 * green + 0.4 * green.max()) * random_hsv(rng, (50, 90), (0, 0.3), (1.25, 1.7))
    petiole = green + (pale - green) * rng.uniform(-0.1, 0.7)
    if chance(rng, 0.07):
        mix(petiole, random_hsv(rng, (320, 385), (0.25, 0.55), (0.3, 0.55)), rng.random())
    greyed = green + (green.max() - green) * sometimes(rng, 0.7, 0, 0.35)
    midrib = rng.uniform(0.2, 0.9) if broad else rng.uniform(-0.4, 0.65)
    return Look(
        green=green,
        pale=pale,
        petiole=petiole * rng.uniform(0.8, 1.05),
        young=greyed * rng.uniform(0.88, 1.25) * tint(rng, 0.04),
        sick=stress_colour(rng),
        stress=stress,
        variation=log_uniform(rng, 0.018, 0.12),
        ageing=rng.uniform(-0.06, 0.3),
        midrib=midrib,
        veins=midrib * sometimes(rng, 0.7, 0.1, 0.6),
        vein_count=rng.uniform(2.5, 6),
        network=sometimes(rng, 0.55, -0.13, 0.08),
        hollow=sometimes(rng, 0.6, 0, 0.3),
        fold=rng.uniform(0, 0.55),
        pucker=sometimes(rng, 0.7, 0.05, 0.4),
        waves=rng.uniform(0.1, 0.7),
        rim=rng.uniform(-0.3, 0.0) if chance(rng, 0.25) else sometimes(rng, 0.8, 0.03, 0.45),
        mottle=rng.uniform(0.005, 0.05),
        grain=log_uniform(rng, 0.006, 0.05),
        hairs=sometimes(rng, 0.1 if broad else 0.5, 0.1, 0.7),
        spots=sometimes(rng, 0.35, 0.05, 0.4) + 0.3 * stress,
        variegation=sometimes(rng, 0.015, 0.5, 1.0),
    )


def _base_colour(rng: Generator, leaf: LeafShape, look: Look) -> np.ndarray:
    colour = look.green + (look.young - look.green) * leaf.youth
    gain = math.exp(rng.normal(0, look.variation)) * (1 - look.ageing * (leaf.age**2 - 0.3))
    # Leaves grow bluer with age, and differ in yellowness more than in any other hue.
    colour[0] *= 1 + rng.normal(0, 0.6 * look.variation) - 0.3 * look.ageing * (leaf.age - 0.5)
    return colour * gain * tint(rng, 0.25 * look.variation)


def _blemish(rng: Generator, colour: np.ndarray, look: Look, width: float) -> None:
    """Variegation, and spots that pass for lesions, holes and crumbs of soil."""
    shape = colour.shape[1:]
    if look.variegation:
        patches = step(noise(rng, shape, width) * 4 - 1.5) * look.variegation
        mix(colour, hsv(62, 0.3, 0.85), patches)
    if chance(rng, look.spots):
        spots = step((noise(rng, shape, width * rng.uniform(0.1, 0.5)) - rng.uniform(2, 2.8)) * 4)
        spot = random_hsv(rng, (15, 60), (0.1, 0.6), (0.08, 0.8))
        mix(colour, spot, spots * rng.uniform(0.4, 1))


def _illuminate(rng: Generator, colour: np.ndarray, height: np.ndarray, light: Light) -> None:
    """Shade by the slopes of a height field in pixels, on a leaf tilted at random."""
    down, right = np.gradient(height)
    down += rng.normal(0, 0.13)
    right += rng.normal(0, 0.13)
    facing = -math.sin(light.direction) * down - math.cos(light.direction) * right
    steepness = down * down + right * right
    diffuse = (1 + 0.8 * facing) / np.sqrt(1 + steepness)
    colour *= 1 + light.relief * (np.maximum(diffuse, 0.2) - 0.93)
    if light.gloss:
        colour += light.gloss * np.exp(-9 * (steepness - 0.8 * facing + 0.16))


def shade_leaf(
    rng: Generator,
    leaf: LeafShape,
    look: Look,
    light: Light,
    frame: tuple[np.ndarray, np.ndarray],
    edge: np.ndarray,
    sickness: float,
) -> np.ndarray:
    """The (3, H, W) colour of a leaf.

    `frame` holds each pixel's distance along and across the leaf's direction, and `edge` is 1 on
    the outline and falls to 0 inside it.
    """
    shape = edge.shape
    width = max(leaf.half_width * leaf.length, 1.0)
    x = frame[0] * (1 / leaf.length)
    side = frame[1] - leaf.midrib(x) * leaf.length
    along = (x - leaf.petiole) * (1 / (1 - leaf.petiole))
    across = (side * (1 / width)).clip(-1.6, 1.6)
    outward = np.abs(across)
    blade = step(along * 5 + 0.6)
    broad, fine = noise(rng, shape, 1.1 * width), noise(rng, shape, 0.33 * width)

    rib_width = max(0.55, leaf.stalk * leaf.length * rng.uniform(0.35, 0.85))
    rib = step(1.3 - np.abs(side) / (rib_width * (1.25 - step(along)) + 0.35))
    rib *= step((rng.uniform(0.7, 1.1) - along) * 1.8)
    sweep = rng.uniform(0.8, 1.7) * leaf.half_width / (1 - leaf.petiole)
    phase = look.vein_count * (along - sweep * np.sqrt(outward + 0.05)) + 0.18 * broad + 0.07 * fine
    phase += (across > 0) * np.float32(rng.uniform(0, 0.5))
    between = np.abs(np.sin(np.pi * phase))
    veined = 0.25 if leaf.cotyledon and not leaf.notch else 1.0
    vein = step(1 - between * min(4.0, width / 4)) * blade * step(1.15 - outward) * veined
    cells = np.abs(noise(rng, shape, max(5.0, 0.55 * width)))
    network = step(1 - 3 * cells) * blade * veined

    height = rng.normal(-0.17, 0.17) * across * across
    height += rng.normal(-0.35, 0.4) * (along.clip(-0.2, 1.2) - 0.5) ** 2
    height += look.fold * rng.uniform(-0.2, 1.3) * np.sqrt(across * across + 0.004)
    height += look.waves * (0.16 * broad * (0.4 + outward) + 0.02 * fine)
    height += look.pucker * veined * (0.09 * between * step(outward * 3) + 0.06 * cells) * blade
    if chance(rng, 0.2):  # a crease, which must not be taken for the edge of another leaf
        line = across * rng.normal(0, 1) + (along - rng.uniform(0.3, 0.9)) * rng.normal(0, 2)
        height += rng.normal(0, 0.25) * np.abs(line + 0.1 * broad + rng.normal(0, 0.3))

    colour = _base_colour(rng, leaf, look) * (1 + rng.normal(0.02, 0.09) * (step(along) - 0.5))
    colour[0] *= 1 + look.mottle * noise(rng, shape, 0.8 * width)
    mix(colour, look.petiole * rng.uniform(0.88, 1.08), (1 - blade) * (1 - leaf.youth))
    if sickness:
        front = rng.uniform(0, 0.9) * (along - 0.5) + rng.uniform(0, 0.5) * (outward - 0.5)
        mix(colour, look.sick * tint(rng, 0.06), step(1.3 * sickness - 0.1 + front + 0.12 * broad))
    colour *= 1 + look.network * network - look.hollow * (1 - leaf.youth) * step(1 - 2.2 * x)
    nerves = (
        look.midrib * rng.uniform(0.5, 1.2) * veined * rib * (0.4 + 0.6 * blade) + look.veins * vein
    )
    if look.midrib > 0:
        mix(colour, look.pale, nerves)
    else:
        colour *= 1 + 0.55 * nerves
    rim = look.rim * rng.uniform(0.4, 1.4) * edge * step(0.75 + 0.35 * broad)
    if look.rim > 0:
        mix(colour, look.pale * 0.5 + look.green * 0.68, rim * 1.6)
    else:
        colour *= 1 + rim
    speckle = noise(rng, shape, max(2.0, width / 12))
    if look.hairs:
        mix(colour, look.pale * 1.1, step(speckle * 1.5 - 2.6 + 1.6 * leaf.youth) * look.hairs)
    _blemish(rng, colour, look, width)
    colour *= 1 + look.mottle * (0.7 * broad + 0.5 * fine) + look.grain * speckle * (1 + leaf.youth)
    _illuminate(rng, colour, height * width, light)
    return colour
