"""Time-lapses of a rosette or a tray, as photos or temperatures, with their truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project, rasterise, warp_image
from napari_leafseg.simulate import heat, materials
from napari_leafseg.simulate.forms import FORMS, draw_rosette
from napari_leafseg.simulate.grounds import GROUNDS, add_pots, draw_ground
from napari_leafseg.simulate.lives import Life, draw_lives
from napari_leafseg.simulate.poses import Pose, similarity
from napari_leafseg.simulate.scenes import BROAD_FORMS, require_at_least
from napari_leafseg.simulate.sprites import Sprite, paint_leaf
from napari_leafseg.simulate.surfaces import draw_light, draw_look, leaf_green
from napari_leafseg.simulate.textures import Point, choose, offsets, to_bytes

_OPTICS_BLUR = 0.7  # pixels
_THERMAL_NOISE = 0.04  # K
_PHOTO_NOISE = 0.008  # of full scale


@dataclass(frozen=True, eq=False)
class TrueFrame:
    """One simulated frame with its truth. Points are (row, column) in this frame."""

    image: np.ndarray
    """uint8 (H, W, 3), or float32 (H, W) in °C."""
    labels: np.ndarray
    """uint16 (H, W) id of the leaf seen at each pixel. A leaf has one id throughout."""
    temperatures: dict[int, float]
    """Mean °C of each leaf's visible pixels, before blur and noise. Empty for photos."""
    transform: np.ndarray
    """3x3 map of (row, column, 1) from the camera at rest to this frame."""
    hour: float
    outlines: dict[int, np.ndarray]
    """(N, 2) whole outline of each living leaf, hidden or not."""
    centres: dict[int, np.ndarray]
    """Of each plant."""
    references: dict[str, np.ndarray]
    """(4, 2) corners of the patches "wet" and "dry", if there are any."""


@dataclass(frozen=True, eq=False)
class _Actor:
    life: Life
    sprite: Sprite
    stomata: heat.Stomata

    def radiating(self, hour: float) -> Sprite:
        cover = self.sprite.opacity[..., :1]
        paint = cover * self.stomata.temperatures(hour)[..., None]
        return Sprite(paint, cover, self.sprite.corner)


@dataclass(frozen=True, eq=False)
class TimeLapse(Sequence):
    """A sequence of `TrueFrame`. Each is made when it is asked for, and is the same every time."""

    shape: tuple[int, int]
    """Of the camera at rest."""
    thermal: bool
    hours: np.ndarray
    _seed: int
    _ground: np.ndarray  # (H, W, 3) colours or (H, W, 1) dampness, with a margin all round
    _actors: dict[int, _Actor]  # by id, lowest first
    _references: dict[str, np.ndarray]
    _poses: Mapping[int, Pose]
    _shake: float

    @property
    def plants(self) -> dict[int, int]:
        """The plant of each leaf id."""
        return {leaf: actor.life.plant for leaf, actor in self._actors.items()}

    def __len__(self) -> int:
        return len(self.hours)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        chosen = range(len(self))[index]
        return [self[i] for i in chosen] if isinstance(chosen, range) else self._frame(chosen)

    def _frame(self, index: int) -> TrueFrame:
        rng = np.random.default_rng([self._seed, index])
        hour, time = float(self.hours[index]), index / max(len(self) - 1, 1)
        moves = [start for start in self._poses if start <= index]
        pose = self._poses[max(moves)] if moves else Pose()
        camera = pose.shaken(rng, self._shake if index else 0, min(self.shape)).matrix(self.shape)
        image = self._backdrop(camera, pose.shape or self.shape, hour)
        labels = np.zeros(image.shape[:2], np.uint16)
        references = {name: project(camera, patch) for name, patch in self._references.items()}
        for name, patch in references.items():
            surface = heat.wet_surface if name == "wet" else heat.dry_surface
            fill_polygon(image, patch, surface(hour))
        outlines, centres, unmixed = {}, {}, np.zeros(labels.shape)
        for leaf, actor in self._actors.items():
            centres[actor.life.plant] = project(camera, np.array([actor.life.centre]))[0]
            if (placing := actor.life.placing(time)) is None:
                continue
            placing = camera @ placing
            outlines[leaf] = project(placing, actor.life.shape.outline((0, 0)))
            seen = fill_polygon(labels, outlines[leaf], leaf)
            (actor.radiating(hour) if self.thermal else actor.sprite).lay(image, placing)
            if self.thermal:
                on_sprite = (
                    project(np.linalg.inv(placing), np.transpose(seen)) - actor.sprite.corner
                )
                own = actor.stomata.temperatures(hour)
                unmixed[seen] = ndimage.map_coordinates(own, on_sprite.T, order=1, mode="nearest")
        visible = np.unique(labels[labels > 0]).tolist() if self.thermal else []
        means = dict(zip(visible, map(float, ndimage.mean(unmixed, labels, visible)), strict=True))
        image = ndimage.gaussian_filter(image, _OPTICS_BLUR, axes=(0, 1))
        spread = _THERMAL_NOISE if self.thermal else _PHOTO_NOISE
        image += spread * rng.standard_normal(image.shape, np.float32)
        image = image[..., 0] if self.thermal else to_bytes(image)
        return TrueFrame(image, labels, means, camera, hour, outlines, centres, references)

    def _backdrop(self, camera: np.ndarray, shape: tuple[int, int], hour: float) -> np.ndarray:
        top, left = np.subtract(self.shape, self._ground.shape[:2]) / 2
        to_image = camera @ similarity(1, 0, (top, left))
        ground = warp_image(self._ground, to_image, shape, fill=0.0 if self.thermal else 0.3)
        return heat.soil(ground, hour) if self.thermal else ground


