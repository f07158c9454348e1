"""Text exports of thermal cameras: one number for each pixel, perhaps under a header."""

import csv
import re
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.units import Unit, unit_in

TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".asc"})
MAX_TEXT_BYTES = 100_000_000

Line = tuple[int, list[str]]
"""A line's number, from 1, and its cells."""

_NO_DATA = frozenset({"", "na", "n/a", "#n/a", "null", "-"})
_MASKED_RIM = 0.3  # a masked plant leaves more of its bounding box's rim empty; dead pixels less
_FRAME_LABEL = re.compile(r"frame\s*\d+", re.IGNORECASE)


def read_lines(path: Path) -> list[Line]:
    """Return the cells of each line that is not blank. Tabs, `;`, `,` or spaces separate them."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise LeafsegError(f"{path} is over {MAX_TEXT_BYTES // 10**6} MB. Split it.")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise LeafsegError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip(" ")]
    # Titles and footers have few digits, so the line with the most is one of data.
    middle = lines[len(lines) // 2 :][:20]
    typical = max((line for _, line in middle), key=lambda s: sum(map(str.isdigit, s)), default="")
    separator = next((mark for mark in "\t;|," if mark in typical), " ")
    if separator == " " or re.fullmatch(
        r"\s*(-?\d+,\d+\s+)+-?\d+,\d+\s*", typical.replace("\t", "|")
    ):
        return [(number, line.split()) for number, line in lines]
    return [
        (number, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in lines
    ]


def number_in(cell: str) -> float | None:
    """Return a cell's number, with either decimal mark: NaN for no data, and None for text."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan if cell.strip().lower() in _NO_DATA else None


def read_matrix(path: Path) -> tuple[np.ndarray, Unit | None]:
    """Return the (H, W) float32 values of a text export, and the unit that its header states."""
    lines = read_lines(path)
    labelled = [cells for _, cells in lines if cells and _FRAME_LABEL.fullmatch(cells[0].strip())]
    if len(labelled) > 1:
        raise LeafsegError(f"{path} holds {len(labelled)} frames. Export one file for each frame.")
    for cells in labelled:
        cells[0] = ""
    rows = [[number_in(cell) for cell in cells] for _, cells in lines]
    data = [i for i, row in enumerate(rows) if len(row) > 1 and None not in row]
    if labelled:  # what comes before the label is a header, however empty
        top = next(i for i, (_, cells) in enumerate(lines) if cells is labelled[0])
        data = [i for i in data if i >= top]
    size = None
    if data and len(data) > 2:
        first = [cell for cell in lines[data[0]][1] if cell.strip()]
        if len(first) == 2 < len(rows[data[1]]) and all(c.strip().isdecimal() for c in first):
            size, data = sorted(map(int, first)), data[1:]
    filled = [i for i in data if any(cell.strip() for cell in lines[i][1])]
    if len(filled) < 2:
        raise LeafsegError(f"{path} is not a matrix of numbers, with one for each pixel.")
    width = len(rows[filled[0]])
    # A row of numbers with one word among them is a damaged row, not a header or a footer.
    for index, ((number, cells), row) in enumerate(zip(lines, rows, strict=True)):
        words = [cell for cell, value in zip(cells, row, strict=True) if value is None]
        inside = filled[0] <= index <= filled[-1]
        if words and (inside or sum(v is not None and v == v for v in row) > max(width / 2, 2)):
            raise LeafsegError(f'{path}, line {number}: "{words[0][:30]}" is not a number.')
        if inside and len(row) != width and any(cell.strip() for cell in cells):
            raise LeafsegError(f"{path}, line {number}: it has {len(row)} values, not {width}.")
    data = [i for i in data if len(rows[i]) == width]
    values = np.array([rows[i] for i in data], np.float32)
    blank = np.array([[not cell.strip() for cell in lines[i][1]] for i in data])
    header = "\n".join(" ".join(cells) for _, cells in lines[: filled[0]])
    stated = re.findall(r"^Image(?:Width|Height)=(\d+)", header, re.MULTILINE)
    size = sorted(map(int, stated)) if len(stated) == 2 else size
    if labelled:
        values, blank = values[:, 1:], blank[:, 1:]
    # Only a stated size tells a last column with no data from a separator that ends each line.
    readings = [_without_padding(values, blank), values]
    if blank[:, -1].all():
        readings.append(values[:, :-1])
    readings = [_without_indices(reading) for reading in readings]
    values = next((each for each in readings if sorted(each.shape) == size), readings[0])
    if size and size != sorted(values.shape):
        found = " x ".join(map(str, values.shape))
        raise LeafsegError(f"{path} has {found} values, which is not the size that it states.")
    return values, unit_in(header)


def _without_padding(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Drop empty rows and outer columns, unless they are the masked background of a plant."""
    first, last = np.flatnonzero(~blank.all(0))[[0, -1]]
    used = ~blank.all(1), slice(first, last + 1)
    box = blank[used]
    rim = np.concatenate([box[0], box[-1], box[:, 0], box[:, -1]])
    return values[used] if rim.mean() < _MASKED_RIM else values


def _without_indices(values: np.ndarray) -> np.ndarray:
    """Drop the row and the column of running numbers that R and pandas add."""

    def counts_up(line: np.ndarray) -> bool:
        return len(line) > 2 and line[0] in (0, 1) and bool((np.diff(line) == 1).all())

    if counts_up(values[0]) or counts_up(values[0, 1:]):
        values = values[1:]
    return values[:, 1:] if counts_up(values[:, 0]) else values
