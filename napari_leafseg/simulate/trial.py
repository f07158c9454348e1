"""A whole experiment with its truth: trays of several genotypes, photographed daily by hand."""

import csv
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import ExifTags, Image
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import project, rasterise, signed_area, warp_image
from napari_leafseg.simulate import materials
from napari_leafseg.simulate.grounds import add_pots
from napari_leafseg.simulate.plantings import Stock, TrialPlant, draw_leaves
from napari_leafseg.simulate.poses import handheld, similarity
from napari_leafseg.simulate.scenes import require_at_least
from napari_leafseg.simulate.sequences import TrueFrame, fill_polygon
from napari_leafseg.simulate.surfaces import draw_light, draw_look
from napari_leafseg.simulate.textures import hsv, noise, offsets, tint, to_bytes

PITCH_MM = 60.0
GENOTYPES = {"Col-0": (1.0, 0.88), "dry1": (0.97, 0.64), "Ler": (0.92, 0.81), "Ws": (0.95, 0.84)}
"""Each one's vigour when watered and in drought. Only dry1 suffers more than Col-0."""
TREATMENTS = "control", "drought"

_LAST_AGE = 20
_FIRST_PHOTO = datetime(2025, 3, 17, 9, 30)
_VIEW = 1.3  # the photo's side over the tray's
_FINE = 4  # true areas are counted on pixels so many times as fine


