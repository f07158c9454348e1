"""Share a plant's pixels among its known leaves, and propose new ones for the rest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage.measure import label
from skimage.segmentation import watershed

from napari_leafseg.geometry import Region, dice, regions_of, signed_distance
from napari_leafseg.rosette.fragments import Fragments
from napari_leafseg.tracking.matching import Claim, match

# A leaf scores up to 1 on the pixels where it is expected, and down to -1 away from them.
_SOFTNESS = 0.2  # the width of that step, as a share of the leaf's size
_AGREEMENT = 3.0  # gained on a sure leaf of the frame that it matches exactly
_LIKENESS = 0.5  # lost for each unit of embedding distance
_SHADE = 0.7  # lost for each unit of colour or temperature
_HIDDEN = 1.5  # lost by a leaf that was not seen, and matches nothing now
_FLOOR = -3.0  # a pixel with no better score belongs to no leaf

_NEW_CONFIDENCE = 0.15  # the least for a candidate
_INSIDE = 0.6  # the share of one patch from which it lies within another
_PART = 0.25  # the most that a candidate at the heart may be of the leaf that it lies within
_GONE = 0.3  # a leaf with no more of its place on the plant is lost
_CRUMB = 0.05  # a smaller piece of a leaf goes to the leaf round it


@dataclass(frozen=True, eq=False)
class Shares:
    labels: np.ndarray
    """On the fine grid: i + 1 for claim i, and further ids for new leaves."""
    embeddings: np.ndarray
    """Row i is the mean embedding of id i + 1."""
    steadiness: list[float]
    """Each one's Dice with where it was expected."""


def assign(
    fragments: Fragments,
    shades: np.ndarray,
    single: np.ndarray,
    confidence: np.ndarray,
    claims: list[Claim],
    centre: np.ndarray,
    heart: float,
    births: bool,
) -> Shares:
    """Give each pixel to the leaf that lay there, looks like it, and fits the frame's own leaves.

    `single` has the leaves that the frame alone shows, and `confidence` is theirs, from id 1.
    """
    coarse, embedding = single[::2, ::2], fragments.evidence.embedding
    groups = regions_of(coarse)
    bids = _bids(claims, groups, confidence, centre / 2, heart / 2)
    bids = bids if births else bids[: len(claims)]
    best, winner = np.full(coarse.shape, _FLOOR), np.zeros(coarse.shape, np.int32)
    trust = (fragments.height[::2, ::2] + 0.02) * (coarse > 0)
    means = np.zeros((len(bids), len(embedding)))
    for index, bid in enumerate(bids):
        size = np.sqrt(bid.pixels.area)
        reach = int(0.6 * size) + 3
        spans = (bid.pixels | groups.get(bid.group, Region.empty())).slices
        rows, columns = (
            slice(min(max(span.start - reach, 0), side), min(max(span.stop + reach, 0), side))
            for span, side in zip(spans, coarse.shape, strict=True)
        )
        box = rows, columns
        inside = bid.pixels.within(box)
        # A leaf that has gone would otherwise live on in the rim of a neighbour.
        if np.count_nonzero(trust[box][inside]) <= _GONE * bid.pixels.area * (not bid.group):
            continue
        depth = signed_distance(inside)
        weights = trust[box] * depth.clip(0)
        means[index], unlike = _unlikeness(embedding[:, rows, columns], weights)
        other_shade = _unlikeness(shades[:, rows, columns], weights**2)[1].clip(max=2)
        score = np.tanh(depth / (_SOFTNESS * size + 0.5)) - _LIKENESS * unlike
        score += bid.bonus * (coarse[box] == bid.group) - bid.handicap - _SHADE * other_shade
        wins = score > best[box]
        best[box][wins], winner[box][wins] = score[wins], index + 1
    winner *= coarse > 0
    won = regions_of(winner)
    steadiness = [dice(won.get(i, Region.empty()), bid.pixels) for i, bid in enumerate(bids, 1)]
    return Shares(_sharpened(winner, fragments, single > 0), means, steadiness)


@dataclass(frozen=True, eq=False)
class _Bid:
    pixels: Region
    group: int = 0
    bonus: float = 0.0
    """What it gains on the pixels of that group."""
    handicap: float = 0.0


def _unlikeness(layers: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean of (channels, H, W) `layers`, and each pixel's distance from it."""
    mean = (layers * weights).sum((1, 2)) / weights.sum()
    return mean, np.linalg.norm(layers - mean[:, None, None].astype(np.float32), axis=0)


def _bids(
    claims: list[Claim],
    groups: dict[int, Region],
    confidence: np.ndarray,
    centre: np.ndarray,
    heart: float,
) -> list[_Bid]:
    """Return one for each claim, and then one for each group that may be a new leaf."""
    expected, matches = match(claims, groups, centre)
    bids = []
    for claim, pixels, (j, fit) in zip(claims, expected, matches, strict=True):
        handicap = _HIDDEN * (claim.hidden and not j)
        bonus = _AGREEMENT * confidence[j - 1] * fit**3
        bids.append(_Bid(pixels, j, bonus, handicap))
    for index, claim in enumerate(claims):
        if claim.proven and not (claim.hidden or bids[index].group):
            bids[index] = _sharing(bids[index], bids[: len(claims)], groups)
    proven = [
        pixels
        for claim, pixels in zip(claims, expected, strict=True)
        if claim.proven and not claim.hidden
    ]
    for j, group in groups.items():
        if confidence[j - 1] < _NEW_CONFIDENCE or j in dict(matches):
            continue
        # A new leaf may cover an old one's stalk, but a lobe of an old blade is no new leaf.
        part = _PART if np.hypot(*(group.points - centre).T).min() < heart else 0.0
        if any(group.overlap(old) > max(_INSIDE * group.area, part * old.area) for old in proven):
            continue
        bids.append(_Bid(group, j, confidence[j - 1] - 0.5))
    return bids


def _sharing(bid: _Bid, others: list[_Bid], groups: dict[int, Region]) -> _Bid:
    """Where the frame alone shows two known leaves as one, let neither gain from that."""
    for other in others:
        group = groups.get(other.group, Region.empty())
        inside = bid.pixels.overlap(group) > _INSIDE * bid.pixels.area
        if inside and dice(bid.pixels | other.pixels, group) > dice(other.pixels, group):
            return replace(bid, group=other.group, bonus=other.bonus)
    return bid


def _sharpened(coarse: np.ndarray, fragments: Fragments, mask: np.ndarray) -> np.ndarray:
    """Double the resolution, and let edges between leaves settle on the evidence's borders."""
    pieces = label(coarse, connectivity=1)
    crumbs = np.bincount(pieces.ravel())[pieces] < _CRUMB * np.bincount(coarse.ravel())[coarse]
    labels, crumbs = (x.repeat(2, 0).repeat(2, 1) for x in (coarse, crumbs))
    rivals = ndimage.maximum_filter(labels, 5) != ndimage.minimum_filter(
        np.where(labels, labels, labels.max() + 1), 5
    )
    seeds = np.where(crumbs | rivals & (fragments.evidence.border > 0.2), 0, labels)
    near = ndimage.maximum_filter(labels, 3) > 0
    return watershed(fragments.evidence.border - fragments.height, seeds * mask, mask=mask & near)
