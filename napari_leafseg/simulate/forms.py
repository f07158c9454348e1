"""Leaf outlines, and how the leaves of a rosette are sized and arranged."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from napari_leafseg.simulate.textures import Point, Range, chance, log_uniform, sometimes

GOLDEN_ANGLE = math.radians(137.5)


@dataclass(frozen=True)
class Form:
    """The ranges from which a plant of one habit draws its traits."""

    share: float
    leaves: Range = (6, 24)
    aspect: Range = (0.42, 0.8)  # blade width / blade length
    petiole: Range = (0.2, 0.56)  # share of a grown leaf's length
    stalk: Range = (0.008, 0.028)  # petiole half-width / longest leaf
    widest: Range = (0.44, 0.62)  # place of the widest point along the blade
    point: Range = (0.42, 0.68)  # 0.5 is an elliptic tip; more is sharper
    teeth: Range = (0.0, 0.16)  # depth / half-width
    tooth_count: Range = (3, 7)
    notched: float = 0.0  # probability of heart-shaped cotyledons
    airy: float = 0.3  # probability of long, thin, unwinged petioles
    unruly: float = 1.0  # scales the jitter of angles and outlines


_FORMS = {
    "arabidopsis": Form(0.43, (7, 26), airy=0.5, petiole=(0.22, 0.5), teeth=(0.0, 0.2)),
    "brassica": Form(
        0.2, (2.5, 8), (0.38, 0.98), (0.18, 0.48), (0.009, 0.03), (0.42, 0.62), (0.36, 0.62),
        (0.0, 0.09), (4, 10), notched=0.9, airy=0.0, unruly=1.5,
    ),
    "tobacco": Form(
        0.09, (3, 11), (0.6, 0.98), (0.06, 0.25), (0.025, 0.06), (0.38, 0.55), (0.45, 0.75),
        (0.0, 0.02), airy=0.0, unruly=1.2,
    ),
    "round": Form(0.06, aspect=(0.8, 1.1), point=(0.42, 0.52), teeth=(0.0, 0.08), notched=0.1),
    "long": Form(
        0.06, (8, 30), (0.2, 0.42), (0.1, 0.35), (0.015, 0.035), (0.5, 0.7), (0.5, 0.85)
    ),
    "lettuce": Form(
        0.05, (5, 18), (0.55, 0.95), (0.05, 0.2), (0.03, 0.07), (0.55, 0.7), (0.35, 0.5),
        (0.04, 0.2), (6, 16), airy=0.0, unruly=1.7,
    ),
    "serrated": Form(
        0.05, point=(0.5, 0.9), teeth=(0.14, 0.32), tooth_count=(5, 13), petiole=(0.12, 0.45)
    ),
    "lobed": Form(
        0.04, (5, 18), (0.3, 0.6), (0.12, 0.35), widest=(0.55, 0.72), teeth=(0.4, 0.8),
        tooth_count=(3, 6), notched=0.3,
    ),
    "grass": Form(
        0.02, (3, 16), (0.05, 0.14), (0.04, 0.1), (0.012, 0.025), (0.3, 0.5), (0.6, 0.9),
        (0.0, 0.0), airy=0.0, unruly=2.2,
    ),
}  # fmt: skip
FORMS = {name: form.share for name, form in _FORMS.items()}


@dataclass(frozen=True, eq=False)
class LeafShape:
    """A leaf in its own frame, in units of its length: x runs from the centre to the tip."""

    angle: float
    length: float  # pixels
    petiole: float  # x where the blade starts
    half_width: float
    stalk: float  # petiole half-width
    bend: tuple[float, float]  # the midrib's bow, and the blade's turn at its base
    notch: float
    x: np.ndarray  # (N,)
    sides: np.ndarray  # (2, N) half-widths at x
    age: float  # 1 for the oldest leaf, 0 for the newest
    youth: float  # 1 for a leaf just emerging, 0 once it is grown
    cotyledon: bool

    def midrib(self, x: np.ndarray) -> np.ndarray:
        """The midrib's sideways offset at x."""
        beyond = x - self.petiole
        hinge = (beyond + np.sqrt(beyond * beyond + 0.01) - math.hypot(self.petiole, 0.1)) / 2
        return self.bend[0] * x * (1 - x) + self.bend[1] * (hinge + self.petiole / 2)

    def _place(self, x: np.ndarray, side: np.ndarray, centre: Point) -> np.ndarray:
        blade = np.clip((x - self.petiole) / (1 - self.petiole), 0, 1)
        dent = self.notch * blade**3 * np.exp(-((side / (0.42 * self.half_width)) ** 2))
        along, across = x - dent, self.midrib(x) + side
        sin, cos = math.sin(self.angle), math.cos(self.angle)
        points = np.stack([along * sin + across * cos, along * cos - across * sin], axis=1)
        return points * self.length + centre

    def outline(self, centre: Point) -> np.ndarray:
        """(N, 2) rows and columns, from the centre round to it."""
        x = np.concatenate([self.x, self.x[-2::-1]])
        return self._place(x, np.concatenate([self.sides[0], -self.sides[1, -2::-1]]), centre)

    def transitions(self, centre: Point) -> np.ndarray:
        """(2, 2) rows and columns where the blade starts."""
        left, right = (np.interp(self.petiole, self.x, side) for side in self.sides)
        return self._place(np.full(2, self.petiole), np.array([left, -right]), centre)