@dataclass(frozen=True, eq=False)
class Tray:
    """Its plane has A1's outer corner at (0, 0), and `pot_pixels` from pot to pot."""

    name: str
    pots: tuple[int, int]
    pot_pixels: int
    plants: dict[str, TrialPlant]
    """By pot name. An empty pot is left out."""
    times: list[datetime]
    ages: range
    turned_on: int | None
    """The day on which it lies half round."""
    _seed: tuple[int, int]
    _zoom: float
    _tilt: float

    @property
    def shape(self) -> tuple[int, int]:
        """Of its photos."""
        rows, columns = (
            16 * math.ceil((_VIEW * n + 0.2) * self.pot_pixels / 16) for n in self.pots
        )
        return rows, columns

    @property
    def corners(self) -> np.ndarray:
        """(4, 2): those of its pots on its plane, clockwise from A1's."""
        return np.array([[0, 0], [0, 1], [1, 1], [1, 0]]) * self.pots * self.pot_pixels

    def view(self, day: int) -> np.ndarray:
        """Return the 3x3 map from its plane to that day's photo."""
        return self._posed(np.random.default_rng([*self._seed, day]), day)[1]

    def photo(self, day: int) -> TrueFrame:
        """Its `transform` is from the tray's plane, and its plants count from 1 as in `plants`."""
        rng = np.random.default_rng([*self._seed, day])
        camera, view = self._posed(rng, day)
        image = self._ground(rng, camera, view, self.shape)
        labels, outlines, centres = np.zeros(self.shape, np.uint16), {}, {}
        for number, plant in enumerate(self.plants.values(), 1):
            centres[number] = project(view, np.array([plant.centre]))[0]
            for leaf in plant.leaves:
                if (placing := leaf.placing(self.ages[day])) is not None:
                    outlines[leaf.id] = project(view @ placing, leaf.shape.outline((0, 0)))
                    fill_polygon(labels, outlines[leaf.id], leaf.id)
                    leaf.sprite.lay(image, view @ placing)
        hour = self.times[day].hour + self.times[day].minute / 60
        return TrueFrame(_exposed(rng, image), labels, {}, view, hour, outlines, centres, {})

    def areas_mm2(self, day: int, pot: str) -> dict[int, float]:
        """Return the true visible area of a plant's leaves by rank, with both cotyledons at 0."""
        side, plant = 2 * _FINE * self.pot_pixels, self.plants[pot]
        to_fine = similarity(_FINE, 0, tuple(side / 2 - _FINE * np.array(plant.centre)))
        ranks = np.zeros((side, side), np.uint8)
        for leaf in plant.leaves:
            if (placing := leaf.placing(self.ages[day])) is not None:
                region = rasterise(project(to_fine @ placing, leaf.shape.outline((0, 0))))
                ranks[region.slices][region.mask] = leaf.rank + 1
        areas = np.bincount(ranks[ranks > 0])[1:] * (PITCH_MM / self.pot_pixels / _FINE) ** 2
        return dict(enumerate(areas.tolist()))

    def whole_areas_mm2(self, day: int, pot: str) -> dict[int, float]:
        """Like `areas_mm2`, with the parts that other leaves hide."""
        areas = defaultdict[int, float](float)
        for leaf in self.plants[pot].leaves:
            if (placing := leaf.placing(self.ages[day])) is not None:
                outline = project(placing, leaf.shape.outline((0, 0))) * PITCH_MM / self.pot_pixels
                areas[leaf.rank] += abs(signed_area(outline))
        return dict(areas)

    def write(self, folder: Path) -> None:
        """Write its photos into a subfolder, as a camera names them. Their DPI tag is wrong."""
        (folder / self.name).mkdir(parents=True, exist_ok=True)
        for day, time in enumerate(self.times):
            exif = Image.Exif()
            details = exif.get_ifd(ExifTags.IFD.Exif)
            details[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %H:%M:%S}"
            path = folder / self.name / f"IMG_{100 * day + self._seed[1] + 1:04}.jpg"
            Image.fromarray(self.photo(day).image).save(path, quality=93, exif=exif, dpi=(72, 72))

    def _posed(self, rng: Generator, day: int) -> tuple[np.ndarray, np.ndarray]:
        """The maps to the photo from the bench, and from the tray."""
        camera = handheld(rng, self.shape, self._zoom, self._tilt)
        turn = rng.normal(0, 1.5) + 180 * (day == self.turned_on)
        put_down = similarity(1, turn, tuple(rng.normal(0, 0.04 * self.pot_pixels, 2)))
        middle = np.multiply(self.pots, self.pot_pixels / 2)
        return camera, camera @ put_down @ similarity(1, 0, tuple(-middle))

    def _ground(
        self, rng: Generator, camera: np.ndarray, view: np.ndarray, shape: tuple[int, int]
    ) -> np.ndarray:
        """The tray is put down anew each day on a bench that stays, and is watered unevenly."""
        bench = _bench(self._seed[0], shape, self.pot_pixels)
        from_bench = similarity(2, 0, (-bench.shape[0], -bench.shape[1]))
        image = warp_image(bench, camera @ from_bench, shape, fill=0.4)
        tray, soil = _tray(self._seed, self.pots, self.pot_pixels)
        damp = 0.1 * noise(rng, soil.shape, self.pot_pixels / 2) + rng.normal(0, 0.12)
        damp += 0.08 * noise(rng, soil.shape, self.pot_pixels / 30)  # crumbs shift
        rim = (soil.shape[0] - self.pots[0] * self.pot_pixels) / 2
        to_image = view @ similarity(1, 0, (0.5 - rim, 0.5 - rim))
        cover = warp_image(np.ones_like(soil), to_image, shape)[..., None]
        wetted = tray * np.exp(damp * soil)[..., None].astype(np.float32)
        return image * (1 - cover) + warp_image(wetted, to_image, shape)


