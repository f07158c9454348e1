"""The words and numbers that names are made of, and what they usually stand for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

TRAYS = frozenset({"series", "tray", "flat", "plate"})
HOLDERS = TRAYS | {"pot", "plant", "rosette", "box", "rack", "position", "pos", "camera", "cam"}
"""A number after one of these tells series apart."""

DAYS = frozenset({"day", "days", "das", "dag", "dap", "dat", "dpi", "dpg", "tag", "jour", "dia"})
"""A number after one of these counts days."""

STEPS = DAYS | {"week", "wk", "hour", "frame", "time", "timepoint", "tp", "round"}
"""A number after one of these tells the frames of a series apart."""

DAYTIMES = ("am", "morning", "noon", "pm", "afternoon", "evening", "night")
"""In their order. They may mean something else, as AM does in work on mycorrhiza."""

CAMERA_WORDS = frozenset(
    {"img", "image", "dsc", "dscf", "dscn", "pic", "photo", "ir", "flir", "mg", "gopr"}
)
"""A number after one of these counts a camera's pictures."""

_COUNTED = re.compile(rf"(.*(?:{'|'.join(sorted(CAMERA_WORDS))})[-_ ]?0?)(\d{{4}})(\D*)")
_ROLLOVER_GAP = 8000  # of 9999
_KNOWN = "|".join(sorted(HOLDERS | STEPS, key=len, reverse=True))
_PART = re.compile(
    rf"(?P<known>{_KNOWN})[-_ .]?(?P<count>\d+(?:[a-z](?![^\W_]))?)"
    rf"|(?P<before>\d+)(?P<unit>{'|'.join(sorted(DAYS))})(?![^\W_])"
    r"|(?P<word>[^\W\d_]+)(?P<number>\d*)|(?P<bare>\d+)",
    re.IGNORECASE,
)


class Part(NamedTuple):
    word: str
    """In lower case. Empty for a number alone."""
    number: str
    span: tuple[int, int]

    @property
    def is_step(self) -> bool:
        return self.word in STEPS and bool(self.number)


@lru_cache(2**16)  # each fix of a plan looks at every name again
def parts_of(name: str) -> tuple[Part, ...]:
    """`Tray_3 day12-top` has the parts `Tray_3`, `day12` and `top`."""
    return tuple(
        Part(
            (x["known"] or x["unit"] or x["word"] or "").casefold(),
            x["count"] or x["before"] or x["number"] or x["bare"] or "",
            x.span(),
        )
        for x in _PART.finditer(name)
    )


def joined(name: str, parts: list[Part]) -> str:
    """Return some parts of a name, each with the mark that comes before it there."""
    pieces = [name[max(start - 1, 0) : stop] for _, _, (start, stop) in parts]
    marked = ("_" + x[1:] if re.match(r"[^\W_]", x) else x for x in pieces[1:])
    return "".join([name[slice(*parts[0].span)], *marked]) if parts else ""


def day_in(name: str) -> int | None:
    """Return the 12 of `tray1_day12` or `12das`."""
    days = [x.number for x in parts_of(name) if x.word in DAYS and x.number.isdecimal()]
    return int(days[-1]) if days and len(days[-1]) < 5 else None


def daytime_in(name: str) -> int:
    """Return the place in `DAYTIMES` of the first that a name has, or -1."""
    words = (x.word for x in parts_of(name) if not x.number)
    return next((DAYTIMES.index(word) for word in words if word in DAYTIMES), -1)


def in_counted_order(names: Sequence[str]) -> list[int]:
    """Return the indices of names in natural order, but with IMG_0001 after IMG_9999."""
    found = [match for name in names if (match := _COUNTED.fullmatch(name.casefold()))]
    indices = list(range(len(names)))
    if len(found) == len(names) and len({(x[1], x[3]) for x in found}) == 1:
        for at in indices[1:]:
            if int(found[at][2]) - int(found[at - 1][2]) > _ROLLOVER_GAP:
                return indices[at:] + indices[:at]
    return indices


@lru_cache(2**16)
def name_key(name: str) -> tuple[str, ...]:
    """What `Tray 1`, `tray_01` and `TRAY1` have in common."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    pieces = re.findall(r"\d+|[^\d\s_\-./\\,:#()–—]+", plain)
    return tuple(x.lstrip("0") or "0" if x.isdecimal() else x for x in pieces)


def name_pattern(name: str) -> str:
    """What the frames of one camera have in common."""
    return re.sub(r"\d+", "#", name.casefold())


class ImageFinder:
    """Finds an image by the end of its path or by a longer path, with or without its suffix."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole, self._ends = defaultdict(list), defaultdict(list)
        for name in names:
            for form in {name, name.removesuffix(PurePosixPath(name).suffix)}:
                whole, *ends = _endings(form)
                self._whole[whole].append(name)
                for end in ends:
                    self._ends[end].append(name)

    def named(self, text: str) -> list[str]:
        whole, *ends = _endings(text)
        longer = (self._whole[end] for end in ends if end in self._whole)
        return self._whole.get(whole) or self._ends.get(whole) or next(longer, [])


def _endings(path: str) -> list[str]:
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return ["/".join(parts[at:]) for at in range(len(parts))]