@dataclass(frozen=True)
class _Blade:
    """The traits that decide one leaf's half-widths; see `Form`."""

    aspect: float
    petiole: float
    stalk: float
    widest: float
    point: float
    base: float  # as `point`, for the blade's base
    flare: float  # how far the blade runs down the petiole
    teeth: float
    tooth_count: float
    ragged: float

    @property
    def half_width(self) -> float:
        return self.aspect * (1 - self.petiole) / 2


_ALONG_BLADE = (1 - np.cos(np.linspace(0, np.pi, 72))) / 2


def _sides(rng: Generator, blade: _Blade) -> tuple[np.ndarray, np.ndarray]:
    """Places (N,) along a leaf and its two half-widths (2, N) there."""
    span = 1 - blade.petiole
    petiole = np.linspace(0, blade.petiole, 14, endpoint=False)
    x = np.concatenate([petiole, blade.petiole + span * _ALONG_BLADE])
    s = np.clip((x - blade.petiole) / span, 0, 1)
    widest = np.clip(blade.widest + rng.normal(0, blade.ragged, (2, 1)), 0.25, 0.78)
    oval = np.clip(1 - ((s - widest) / np.where(s < widest, widest, 1 - widest)) ** 2, 0, 1)
    width = blade.half_width * oval ** np.where(s < widest, blade.base, blade.point)
    width *= np.exp(rng.normal(0, 1.6 * blade.ragged, (2, 1)))
    for waves in (1.3, 2.7, 5.5, 9.1):
        ripple = np.sin(2 * np.pi * (waves * s + rng.random((2, 1))))
        width *= 1 + rng.normal(0, 1.3 * blade.ragged / waves**0.7, (2, 1)) * ripple
    wander = 0.25 * np.sin(9 * s + rng.uniform(0, 7, (2, 1)))
    tooth = (blade.tooth_count * s + rng.random() + 0.4 * rng.random((2, 1)) + wander) % 1
    cut = np.abs(2 * tooth**1.5 - 1) ** 1.6
    width *= 1 - blade.teeth * (cut - 0.3) * np.clip((1 - s) * 3 - 0.25, 0, 1)
    if chance(rng, 0.06):  # a margin rolled under leaves a straight edge
        rolled = rng.integers(2)
        limit = blade.half_width * (rng.uniform(0.25, 0.8) + rng.normal(0, 0.3) * (s - 0.5))
        width[rolled] = np.minimum(width[rolled], np.abs(limit))
    wing = 0.3 * blade.half_width * np.exp(np.minimum(x - blade.petiole, 0) / (blade.flare * span))
    stalk = (blade.stalk + wing * min(1, blade.flare * 5)) * np.clip(1 - 1.6 * s, 0, 1)
    sides = np.cbrt(width**3 + stalk**3)
    sides[:, 0] = 0
    return x, sides


