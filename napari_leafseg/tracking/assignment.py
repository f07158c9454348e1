"""Share a plant's pixels among its known leaves, and propose new ones for the rest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.measure import label
from skimage.segmentation import watershed

from napari_leafseg.geometry import Region, regions_of
from napari_leafseg.rosette.fragments import Fragments
from napari_leafseg.tracking.patches import dice, signed_distance, warped

PLACE = 1.0
LIKENESS = 0.5
AGREEMENT = 3.0
SOFTNESS = 0.2
NEW_CONFIDENCE = 0.15
NEW_BONUS = 1.0
MOVE_DICE = 0.7
HIDDEN = 1.5
FLOOR = -3.0
POWER = 3
MATCH = 0.3
SHADE = 0.5
UNPROVEN = 0.0
PART = 0.25
STRAY_PART = 0.0
INSIDE = 0.6
SHARING = 1.0
GONE = 0.3
CRUMB = 0.05
OLD_GROWTH = 1.15
OLD_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class Claim:
    """Where a known leaf is expected, on the coarse grid of the evidence."""

    pixels: Region
    hidden: bool
    proven: bool
    full_grown: bool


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
    best, winner = np.full(coarse.shape, FLOOR), np.zeros(coarse.shape, np.int32)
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
        if np.count_nonzero(trust[box][inside]) <= GONE * bid.pixels.area * (not bid.group):
            continue
        depth = signed_distance(inside)
        weights = trust[box] * depth.clip(0)
        means[index], unlike = _unlikeness(embedding[:, rows, columns], weights)
        other_shade = _unlikeness(shades[:, rows, columns], weights**2)[1].clip(max=2)
        score = PLACE * np.tanh(depth / (SOFTNESS * size + 0.5)) - LIKENESS * unlike
        score += bid.bonus * (coarse[box] == bid.group) - bid.handicap - SHADE * other_shade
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
    expected, matches = _match(claims, groups, centre)
    bids = []
    for claim, pixels, (j, fit) in zip(claims, expected, matches, strict=True):
        handicap = HIDDEN * (claim.hidden and not j) + UNPROVEN * (not claim.proven)
        bonus = AGREEMENT * confidence[j - 1] * fit**POWER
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
        if confidence[j - 1] < NEW_CONFIDENCE or j in dict(matches):
            continue
        # A new leaf may cover an old one's stalk, but a lobe of an old blade is no new leaf.
        part = PART if np.hypot(*(group.points - centre).T).min() < heart else STRAY_PART
        if any((group & old).area > max(INSIDE * group.area, part * old.area) for old in proven):
            continue
        bids.append(_Bid(group, j, NEW_BONUS * (confidence[j - 1] - 0.5)))
    return bids


def _sharing(bid: _Bid, others: list[_Bid], groups: dict[int, Region]) -> _Bid:
    """Where the frame alone shows two known leaves as one, let neither gain from that."""
    for other in others:
        group = groups.get(other.group, Region.empty())
        inside = (bid.pixels & group).area > INSIDE * bid.pixels.area
        if inside and dice(bid.pixels | other.pixels, group) > dice(other.pixels, group):
            return replace(bid, group=other.group, bonus=SHARING * other.bonus)
    return bid


def _match(
    claims: list[Claim], groups: dict[int, Region], centre: np.ndarray
) -> tuple[list[Region], list[tuple[int, float]]]:
    """Return where each leaf has moved to, and the group (or 0) that it is, with their Dice."""
    ids, fits = list(groups), np.zeros((len(claims), len(groups)))
    moved: dict[tuple[int, int], Region] = {}
    places = [_place(groups[j], centre) for j in ids]
    for row, claim in enumerate(claims):
        if not claim.pixels.area:
            continue
        middle, size, angle = _place(claim.pixels, centre)
        for column, (target, target_size, target_angle) in enumerate(places):
            distance = np.hypot(*(target - middle)) / max(size, target_size)
            if distance > 1.5:
                continue
            group = groups[ids[column]]
            fits[row, column] = dice(claim.pixels, group)
            if claim.full_grown and target_size > OLD_GROWTH * size:
                fits[row, column] *= OLD_PENALTY
            elif 0.75 < target_size / size < 1.8 and distance < 1.1 and fits[row, column] < 0.92:
                turn = np.angle(np.exp(1j * (target_angle - angle))).clip(-0.5, 0.5)
                zoom = max(target_size / size, 0.93)
                linear = zoom * np.array(
                    [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
                )
                matrix = np.vstack([np.column_stack([linear, target - linear @ middle]), [0, 0, 1]])
                shifted = warped(claim.pixels, matrix)
                fit = dice(shifted, group)
                likely = fit * np.exp(-0.5 * distance**2 - 0.5 * np.log(zoom) ** 2)
                if fit > MOVE_DICE and likely > fits[row, column]:
                    fits[row, column], moved[row, column] = likely, shifted
    standing = np.array([(1 if c.proven else 0.7) * (0.8 if c.hidden else 1) for c in claims])
    expected, matches = [claim.pixels for claim in claims], [(0, 0.0)] * len(claims)
    worth = (fits - MATCH).clip(0) * standing[:, None]
    for row, column in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
        if worth[row, column]:
            expected[row] = moved.get((row, column), expected[row])
            matches[row] = ids[column], dice(expected[row], groups[ids[column]])
    return expected, matches


def _place(region: Region, centre: np.ndarray) -> tuple[np.ndarray, float, float]:
    middle = region.points.mean(0)
    return middle, float(np.sqrt(region.area)), float(np.arctan2(*(middle - centre)))


def _sharpened(coarse: np.ndarray, fragments: Fragments, mask: np.ndarray) -> np.ndarray:
    """Double the resolution, and let edges between leaves settle on the evidence's borders."""
    pieces = label(coarse, connectivity=1)
    crumbs = np.bincount(pieces.ravel())[pieces] < CRUMB * np.bincount(coarse.ravel())[coarse]
    labels, crumbs = (x.repeat(2, 0).repeat(2, 1) for x in (coarse, crumbs))
    rivals = ndimage.maximum_filter(labels, 5) != ndimage.minimum_filter(
        np.where(labels, labels, labels.max() + 1), 5
    )
    seeds = np.where(crumbs | rivals & (fragments.evidence.border > 0.2), 0, labels)
    near = ndimage.maximum_filter(labels, 3) > 0
    return watershed(fragments.evidence.border - fragments.height, seeds * mask, mask=mask & near)
