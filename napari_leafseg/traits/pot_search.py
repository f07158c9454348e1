"""Find a tray's grid in an image.

Plants stand anywhere in their pots, so they give only a first guess. The grid is then fitted to the
pots themselves, which look alike. That also finds empty rows, and the gap to the next tray.
"""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.geometry import area_gain, project, translation, warp_image
from napari_leafseg.traits.lattice import fit_lattice, rough_lattice, run_without_gaps
from napari_leafseg.traits.pots import MOST_A_SIDE, Grid

_CELL = 32  # pixels from pot to pot, as they are compared
_TO_MOSAIC = translation((1.5 * _CELL - 0.5,) * 2) @ np.diag([_CELL, _CELL, 1])
_REACH = 13  # pixels that a pot may lie from its place
_ROUNDS = 5
_FLOOR = 0.02  # the least spread of soil, in the logarithm of a colour
_UNLIKE = 5  # spreads of soil, beyond which all else looks about equally unlike it
_ALIKE = 0.5  # the least correlation of a pot with the usual pot
_IN_PLACE = 0.04  # of the pitch: a planted pot that fits best so near its place may be less alike
_IN_VIEW = 0.6  # the share of a pot that must show
_MOST_PLANTS = 0.6  # the share of all plants that a sure grid holds
_ON_LATTICE = 0.2  # of the pitch: how far plants may usually be from their places
_AREA_ERROR = 0.03  # the standard error of areas up to which plants alone may give a scale


@dataclass(frozen=True)
class FoundGrid:
    grid: Grid
    sure: bool
    """Whether its extent is borne out. Plants alone say nothing of an empty outer row."""


@dataclass(frozen=True, eq=False)
class _Pots:
    """What lies near each place of a lattice, from (0, 0) on. Arrays are (rows, columns, ...)."""

    lattice: np.ndarray
    offsets: np.ndarray  # in pitches, and NaN where there is no pot
    in_view: np.ndarray
    plants: np.ndarray  # how many

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.offsets[..., 0])

    def fitted(self, block: tuple[slice, slice]) -> np.ndarray | None:
        """The lattice through the pots of one block, less those that lie far off it."""
        places = np.argwhere(self.present[block]) + np.array([side.start for side in block])
        if len(places) < 2:
            return None
        points = project(self.lattice, places + self.offsets[tuple(places.T)])
        lattice = fit_lattice(places, points, tilted=True)
        misses = np.hypot(*(project(np.linalg.inv(lattice), points) - places).T)
        near = misses <= 3 * np.median(misses) + 0.01
        return fit_lattice(places[near], points[near], tilted=True)


def find_grid(
    image: np.ndarray, centres: np.ndarray, leaves: np.ndarray, size: tuple[int, int] | None = None
) -> FoundGrid | None:
    """Return the grid of the tray in the middle of an image, with A1 at the top left.

    `centres` are (N, 2), of its plants, and `leaves` is the mask of their pixels. With a `size` in
    rows and columns, the result is None unless one place suits such a grid best.
    """
    centres = np.unique(centres, axis=0)
    if len(centres) < 2:
        return None
    middle = np.divide(image.shape[:2], 2)
    lattice = rough_lattice(centres, middle)
    try:
        if found := _by_pots(image, centres, leaves, lattice):
            pots, block = found
            if size and pots.plants[block].shape != size:
                window = _best_window(pots.present + 0.5 * (pots.plants > 0), size)
                if window is None:
                    return None
                block = window
            if (fitted := pots.fitted(block)) is not None:
                sure = bool(size) or pots.plants[block].sum() >= _MOST_PLANTS * len(centres)
                return FoundGrid(_grid(fitted, block), bool(sure))
        return _by_plants(centres, lattice, size)
    except LeafsegError, np.linalg.LinAlgError:  # what was fitted is no grid
        return None


def _by_plants(
    centres: np.ndarray, lattice: np.ndarray, size: tuple[int, int] | None
) -> FoundGrid | None:
    for _ in range(3):
        places = np.rint(project(np.linalg.inv(lattice), centres))
        if not np.ptp(places, axis=0).any():
            return None
        lattice = fit_lattice(places, centres, tilted=False)
    misses = np.hypot(*(project(np.linalg.inv(lattice), centres) - places).T)
    rows, columns = (slice(int(at.min()), int(at.max()) + 1) for at in places.T)
    is_exact = _area_error(places, centres) < _AREA_ERROR
    lattice = fit_lattice(places, centres, tilted=is_exact)
    grid = replace(_grid(lattice, (rows, columns)), rough=not is_exact)
    if np.median(misses) > _ON_LATTICE or size not in (None, (grid.rows, grid.columns)):
        return None
    return FoundGrid(grid, sure=bool(size))


def _area_error(places: np.ndarray, centres: np.ndarray) -> float:
    """Return the standard error of areas by a lattice through plants, leaving out each in turn."""
    if len(np.unique(places, axis=0)) < 4:
        return np.inf
    others = ~np.eye(len(places), dtype=bool)
    fits = [fit_lattice(places[kept], centres[kept], tilted=True) for kept in others]
    gains = np.log([area_gain(lattice, places) for lattice in fits])
    return float(np.sqrt((len(places) - 1) * gains.var(0).mean()))