def _lengths(rng: Generator, count: int, big_cotyledons: bool) -> tuple[np.ndarray, int]:
    """Relative leaf lengths, oldest first, and the rank of the last full-grown leaf."""
    true = count - 2
    if true <= 0:
        return rng.uniform(0.85, 1, count), count
    spread = rng.uniform(1.6, 3.6) if big_cotyledons else rng.uniform(2.6, 4.6)
    cotyledon = min(1.0, spread / count)
    if true <= 2:
        first = rng.uniform(0.25, 2.2 if big_cotyledons and true == 2 else 1.4)
        pair = [first, first * rng.uniform(0.3, 1)][:true]
        return np.array([1, rng.uniform(0.85, 1), *pair]), 3 if first > 0.8 else 1
    peak = min(max(true * rng.uniform(0.22, 0.5), 1.0), true - 1.8)
    rank = np.arange(true)
    first = min(1.0, rng.uniform(0.35, 0.7) + 1.5 / true)
    rising = first + (1 - first) * np.sin(np.clip((rank - 0.5) / (peak - 0.5), 0, 1) * np.pi / 2)
    newest = log_uniform(rng, 0.055, 0.15) * (1 + 5 / true)
    newness = np.clip((rank - peak) / (true - 1 - peak), 0, 1) ** rng.uniform(1.2, 1.9)
    # An S-shaped fall gives a ring of grown leaves, and several tiny ones in the heart.
    newness -= rng.uniform(0, 0.11) * np.sin(2 * np.pi * newness) * min(1, true / 10)
    falling = newest**newness
    lengths = np.concatenate([[max(cotyledon, 0.2)] * 2, rising * falling])
    return lengths * np.exp(rng.normal(0, rng.uniform(0.03, 0.09), count)), 2 + int(peak)


def _angles(rng: Generator, count: int, unruly: float) -> np.ndarray:
    """Opposite cotyledons, a first pair across them, then a golden-angle spiral."""
    pair = rng.uniform(2.55, 3.1)
    spiral = np.pi / 2 + pair + GOLDEN_ANGLE * np.arange(count)
    angles = np.concatenate([[0, np.pi, np.pi / 2], spiral])[:count]
    jitter = rng.normal(0, rng.uniform(0.04, 0.17) * unruly, count)
    return rng.uniform(0, 2 * np.pi) + rng.choice([-1, 1]) * angles + jitter


def _typical_blade(rng: Generator, form: Form) -> _Blade:
    blade = _Blade(
        aspect=rng.uniform(*form.aspect),
        petiole=rng.uniform(*form.petiole),
        stalk=rng.uniform(*form.stalk),
        widest=rng.uniform(*form.widest),
        point=rng.uniform(*form.point),
        base=rng.uniform(0.48, 0.95),
        flare=log_uniform(rng, 0.06, 0.3),
        teeth=rng.uniform(*form.teeth),
        tooth_count=rng.uniform(*form.tooth_count),
        ragged=rng.uniform(0.012, 0.045) * form.unruly**0.7,
    )
    if not chance(rng, form.airy):
        return blade
    return replace(
        blade,
        petiole=rng.uniform(0.4, 0.6),
        stalk=rng.uniform(0.007, 0.017),
        widest=rng.uniform(0.44, 0.57),
        base=rng.uniform(0.45, 0.75),
        flare=log_uniform(rng, 0.04, 0.14),
    )


def _blade_at(
    rng: Generator, typical: _Blade, rank: int, length: float, youth: float, seedling: float
) -> _Blade:
    """The plant's typical blade, varied for a leaf's rank: early leaves are round and entire."""
    juvenile = max(0.0, 1 - max(rank - 2, 0) / 5) * (typical.aspect > 0.16)
    aspect = typical.aspect + (0.9 - typical.aspect) * 0.7 * juvenile
    aspect += (min(0.8, 2 * aspect) - aspect) * youth
    petiole = typical.petiole * (1 - 0.85 * youth**0.8) * rng.uniform(0.8, 1.15)
    return replace(
        typical,
        aspect=aspect * math.exp(rng.normal(0, 0.11)),
        petiole=max(petiole, 0.04),
        stalk=min(typical.stalk * seedling * rng.uniform(0.8, 1.25) / length**0.65, 0.13),
        widest=typical.widest + (0.5 - typical.widest) * max(youth, juvenile),
        point=typical.point + (0.5 - typical.point) * juvenile + 0.12 * youth * rng.random(),
        base=typical.base + (0.52 - typical.base) * 0.8 * juvenile,
        flare=typical.flare * (1 - 0.5 * juvenile),
        ragged=typical.ragged * (0.5 if rank < 2 else 1),
        teeth=typical.teeth * (1 - 0.7 * juvenile) * rng.uniform(0.5, 1.2) * (rank > 1),
    )


