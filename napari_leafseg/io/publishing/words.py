"""Users' text and our numbers, as they are shown to a reader."""

import math
import re
from collections.abc import Iterable
from itertools import count

from napari_leafseg.io.imaging.folders import natural_key
from napari_leafseg.io.output.output_folder import safe_name

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CONTROL = re.compile(
    r"control|ctrl|con|mock|untreated|none|(well.?)?watered|ww|wt|wild.?type|col(-?0)?",
    re.IGNORECASE,
)
_LONGEST_NAME = 150  # bytes, which leaves room for an ending


class FileNames:
    """Makes names for one folder that are legal, and stay apart where letter case is ignored."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def free(self, text: str) -> str:
        stem = safe_name(text.encode()[:_LONGEST_NAME].decode(errors="ignore").lstrip("."))
        names = (f"{stem} ({number})" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def printable(text: str) -> str:
    """Replace the characters that XML, and so SVG and Excel, cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


def heading(column: str) -> str:
    return column.replace("_", " ").capitalize()


def listed(words: Iterable[str], last: str = "and") -> str:
    *first, final = words
    return f"{', '.join(first)} {last} {final}" if first else final


def in_order(levels: Iterable[str]) -> list[str]:
    """Sort groups as a reader expects: the control or wild type first, and numbers by value."""
    return sorted(
        set(levels), key=lambda x: (not _CONTROL.fullmatch(x), _value(x), natural_key(x), x)
    )


def _value(text: str) -> float:
    found = re.match(r"-?\d+(\.\d+)?", text)
    return float(found[0]) if found else math.inf