def fill_polygon(image: np.ndarray, polygon: np.ndarray, value: float) -> tuple[np.ndarray, ...]:
    """Set the pixels in a polygon, and return their rows and columns."""
    region = rasterise(polygon, (image.shape[0], image.shape[1]))
    pixels = tuple(region.points.T)
    image[pixels] = value
    return pixels


def _draw_backdrop(
    rng: Generator, kind: str, shape: tuple[int, int], pots: list[Point], pitch: float
) -> np.ndarray:
    """A (3, H, W) ground, with a margin for a moved camera to see."""
    margin = max(shape) // 5
    wide = (shape[0] + 2 * margin, shape[1] + 2 * margin)
    pots = [(row + margin, column + margin) for row, column in pots]
    if len(pots) == 1:
        return draw_ground(rng, kind, wide, pots[0], 0.8 * pitch)
    raster = materials.bench(rng, wide, pitch)
    add_pots(
        rng, raster, materials.soil(rng, wide, pitch, kind == "perlite"), pots, 0.94 * pitch, 0
    )
    return raster


def _cast(
    rng: Generator, lives: list[Life], form: str, diameter: float, thermal: bool
) -> dict[int, _Actor]:
    light = draw_light(rng)
    if thermal:
        light = replace(light, contact=0.0, cast=0.0)
    look = draw_look(rng, leaf_green(rng), 0.0, form in BROAD_FORMS)
    actors = {}
    for leaf, life in enumerate(lives, 1):
        sprite = paint_leaf(int(rng.integers(2**32)), life.shape, look, light, diameter)
        shape, length = sprite.paint.shape[:2], life.shape.length
        outward = np.hypot(*offsets(shape, (-sprite.corner[0], -sprite.corner[1]))) / length
        actors[leaf] = _Actor(life, sprite, heat.draw_stomata(rng, shape, outward, length))
    return actors


def simulate_sequence(
    seed: int,
    *,
    frames: int = 24,
    size: int | tuple[int, int] = 160,
    thermal: bool = False,
    plants: int | tuple[int, int] = 1,
    form: str = "arabidopsis",
    ground: str = "pot",
    diameter: float | None = None,
    leaf_count: int = 7,
    growth: float = 1.3,
    sway: float = 4.0,
    births: int = 0,
    deaths: int = 0,
    hidden: int = 0,
    hours: tuple[float, float] = (9.0, 32.0),
    references: bool = False,
    poses: Mapping[int, Pose] | None = None,
    shake: float = 0.0,
) -> TimeLapse:
    """A time-lapse whose frames are made on demand. docs/simulator.md explains the settings.

    `size` is a side or (rows, columns) in pixels, and `plants` a number in one row or (rows,
    columns) of pots. Each plant starts with `leaf_count` leaves, of which `deaths` die and `hidden`
    hide half way through; `births` more appear. The youngest of the first leaves becomes `growth`
    times as long. `poses` gives the camera from each frame index on.
    """
    shape = (size, size) if isinstance(size, int) else size
    grid = (1, plants) if isinstance(plants, int) else plants
    require_at_least(1, frames=frames, plants=min(grid), growth=growth)
    require_at_least(0, births=births, deaths=deaths, hidden=hidden, sway=sway, shake=shake)
    require_at_least(deaths + max(2 * hidden, 1), leaf_count=leaf_count)
    pitch = min(shape[0] / grid[0], shape[1] / grid[1])
    require_at_least(8, size=pitch, diameter=diameter)
    if references and not thermal:
        raise LeafsegError("The simulator draws reference patches in thermal sequences only.")
    rng = np.random.default_rng(seed)
    form, ground = choose(rng, FORMS, form), choose(rng, GROUNDS, ground)
    diameter = diameter or 0.75 * pitch
    middle = np.subtract(shape, 1) / 2
    pots = [tuple(middle + pitch * (pot - np.subtract(grid, 1) / 2)) for pot in np.ndindex(grid)]
    lives = []
    for plant, pot in enumerate(pots, 1):
        span = diameter * (rng.uniform(0.7, 1.1) if len(pots) > 1 else 1)
        leaves = draw_rosette(rng, form, span, leaf_count + births, 0.0)
        row, column = pot + rng.normal(0, 0.02 * pitch, 2)
        lives += draw_lives(
            rng, plant, (row, column), leaves,
            growth=growth, sway=sway, births=births, deaths=deaths, hidden=hidden,
        )  # fmt: skip
    raster = _draw_backdrop(rng, ground, shape, pots, pitch)
    planes = [heat.draw_dampness(rng, raster, pitch)] if thermal else list(raster)
    square = pitch * (0.03 + 0.11 * np.array([[0, 0], [0, 1], [1, 1], [1, 0]]))
    patches = {"wet": square, "dry": square + np.array([0, shape[1] - 1 - 0.17 * pitch])}
    return TimeLapse(
        shape,
        thermal,
        np.linspace(*hours, frames),
        seed,
        np.dstack(planes).astype(np.float32),
        _cast(rng, lives, form, diameter, thermal),
        patches if references else {},
        dict(poses or {}),
        shake,
    )
