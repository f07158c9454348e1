"""Pictures of the results over their image, to check by eye."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from napari_leafseg.colours import leaf_colour
from napari_leafseg.leaves import Frame, Status

SIDE_PER_PLANT = 800
"""Small images are enlarged to about this many pixels across each plant, so that ids fit."""
SIDE_IN_SEQUENCES = 380
LONGEST_SIDE = 2600


def draw_overlay(
    image: np.ndarray,
    frame: Frame,
    references: Sequence[tuple[str, np.ndarray]] = (),
    side: int = SIDE_PER_PLANT,
    pots: Mapping[int, str] | None = None,
) -> Image.Image:
    """Draw each leaf's visible edge and id in its colour, and a cross at each plant's centre.

    A doubtful leaf's id is followed by a question mark. `references` are named polygons,
    and `pots` has the name to write above each plant, by its id.
    """
    wanted = max(*frame.shape, side * max(len(frame.plants), 1) ** 0.5)
    zoom = min(wanted, LONGEST_SIDE) / max(frame.shape)
    height, width = (max(round(length * zoom), 1) for length in frame.shape)
    photo = Image.fromarray(eight_bit(image)).resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.array(photo.convert("RGB"))
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip((height, width), frame.shape, strict=True)
    )
    labels = frame.labels().take(columns, 1).take(rows, 0)
    edge = np.unravel_index(np.flatnonzero(_edges(labels)), labels.shape)
    pixels[edge] = leaf_colour(labels[edge])

    picture = Image.fromarray(pixels)
    draw = ImageDraw.Draw(picture)
    for name, polygon in references:
        corners = ((polygon[:, ::-1] + 0.5) * zoom).clip(-1e5, 1e5)
        draw.polygon(corners.ravel().tolist(), outline="white")
        _write(picture, corners.mean(0).tolist(), name, (255, 255, 255))
    for plant in frame.plants:
        y, x = (np.add(plant.centre, 0.5) * zoom).tolist()
        for colour, arm, thickness in (("black", 7, 5), ("white", 6, 1)):
            draw.line((x - arm, y, x + arm, y), colour, thickness)
            draw.line((x, y - arm, x, y + arm), colour, thickness)
    for leaf in frame.leaves:
        if leaf.pixels.area:
            depth = ndimage.distance_transform_cdt(np.pad(leaf.pixels.mask, 1))
            deepest = np.unravel_index(depth.argmax(), depth.shape)
            y, x = ((np.add(deepest, leaf.pixels.origin) - 0.5) * zoom).tolist()
            text = f"{leaf.id}?" if frame.status_of(leaf) is Status.DOUBTFUL else str(leaf.id)
            _write(picture, (x, y), text, tuple(leaf_colour(leaf.id).tolist()))
    for plant in frame.plants:
        if pots and plant.id in pots:
            tops = (leaf.outline[:, 0].min() for leaf in frame.leaves if leaf.plant == plant.id)
            y, x = min(tops, default=plant.centre[0]) * zoom, plant.centre[1] * zoom
            _write(picture, (x, max(y - 12, 10)), pots[plant.id], (255, 255, 255))
    return picture


def _write(picture: Image.Image, middle: Sequence[float], text: str, ink: tuple[int, ...]) -> None:
    stamp = _stamp(text, ink)
    corner = round(middle[0] - stamp.width / 2), round(middle[1] - stamp.height / 2)
    picture.paste(stamp, corner, stamp)


@lru_cache(1024)
def _stamp(text: str, ink: tuple[int, ...]) -> Image.Image:
    """Outlined text is slow to draw, and every frame of a series has the same ids."""
    font = ImageFont.load_default(14)
    stamp = Image.new("RGBA", (round(font.getlength(text)) + 8, 24))
    middle = stamp.width / 2, stamp.height / 2
    ImageDraw.Draw(stamp).text(middle, text, ink, font, "mm", stroke_width=2, stroke_fill="black")
    return stamp


def _edges(labels: np.ndarray) -> np.ndarray:
    """Return the two outermost pixels of each leaf."""
    padded = np.pad(labels, 2)
    shifted = padded[:-4, 2:-2], padded[4:, 2:-2], padded[2:-2, :-4], padded[2:-2, 4:]
    return (labels > 0) & np.logical_or.reduce([other != labels for other in shifted])


def eight_bit(image: np.ndarray) -> np.ndarray:
    if image.ndim == 3:
        image = image[..., :3]
    if image.dtype == np.uint8:
        return image
    step = max(image.shape) // 200 + 1
    sample = image[::step, ::step].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [0.1, 99.9]) if sample.size else (0, 1)
    values = np.subtract(image, low, dtype=np.float32)  # the only copy, as a tray is large
    values *= 255 / (high - low or 1)
    return np.fmin(np.fmax(values, 0, out=values), 255, out=values).astype(np.uint8)
