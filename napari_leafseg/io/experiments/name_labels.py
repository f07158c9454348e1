"""The name of an image's series, read from its folders and its own name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from napari_leafseg.io.experiments.rounds import Shot
from napari_leafseg.io.timelapse.name_parts import (
    CAMERA_WORDS,
    HOLDERS,
    Part,
    joined,
    name_key,
    parts_of,
)

_CARD_FOLDER = re.compile(r"DCIM|[1-9]\d\d[A-Z_][A-Z0-9_]{4}")
_NO_WORD = CAMERA_WORDS | {""}


class Label(NamedTuple):
    """What is left of an image's path without its times and running numbers."""

    folder: str
    own: str
    vague: bool
    """Whether `own` has a number that may as well count frames as series."""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.folder, self.own)))


def by_folder(shots: Sequence[Shot], undated: Sequence[str]) -> list[str]:
    """Return each shot's folders, without those below the first that only tell a day."""
    labels = []
    for shot, rest in zip(shots, undated, strict=True):
        pairs = list(zip(shot.name.split("/")[:-1], rest.split("/"), strict=False))
        named = [folder for folder, left in pairs if _timeless(left)]
        labels.append("/".join(named or [folder for folder, _ in pairs]))
    return labels


def by_parts(undated: Sequence[str], numbers: Sequence[int]) -> list[str | None]:
    """Return the parts of each name that have these numbers, from 1. None if it has too few."""
    labels = []
    for name in undated:
        parts = parts_of(name)
        enough = 0 < min(numbers) <= max(numbers) <= len(parts)
        labels.append(joined(name, [parts[n - 1] for n in numbers]) if enough else None)
    return labels


def by_name(shots: Sequence[Shot], undated: Sequence[str]) -> list[Label]:
    folders = _folder_labels(shots, undated)
    stems = [rest.rpartition("/")[2] for rest in undated]
    kinds = [_by_kind(stem) for stem in stems]
    # A number that never comes twice in a folder, or for a tray, is a running number.
    groups = [
        (folder, *(name_key(x.number) for x in own.values() if x.word in HOLDERS))
        for folder, own in zip(folders, kinds, strict=True)
    ]
    numbers = defaultdict(list)
    for group, own in zip(groups, kinds, strict=True):
        for kind, part in own.items():
            if part.number and part.word not in HOLDERS:
                numbers[kind].append((group, name_key(part.number)))
    running = {
        kind
        for kind, seen in numbers.items()
        if len(set(seen)) > 0.9 * len(seen)
        and (kind[0] in CAMERA_WORDS or len(seen) > len({group for group, _ in seen}))
    }
    # Only among names with the same words can a number count: not in Col-0 and phyB-9.
    values = defaultdict(set)
    for own in kinds:
        for kind, part in own.items():
            values[tuple(own), kind].add(name_key(part.number))
    # A1, A2, B1 and B2 are not one series with running numbers.
    sizes = Counter(folders)
    uses = Counter(
        (folder, kind) for folder, own in zip(folders, kinds, strict=True) for kind in own
    )
    labels = []
    for folder, stem, own in zip(folders, stems, kinds, strict=True):
        kept = {kind: part for kind, part in own.items() if kind not in running}
        vague = any(kind[0] in _NO_WORD and len(values[tuple(own), kind]) > 1 for kind in kept)
        parts = [x for x in kept.values() if x.number or x.word not in CAMERA_WORDS]
        for kind, (word, number, (start, stop)) in own.items():
            if kind in running and word not in _NO_WORD and uses[folder, kind] < sizes[folder]:
                parts, vague = [*parts, Part(word, "", (start, stop - len(number)))], True
        labels.append(Label(folder, joined(stem, sorted(parts, key=lambda x: x.span)), vague))
    return labels


def spelled_alike(labels: Sequence[str | None]) -> list[str | None]:
    """Give `Tray1` and `tray_01` the commoner spelling."""
    usual: dict[tuple[str, ...], str] = {}
    for label, _ in Counter(filter(None, labels)).most_common():
        usual.setdefault(name_key(label), label)
    return [label and usual[name_key(label)] for label in labels]


def _timeless(name: str) -> list[Part]:
    if _CARD_FOLDER.fullmatch(name):
        return []
    return [part for part in parts_of(name) if not part.is_step]


def _by_kind(stem: str) -> dict[tuple[str, int], Part]:
    """A part's kind is its word, and how often that came before. `IMG_12` is read as `IMG12`."""
    kinds: dict[tuple[str, int], Part] = {}
    seen, before = Counter[str](), ""
    for part in _timeless(stem):
        word = before if not part.word and before in CAMERA_WORDS else part.word
        kinds[word, seen[word]] = part
        seen[word] += 1
        before = "" if part.number else part.word
    return kinds


def _folder_labels(shots: Sequence[Shot], undated: Sequence[str]) -> list[str]:
    """A folder keeps its date if it holds several days, as that of a whole experiment does."""
    paths = [tuple(shot.name.split("/")[:-1]) for shot in shots]
    times = defaultdict(list)
    for shot, path in zip(shots, paths, strict=True):
        if shot.time:
            for depth in range(len(path)):
                times[path[: depth + 1]].append(shot.time)
    long = {path for path, own in times.items() if (max(own) - min(own)).days >= 2}
    labels: dict[tuple[str, ...], str] = {}
    for path, rest in zip(paths, undated, strict=True):
        if path not in labels:
            names = []
            for depth, left in enumerate(rest.split("/")[:-1]):
                parts = _timeless(left)
                whole = len(parts) == len(parts_of(path[depth])) or (
                    path[: depth + 1] in long and bool(parts)
                )
                names.append(path[depth] if whole else joined(left, parts))
            labels[path] = "/".join(filter(None, names))
    return [labels[path] for path in paths]
