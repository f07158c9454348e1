"""Pictures of the results over their image, to check by eye."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from napari_leafseg.colours import leaf_colour
from napari_leafseg.leaves import Frame, Status

SIDE_PER_PLANT = 800
"""Small images are enlarged to about this many pixels across each plant, so that ids fit."""
LONGEST_SIDE = 2600


def draw_overlay(image: np.ndarray, frame: Frame) -> Image.Image:
    """Draw each leaf's visible edge and id in its colour, and a cross at each plant's centre.

    A doubtful leaf's id is followed by a question mark.
    """
    wanted = max(*frame.shape, SIDE_PER_PLANT * max(len(frame.plants), 1) ** 0.5)
    zoom = min(wanted, LONGEST_SIDE) / max(frame.shape)
    height, width = (max(round(side * zoom), 1) for side in frame.shape)
    photo = Image.fromarray(_eight_bit(image)).convert("RGB")
    pixels = np.array(photo.resize((width, height), Image.Resampling.BILINEAR))
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for new, old in zip((height, width), frame.shape, strict=True)
    )
    labels = frame.labels()[rows][:, columns]
    edge = _edges(labels)
    pixels[edge] = leaf_colour(labels[edge])

    picture = Image.fromarray(pixels)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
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
            text = f"{leaf.id}?" if leaf.status is Status.DOUBTFUL else str(leaf.id)
            ink = tuple(leaf_colour(leaf.id).tolist())
            draw.text((x, y), text, ink, font, "mm", stroke_width=2, stroke_fill="black")
    return picture


def _edges(labels: np.ndarray) -> np.ndarray:
    """Return the two outermost pixels of each leaf."""
    padded = np.pad(labels, 2)
    shifted = padded[:-4, 2:-2], padded[4:, 2:-2], padded[2:-2, :-4], padded[2:-2, 4:]
    return (labels > 0) & np.logical_or.reduce([other != labels for other in shifted])


def _eight_bit(image: np.ndarray) -> np.ndarray:
    if image.ndim == 3:
        image = image[..., :3]
    if image.dtype == np.uint8:
        return image
    values = image.astype(np.float32)
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [0.1, 99.9]) if finite.size else (0, 1)
    return (np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1) * 255).astype(np.uint8)