def _by_pots(
    image: np.ndarray, centres: np.ndarray, leaves: np.ndarray, lattice: np.ndarray
) -> tuple[_Pots, tuple[slice, slice]] | None:
    """Compare each place with one pot, fit the lattice, and do so again with the usual pot."""
    pitch = np.sqrt(abs(np.linalg.det(lattice)))
    planes, to_planes = _looks(image, leaves, pitch)
    heart = centres[np.hypot(*(centres - np.divide(image.shape[:2], 2)).T).argmin()]
    known = heart[None]
    for _ in range(_ROUNDS):
        lattice, shape = _covering(lattice, centres)
        forward = _TO_MOSAIC @ np.linalg.inv(to_planes @ lattice)
        mosaic = warp_image(planes, forward, tuple((shape + 2) * _CELL), fill=np.nan)
        shown = _cells(np.isfinite(mosaic[..., :1])).mean((2, 3, 4))
        mosaic = np.nan_to_num(mosaic)
        usual = np.median(_cells(mosaic)[tuple(_places(lattice, known, shape).T)], 0)
        offsets, likeness = _matches(mosaic, usual)
        plants = np.zeros(shape, int)
        np.add.at(plants, tuple(_places(lattice, centres, shape).T), 1)
        start = _places(lattice, heart[None], shape)[0]
        typical = np.median(likeness[plants > 0])
        least = max(0.7 * typical, _ALIKE if len(known) > 1 else 0.6 * _ALIKE)
        # Leaves hide part of a pot. With no plant, such a poor likeness is the tray's own rim.
        in_place = (np.abs(offsets).max(2) < _IN_PLACE) & (likeness > 0.75 * least) & (plants > 0)
        offsets[((likeness < least) & ~in_place) | (shown < _IN_VIEW)] = np.nan
        pots = _Pots(lattice, offsets, shown >= _IN_VIEW, plants)
        block = _tray_of(pots, start)
        if (fitted := pots.fitted(block)) is None:
            return None
        places = np.argwhere(pots.present[block]) + np.array([side.start for side in block])
        # A pot looks the same turned half round about its middle.
        lattice = fitted @ translation(_middle_of(usual) if len(known) > 1 else np.zeros(2))
        known = project(lattice, places)
    # Two pots always resemble their own average.
    if pots.present[block].mean() < 0.6 or typical < _ALIKE + 0.6 / len(known):
        return None
    return pots, block


