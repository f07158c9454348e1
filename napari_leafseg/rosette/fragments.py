"""Cut the plant pixels into fragments, each small enough to lie within one leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_leafseg.evidence.network import Evidence
from napari_leafseg.geometry import Region

_EIGHT = np.ones((3, 3), bool)
_PEAK_SPACING = 7
_LOWEST_PEAK = 0.15
_CLEARLY_PLANT = 0.9
_SAMPLES = 600


@dataclass(frozen=True, eq=False)
class Fragments:
    """Arrays of per-fragment values are indexed by the id in `labels`, with 0 for the ground."""

    evidence: Evidence
    labels: np.ndarray
    height: np.ndarray
    """The surface whose peaks are the fragments' seeds."""
    drawn: int = 0
    """Fragments 1 to `drawn` come from outlines that the user drew."""

    @cached_property
    def count(self) -> int:
        """The length of per-fragment arrays."""
        return max(int(self.labels.max()), self.drawn) + 1

    @cached_property
    def _pixels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every fragment pixel's id, row and column, in order of id."""
        flat = np.flatnonzero(self.labels)
        flat = flat[self.labels.ravel()[flat].argsort(kind="stable")]
        return self.labels.ravel()[flat], *np.divmod(flat, self.labels.shape[1])

    @cached_property
    def areas(self) -> np.ndarray:
        return np.bincount(self._pixels[0], minlength=self.count)

    @cached_property
    def points(self) -> list[np.ndarray]:
        """The (area, 2) coordinates of each fragment."""
        return np.split(np.column_stack(self._pixels[1:]), self.areas.cumsum()[:-1])

    def sample(self, ids: Sequence[int]) -> np.ndarray:
        """Return an even sample of the pixels of some fragments."""
        points = np.vstack([self.points[i] for i in ids])
        return points[:: 1 + len(points) // _SAMPLES].astype(float)

    def values(self, layer: np.ndarray) -> np.ndarray:
        """Read a map of full or half resolution at every fragment pixel."""
        _, rows, columns = self._pixels
        step = self.labels.shape[0] // layer.shape[-2]
        return layer[..., rows // step, columns // step]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up per-pixel `values`, ordered as `values()` gives them, within each fragment."""
        if values.ndim == 2:
            return np.column_stack([self.sums(channel) for channel in values])
        return np.bincount(self._pixels[0], values, self.count)

    def means(self, layer: np.ndarray) -> np.ndarray:
        return (self.sums(self.values(layer)).T / self.areas.clip(1)).T

    def maxima(self, layer: np.ndarray) -> np.ndarray:
        maxima = np.zeros(self.count, layer.dtype)
        np.maximum.at(maxima, self._pixels[0], self.values(layer))
        return maxima

    def grouped(self, groups: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the label image in which the fragments of group i have the id i + 1."""
        ids = np.zeros(self.count, np.int32)
        for index, group in enumerate(groups, start=1):
            ids[list(group)] = index
        return ids[self.labels]

    def keeping(self, kept: np.ndarray) -> Fragments:
        """Return only the fragments that `kept` marks and the drawn ones, numbered anew."""
        kept = kept | (np.arange(self.count) <= self.drawn)
        ids = ((kept.cumsum() - 1) * kept).astype(np.int32)
        return Fragments(self.evidence, ids[self.labels], self.height, self.drawn)


def find_fragments(evidence: Evidence, drawn: Sequence[Region] = ()) -> Fragments:
    """Flood from each peak of the evidence, and from the core of each `drawn` rough outline."""
    mask = evidence.plant > 0.5
    height = ndimage.gaussian_filter(evidence.depth * (1 - evidence.border), 0.8, truncate=2.5)
    peaks = mask & (height == ndimage.maximum_filter(height, _PEAK_SPACING))
    seeds = ndimage.label(peaks & (height > _LOWEST_PEAK), _EIGHT)[0]
    surface = evidence.border - height
    labels = watershed(surface, seeds, mask=mask, connectivity=1)
    if drawn:
        labels, mask = _flood_from_drawn(surface, seeds, labels, mask, drawn)
    rest = ndimage.label(mask & (labels == 0), _EIGHT)[0]
    labels = np.where(rest, rest + max(labels.max(), len(drawn)), labels).astype(np.int32)
    fragments = Fragments(evidence, labels, height, len(drawn))
    # Moss and shadows get past one half here and there, but are never clearly plant.
    return fragments.keeping(fragments.maxima(evidence.plant) > _CLEARLY_PLANT)


def _flood_from_drawn(
    surface: np.ndarray,
    seeds: np.ndarray,
    unsteered: np.ndarray,
    mask: np.ndarray,
    drawn: Sequence[Region],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fragments with the drawn ones first, and the mask with what she added to it."""
    whole = slice(0, mask.shape[0]), slice(0, mask.shape[1])
    cores, enclosed, reaches = np.zeros_like(seeds), np.zeros_like(mask), {}
    for index in np.argsort([-region.area for region in drawn]):
        inside = drawn[index].within(whole)
        inset = ndimage.distance_transform_edt(inside)
        core = inside & (inset >= 0.4 * inset.max())
        if (mask & core).sum() < 0.3 * core.sum():
            mask = mask | inside  # she sees a leaf where the network sees none
        cores[core & mask] = index + 1
        enclosed |= inside
        reaches[index + 1] = ndimage.distance_transform_edt(~inside) <= 0.4 * inset.max()
    # A fragment that she drew round is hers, and must not flood from its own seed as well.
    areas = np.bincount(unsteered.ravel())
    hers = np.bincount(unsteered[enclosed], minlength=len(areas)) > 0.6 * areas
    hers &= np.bincount(unsteered[cores > 0], minlength=len(areas)) > 0
    hers[0] = False
    others = np.where((seeds > 0) & ~hers[seeds], seeds + len(drawn), 0)
    labels = watershed(surface, np.where(cores, cores, others), mask=mask, connectivity=1)
    for index, reach in reaches.items():
        labels[(labels == index) & ~reach & ~hers[unsteered]] = 0
    return labels, mask
