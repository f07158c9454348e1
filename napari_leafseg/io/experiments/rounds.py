"""Series by shooting order: in each round, every tray is photographed once, in the same order."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import batched, pairwise
from pathlib import Path, PurePosixPath
from statistics import median, median_low
from typing import NamedTuple

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.timelapse.name_parts import day_in, in_counted_order

_PAUSE = timedelta(hours=3)
_PAUSE_SHARE = 4  # a pause of a quarter of the usual time between rounds ends a round


class Shot(NamedTuple):
    """One image of an experiment."""

    name: str
    """Its path relative to the folder, with forward slashes."""
    path: Path
    time: datetime | None = None


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))


def order_from(text: str) -> tuple[str, ...]:
    """Return the series of a round, from their number or from their names with commas between."""
    if re.fullmatch(r"\s*\d{1,4}\s*", text):
        names = numbered(int(text))
    else:
        names = tuple(" ".join(name.split()) for name in text.split(","))
    if not (names and all(names)) or len(set(names)) < len(names):
        raise LeafsegError(f"'{text}' is neither a number of series nor a list that has each once.")
    return names


def rounds_of(shots: Sequence[Shot], size: int = 0) -> list[list[Shot]]:
    """Split shots, given in order of name, at the long pauses. `size` is a round's, if known.

    Those with no time are split by their folder and the day's number in their name. Where nothing
    splits them, and they make whole rounds, they are counted off.
    """
    untimed, timed = defaultdict(list), []
    for shot in shots:
        if shot.time:
            timed.append((shot.time, shot))
        else:
            untimed[PurePosixPath(shot.name).parent, day_in(shot.name)].append(shot)
    timed.sort(key=lambda pair: pair[0])
    gaps = [late - early for (early, _), (late, _) in pairwise(timed)]
    pause = _PAUSE
    if size and (between := sorted(gaps, reverse=True)[: max(round(len(timed) / size) - 1, 0)]):
        pause = median_low(between) / _PAUSE_SHARE
    rounds = [[shot] for _, shot in timed[:1]]
    for gap, (_, shot) in zip(gaps, timed[1:], strict=True):
        if gap > pause:
            rounds.append([])
        rounds[-1].append(shot)
    rounds += (
        [own[i] for i in in_counted_order([x.name for x in own])] for own in untimed.values()
    )
    if size and not timed and len(rounds) == 1 and len(shots) % size == 0:
        return [list(own) for own in batched(rounds[0], size, strict=True)]
    return rounds


def usual_size(shots: Sequence[Shot]) -> int:
    """Return the commonest number of shots in a round."""
    return Counter(map(len, rounds_of(shots))).most_common(1)[0][0]


def comes_in_rounds(shots: Sequence[Shot]) -> bool:
    """Whether several shots are taken together and then none for long, unlike in a time-lapse."""
    rounds = rounds_of(shots)
    if len(rounds) < 2 or median(map(len, rounds)) < 1.5:
        return False
    spans = [(x[0].time, x[-1].time) for x in rounds if x[0].time and x[-1].time]
    if len(spans) < 2:
        return not spans
    pause = median_low(late[0] - early[1] for early, late in pairwise(spans))
    return median_low(last - first for first, last in spans) < pause / _PAUSE_SHARE


def in_order(
    shots: Sequence[Shot], series: Sequence[str], moved: Mapping[str, str | None]
) -> dict[str, str]:
    """Return the series of one round's shots, by name, as far as their number allows.

    One shot too many or too few would give each later one its neighbour's genotype. So such a round
    is placed only where the shots that a person dropped or moved leave no choice.
    """
    if len(shots) == len(series):
        return {shot.name: name for shot, name in zip(shots, series, strict=True)}
    kept = [shot.name for shot in shots if moved.get(shot.name, "") is not None]
    kept = [name for name in kept if name not in moved or moved[name] in series]
    if len(kept) == len(series):
        return dict(zip(kept, series, strict=True))
    fixed = [(i, series.index(moved[name] or "")) for i, name in enumerate(kept) if name in moved]
    steps = list(pairwise([(-1, -1), *fixed, (len(kept), len(series))]))
    if any(late[1] < early[1] for early, late in steps):
        return {}
    placed: dict[str, str] = {}
    for (shot, name), (next_shot, next_name) in steps:
        if next_shot - shot == next_name - name:
            placed |= dict(zip(kept[shot + 1 : next_shot], series[name + 1 :], strict=False))
    return placed