def _looks(image: np.ndarray, leaves: np.ndarray, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """Return (H, W, 4) colour and roughness, with soil in place of plants, and the map to it."""
    zoom = min(3 * _CELL / pitch, 1.0)
    size = max(round(image.shape[1] * zoom), 2), max(round(image.shape[0] * zoom), 2)
    rgb, plant = (
        np.asarray(Image.fromarray(x).resize(size, Image.Resampling.BOX), np.float32)
        for x in (as_rgb8(image), leaves.astype(np.uint8) * 255)
    )
    blur = zoom * pitch / _CELL / 2
    shades = np.log(rgb + 20)
    rough = np.log(np.hypot(*np.gradient(shades.mean(2))) + 0.01) / 3
    planes = np.dstack([_without_specks(shades), ndimage.grey_closing(rough, 5)])
    plant = ndimage.maximum_filter(plant, 5) > 0
    soil = ndimage.maximum_filter(plant, 9) & ~plant
    planes -= np.median(planes[soil], 0) if soil.any() else planes.mean((0, 1))
    planes[plant] = 0
    scaling = np.diag([*np.divide(size[::-1], image.shape[:2]), 1])
    to_planes = translation(np.full(2, -0.5)) @ scaling @ translation(np.full(2, 0.5))
    planes = ndimage.gaussian_filter(planes, blur, axes=(0, 1))
    near = ndimage.maximum_filter(plant, 15) & ~plant
    return _against_soil(planes, planes[near]) if near.sum() > 50 else planes, to_planes


def _against_soil(planes: np.ndarray, soil: np.ndarray) -> np.ndarray:
    """Weigh each colour by how little (N, 4) `soil` varies in it, so that a dark rim shows."""
    variances, axes = np.linalg.eigh(np.cov(soil.T))
    planes = planes @ (axes / np.sqrt(variances + _FLOOR**2))
    # Or a coloured bench would drown the rims.
    return planes / np.sqrt(1 + (planes**2).sum(2, keepdims=True) / _UNLIKE**2)


def _without_specks(shades: np.ndarray) -> np.ndarray:
    """Remove bright grains such as perlite, which differ from pot to pot. Rims are longer."""
    across, slanted = np.ones((1, 11), bool), np.eye(9, dtype=bool)
    lines = across, across.T, slanted, slanted[::-1]
    return np.max([ndimage.grey_opening(shades, footprint=x[..., None]) for x in lines], 0)


def _covering(lattice: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lattice counted from three places before the first plant, and its shape."""
    places = np.rint(project(np.linalg.inv(lattice), centres))
    if not np.ptp(places, axis=0).max() < MOST_A_SIDE:
        raise LeafsegError("The plants are too far apart to stand in one tray.")
    return lattice @ translation(places.min(0) - 3), np.ptp(places, axis=0).astype(int) + 7


def _places(lattice: np.ndarray, points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return np.rint(project(np.linalg.inv(lattice), points)).clip(0, shape - 1).astype(int)


def _cells(mosaic: np.ndarray) -> np.ndarray:
    """(rows, columns, CELL, CELL, channels), of a mosaic that has a margin of one cell."""
    inner = mosaic[_CELL:-_CELL, _CELL:-_CELL]
    return inner.reshape(len(inner) // _CELL, _CELL, -1, _CELL, mosaic.shape[2]).swapaxes(1, 2)


def _matches(mosaic: np.ndarray, pot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far from each place `pot` fits best, in pitches, and its correlation there."""
    shape, pot = mosaic.shape[:2], pot - pot.mean((0, 1))
    spectra = fft.rfft2(mosaic, axes=(0, 1)) * fft.rfft2(pot, shape, axes=(0, 1)).conj()
    products = fft.irfft2(spectra.sum(2), shape) / _CELL**2
    means, squares = (
        ndimage.uniform_filter(x, _CELL, origin=-_CELL // 2, axes=(0, 1))
        for x in (mosaic, (mosaic**2).sum(2))
    )
    own = (pot**2).sum() / _CELL**2
    # A faint stain on the bench is no pot, however well its shape may fit.
    variances = np.maximum(squares - (means**2).sum(2), 0.3 * own)
    scores = products / np.sqrt(variances * own + 1e-12)
    around = _cells(np.roll(scores, (_CELL // 2, _CELL // 2), (0, 1))[..., None])[..., 0]
    return _peaks(around, _REACH)


def _peaks(scores: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Return how far off the middle each (..., CELL, CELL) surface peaks, and how high."""
    flat, near = scores.reshape(-1, _CELL, _CELL), slice(_CELL // 2 - reach, _CELL // 2 + reach + 1)
    best = flat[:, near, near].reshape(len(flat), -1).argmax(1)
    peaks, each = np.array(np.divmod(best, 2 * reach + 1)) + near.start, np.arange(len(flat))
    heights, moves = flat[each, *peaks], []
    for step in np.eye(2, dtype=int)[..., None]:
        before, after = flat[each, *(peaks - step)], flat[each, *(peaks + step)]
        moves.append((after - before) / 2 / np.maximum(2 * heights - before - after, 1e-9))
    offsets = (peaks + np.clip(moves, -1, 1)).T / _CELL - 0.5
    return offsets.reshape(*scores.shape[:-2], 2), heights.reshape(scores.shape[:-2])


def _middle_of(pot: np.ndarray) -> np.ndarray:
    """Return the point about which a cell is most symmetric, in pitches from its middle."""
    spectra = fft.rfft2(pot - pot.mean((0, 1)), axes=(0, 1))
    folded = np.roll(fft.irfft2((spectra**2).sum(2)), (_CELL // 2 + 1,) * 2, (0, 1))
    return _peaks(folded, _REACH)[0] / 2


def _tray_of(pots: _Pots, start: np.ndarray) -> tuple[slice, slice]:
    """Return the block round `start` whose pots follow each other with no gap."""
    block = [slice(at - 1, at + 2) for at in start]
    for axis in 0, 1, 0, 1:
        offsets, in_view = (
            np.moveaxis(x, axis, 0)[:, block[1 - axis]] for x in (pots.offsets, pots.in_view)
        )
        present = np.isfinite(offsets[..., 0])
        is_row = present.sum(1) >= 0.5 * max(present[start[axis]].sum(), 1)
        is_row &= in_view.sum(1) >= 0.5 * in_view[start[axis]].sum()
        block[axis] = run_without_gaps(offsets[..., :: 1 - 2 * axis], is_row, start[axis])
    return block[0], block[1]


def _best_window(scores: np.ndarray, size: tuple[int, int]) -> tuple[slice, slice] | None:
    """Return where a grid of `size` holds most, unless that is in doubt or it is half bare."""
    if (np.array(size) >= scores.shape).any():
        return None
    sums = np.lib.stride_tricks.sliding_window_view(scores, size).sum((2, 3))
    second, best = np.sort(sums, None)[-2:]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    window = slice(top, top + size[0]), slice(left, left + size[1])
    is_borne_out = all((scores[window] > 0).any(axis).all() for axis in (0, 1))
    return window if is_borne_out and best - second > 0.6 * min(size) else None


def _grid(lattice: np.ndarray, block: tuple[slice, slice]) -> Grid:
    size = [side.stop - side.start for side in block]
    first = translation(np.array([side.start for side in block]))
    return Grid.over(tuple(size), *size).carried(lattice @ first)