@dataclass(frozen=True, eq=False)
class Trial:
    trays: list[Tray]
    pitch_mm: float = PITCH_MM

    def write(self, folder: Path) -> None:
        """Write a subfolder of photos for each tray, and `samples.csv`."""
        for tray in self.trays:
            tray.write(folder)
        self.write_sheet(folder / "samples.csv")

    def write_sheet(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            sheet = csv.writer(file)
            sheet.writerow(["series", "pot", "genotype", "treatment"])
            for tray in self.trays:
                sheet.writerows(
                    (tray.name, pot, x.genotype, x.treatment) for pot, x in tray.plants.items()
                )


def simulate_trial(
    seed: int,
    *,
    trays: int = 12,
    pots: tuple[int, int] = (4, 5),
    days: int = 21,
    pot_pixels: int = 200,
    genotypes: int = 4,
    zoom: float = 0.15,
    tilt: float = 10.0,
) -> Trial:
    """Every second tray is in drought, every third has an empty pot, and the first is once turned.

    A trial of fewer than 21 days shows the middle ones. The camera's `zoom` varies by up to this
    share either way, and its `tilt` by up to so many degrees.
    """
    require_at_least(1, trays=trays, pots=min(pots), days=days, genotypes=genotypes)
    require_at_least(40, pot_pixels=pot_pixels)
    if pots[0] > 26 or trays > 99 or genotypes > len(GENOTYPES):
        raise LeafsegError(f"A trial has at most 99 trays, 26 rows and {len(GENOTYPES)} genotypes.")
    rng = np.random.default_rng(seed)
    light, look = draw_light(rng), draw_look(rng, hsv(rng.uniform(85, 110), 0.62, 0.55), 0.0, False)
    stock = Stock(int(rng.integers(2**32)), look, light)
    places, first_age = list(np.ndindex(pots)), max(_LAST_AGE + 1 - days, 0) // 2
    made = []
    for index in range(trays):
        sown = rng.permutation(np.resize(list(GENOTYPES)[:genotypes], len(places))).tolist()
        empty = rng.integers(len(places)) if index % 3 == 0 and len(places) > 4 else None
        plants = {}
        for number, ((row, column), genotype) in enumerate(zip(places, sown, strict=True)):
            if number != empty:
                centre = tuple(pot_pixels * rng.normal((row + 0.5, column + 0.5), 0.05))
                vigour = GENOTYPES[genotype][index % 2]
                leaves = draw_leaves(rng, centre, pot_pixels, vigour, 20 * number + 1, stock)
                plant = TrialPlant(genotype, TREATMENTS[index % 2], centre, leaves)
                plants[f"{chr(ord('A') + row)}{column + 1}"] = plant
        times = [_FIRST_PHOTO + timedelta(day, minutes=2 * index) for day in range(days)]
        ages = range(first_age, first_age + days)
        turned = days // 2 if index == 0 and days > 1 else None
        name = f"tray{index + 1:02}"
        made.append(
            Tray(name, pots, pot_pixels, plants, times, ages, turned, (seed, index), zoom, tilt)
        )
    return Trial(made)


@lru_cache(1)
def _bench(seed: int, shape: tuple[int, int], pitch: int) -> np.ndarray:
    """(H, W, 3) at half size, wide enough for any view."""
    rng, size = np.random.default_rng([seed, 1000]), (3 * shape[0] // 4, 3 * shape[1] // 4)
    return np.dstack(tuple(materials.bench(rng, size, pitch / 2))).astype(np.float32)


@lru_cache(1)
def _tray(
    seed: tuple[int, int], pots: tuple[int, int], pitch: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (H, W, 3) tray, and how much of each pixel is soil. A trial's trays are of one make."""
    rim = pitch // 12
    shape = pots[0] * pitch + 2 * rim, pots[1] * pitch + 2 * rim
    make, own = (np.random.default_rng([*key, 1000]) for key in ((seed[0], 999), seed))
    plastic = materials.plain(make, shape, pitch, hsv(220, 0.15, make.uniform(0.12, 0.45)))
    soil = materials.soil(own, shape, pitch, perlite=bool(own.integers(2)))
    centres = [tuple((np.array(pot) + 0.5) * pitch + rim - 0.5) for pot in np.ndindex(pots)]
    filled, brighter = plastic.copy(), plastic.copy()
    for raster, filling in (filled, soil), (brighter, soil + 1):
        add_pots(np.random.default_rng([seed[0], 998]), raster, filling, centres, 0.95 * pitch, 0)
    return np.dstack(tuple(filled)).astype(np.float32), (brighter - filled)[0].astype(np.float32)


def _exposed(rng: Generator, image: np.ndarray) -> np.ndarray:
    rows, columns = offsets(image.shape[:2], (image.shape[0] / 2, image.shape[1] / 2))
    slope = rng.normal(0, 0.15 / max(image.shape), 2).tolist()
    gain = math.exp(rng.normal(0, 0.08)) + slope[0] * rows + slope[1] * columns
    image = ndimage.gaussian_filter(image, 0.6, axes=(0, 1), radius=2)
    image *= gain[..., None] * tint(rng, 0.025).ravel()
    image += 0.008 * rng.standard_normal((*image.shape[:2], 1), np.float32)
    return to_bytes(image)