def draw_rosette(
    rng: Generator,
    form_name: str,
    diameter: float,
    count: int | None,
    wilt: float,
    habit: int | None = None,
) -> list[LeafShape]:
    """The leaves of one plant, lowest first, spanning `diameter` pixels from tip to tip.

    Plants with the same seed for their `habit` have like blades, as those of one line do.
    """
    form = _FORMS[form_name]
    if count is None:
        low, high = (1.5, form.leaves[0] + 1) if chance(rng, 0.14) else form.leaves
        count = max(2, round(rng.uniform(low, high)))
    typical = _typical_blade(rng if habit is None else np.random.default_rng(habit), form)
    notched, kidney = chance(rng, form.notched), rng.uniform(1.05, 1.9)
    lengths, grown = _lengths(rng, count, notched)
    lengths /= lengths.max()
    curl = rng.uniform(0.04, 0.17) * form.unruly + 0.15 * wilt
    swirl = rng.normal(0, 0.06)
    lean, lean_angle = sometimes(rng, 0.4, 0, 0.13) * form.unruly, rng.uniform(0, 2 * np.pi)
    leaves = []
    for rank, angle in enumerate(_angles(rng, count, form.unruly)):
        length = float(lengths[rank])
        youth = (1 - length) ** 1.3 if rank > grown else 0.0
        blade = _blade_at(rng, typical, rank, length, youth, 1 + 2 / count)
        length *= 1 + lean * math.cos(angle - lean_angle)  # a tilted plant, or an oblique view
        notch = 0.0
        if rank < 2 and notched:
            blade = replace(
                blade, aspect=kidney * rng.uniform(0.9, 1.1), petiole=rng.uniform(0.15, 0.5),
                widest=rng.uniform(0.5, 0.7), point=0.38, base=rng.uniform(0.42, 0.6), flare=0.06,
            )  # fmt: skip
            notch = rng.uniform(0.08, 0.4) * (1 - blade.petiole)
        elif chance(rng, 0.07 * form.unruly):  # upright, so foreshortened
            squash = rng.uniform(0.6, 0.9)
            length, blade = length * squash, replace(blade, aspect=blade.aspect / squash**0.7)
        elif chance(rng, 0.05 * form.unruly + wilt):  # seen edge-on, or rolled
            blade = replace(blade, aspect=blade.aspect * rng.uniform(0.45, 0.85))
        x, sides = _sides(rng, blade)
        bend = (swirl + rng.normal(0, curl), rng.normal(0, curl) * (0.4 if notch else 1 - youth))
        shape = LeafShape(
            float(angle), length, blade.petiole, blade.half_width, blade.stalk, bend, notch,
            x, sides, age=1 - rank / max(count - 1, 1), youth=youth, cotyledon=rank < 2,
        )  # fmt: skip
        leaves.append(shape)
    points = np.concatenate([leaf.outline((0, 0)) for leaf in leaves])
    turns = np.linspace(0, np.pi, 24, endpoint=False)
    span = float(np.ptp(points @ np.stack([np.sin(turns), np.cos(turns)]), axis=0).max())
    heights = [
        rank + rng.normal(0, 1.6) * (1 - leaf.youth) ** 2 + 4 * leaf.youth - 3 * (rank < 2)
        for rank, leaf in enumerate(leaves)
    ]
    return [
        replace(leaves[i], length=leaves[i].length * diameter / span) for i in np.argsort(heights)
    ]


def draw_wilt(rng: Generator, stress: float) -> float:
    """The share of leaves that are rolled."""
    return sometimes(rng, 0.5, 0.2, 0.8) * stress
