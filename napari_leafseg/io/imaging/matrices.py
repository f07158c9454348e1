"""Text exports of thermal cameras: one number for each pixel, perhaps under a header."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.cells import Line, number_in, read_lines
from napari_leafseg.io.imaging.units import Unit, unit_in

TEXT_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".asc", ".xlsx"})
SMALLEST_SENSOR = 16

_MASKED_RIM = 0.3  # a masked plant leaves more of its bounding box's rim empty; dead pixels less
_FRAME_LABEL = re.compile(r"[^\W\d]+\s?\d+")  # "Frame 1", in the language of the export program


def is_table(path: Path) -> bool:
    """Tell by its first lines whether a file is a sample sheet, a logger's file or a note.

    One that is empty or unreadable is none, so that it is reported when its turn comes.
    """
    try:
        lines = read_lines(path, glance=True)
    except Exception:
        return False
    headings = width = 0
    for _, cells in lines:
        words = [cell for cell in cells if number_in(cell) is None]
        if len({re.sub(r"\d+", "", word) for word in words}) > 1:  # unlike R's V1, V2, V3
            headings = max(headings, len(words))
        elif not words:
            filled = sum(bool(cell.strip()) for cell in cells)
            width = max(width, len(cells) if len(cells) >= SMALLEST_SENSOR else filled)
    return bool(lines) and (width < 2 or headings >= max(width - 1, 2))


def read_matrix(path: Path) -> tuple[np.ndarray, Unit | None]:
    """Return the (H, W) float32 values of a text export, and the unit that its header states."""
    lines = read_lines(path)
    labelled = [cells for (_, cells), (_, below) in pairwise(lines) if _starts_frame(cells, below)]
    if len(labelled) > 1:
        raise LeafsegError(f"{path} holds {len(labelled)} frames. Export one file for each frame.")
    for cells in labelled:
        cells[0] = ""
    rows = [_numbers(cells) for _, cells in lines]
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
        raise _no_matrix(path, lines)
    width = len(rows[filled[0]])
    # A row of numbers with one word among them is a damaged row, not a header or a footer.
    for index, ((number, cells), row) in enumerate(zip(lines, rows, strict=True)):
        inside = filled[0] <= index <= filled[-1]
        if None in row and (
            inside or sum(v is not None and v == v for v in row) > max(width / 2, 2)
        ):
            word = cells[row.index(None)][:30]
            raise LeafsegError(f'{path}, line {number}: "{word}" is not a number.')
        if inside and len(row) != width and any(cell.strip() for cell in cells):
            raise LeafsegError(f"{path}, line {number}: it has {len(row)} values, not {width}.")
    data = [i for i in data if len(rows[i]) == width]
    with np.errstate(over="ignore"):
        values = np.array([rows[i] for i in data], np.float32)
    values[np.isinf(values)] = np.nan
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


def rim_of(values: np.ndarray) -> np.ndarray:
    """Return the outermost values of an (H, W) array."""
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _no_matrix(path: Path, lines: list[Line]) -> LeafsegError:
    said = f"{path} is not a matrix of numbers, with one for each pixel."
    for number, cells in lines[len(lines) // 2 :][:1]:
        for word in [cell for cell in cells if number_in(cell) is None][:1]:
            said += f' Line {number} has "{word[:30]}".'
    return LeafsegError(said)


def _starts_frame(cells: list[str], below: list[str]) -> bool:
    """A frame's label stands in a first column that is otherwise empty."""
    if not (cells and below and _FRAME_LABEL.fullmatch(cells[0].strip())):
        return False
    is_frame = cells[0].strip().lower().startswith("frame")
    return is_frame or (len(cells) > 2 and not below[0].strip() and None not in _numbers(cells[1:]))


def _numbers(cells: list[str]) -> list[float | None]:
    try:
        return list(map(float, cells))  # most rows, in a third of the time
    except ValueError:
        return list(map(number_in, cells))


def _without_padding(values: np.ndarray, blank: np.ndarray) -> np.ndarray:
    """Drop empty rows and outer columns, unless they are the masked background of a plant."""
    first, last = np.flatnonzero(~blank.all(0))[[0, -1]]
    used = ~blank.all(1), slice(first, last + 1)
    return values[used] if rim_of(blank[used]).mean() < _MASKED_RIM else values


def _without_indices(values: np.ndarray) -> np.ndarray:
    """Drop the row and the column of running numbers that R and pandas add."""

    def counts_up(line: np.ndarray) -> bool:
        return len(line) > 2 and line[0] in (0, 1) and bool((np.diff(line) == 1).all())

    if counts_up(values[0]) or counts_up(values[0, 1:]):
        values = values[1:]
    return values[:, 1:] if counts_up(values[:, 0]) else values
