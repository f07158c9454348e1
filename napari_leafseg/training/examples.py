"""Labelled images as the network learns from them, and random views of them."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from napari_leafseg.evidence.channels import as_rgb8
from napari_leafseg.rosette.labelled import LabelledPlant
from napari_leafseg.simulate import Scene


@dataclass(frozen=True, eq=False)
class Example:
    image: np.ndarray
    """(H, W, 3) uint8."""
    labels: np.ndarray
    """Leaf ids that are unique in the image, 0 for background and -1 where nothing is known."""
    centres: np.ndarray
    """Row i is the centre of the plant that leaf i belongs to."""
    diameters: np.ndarray
    """Entry i is that plant's diameter."""

    @classmethod
    def from_plants(
        cls, image: np.ndarray, plants: list[LabelledPlant], unknown: np.ndarray | None = None
    ) -> Example:
        labels = np.zeros(image.shape[:2], np.int16)
        if unknown is not None:
            labels[unknown] = -1
        centres, diameters = [np.zeros(2)], [0.0]
        for plant in plants:
            diameter = 2 * plant.radius + 1
            for leaf in plant.leaves.values():
                labels[leaf.slices][leaf.mask] = len(centres)
                centres.append(plant.centre)
                diameters.append(diameter)
        return cls(image, labels, np.array(centres), np.array(diameters))

    @classmethod
    def from_scene(cls, scene: Scene) -> Example:
        count = int(scene.labels.max()) + 1
        centres, diameters = np.full((count, 2), len(scene.labels) / 2), np.ones(count)
        for plant, centre in scene.centres.items():
            if leaves := [leaf for leaf in scene.leaves if leaf.plant == plant]:
                ids, points = [leaf.id for leaf in leaves], np.vstack([x.outline for x in leaves])
                centres[ids], diameters[ids] = centre, 2 * np.hypot(*(points - centre).T).max()
        return cls(as_rgb8(scene.image), scene.labels.astype(np.int16), centres, diameters)


def view(example: Example, middle: np.ndarray, matrix: np.ndarray, size: int) -> Example:
    """Return the square about `middle` in which a step s is a step `matrix @ s` in the example."""
    offset = middle - matrix @ np.full(2, (size - 1) / 2)
    shrink = float(np.sqrt(abs(np.linalg.det(matrix))))
    rows, columns = np.tensordot(matrix, np.indices((size, size)), 1) + offset[:, None, None]
    return Example(
        _warp_image(example.image, matrix, offset, size, shrink),
        _sample_labels(example.labels, rows.astype(np.float32), columns.astype(np.float32)),
        (example.centres - offset) @ np.linalg.inv(matrix).T,
        example.diameters / shrink,
    )


def random_matrix(rng: np.random.Generator, zoom: float, *, any_angle: bool = True) -> np.ndarray:
    """Return a turn, a flip half of the time, and a slight stretch, for a `view` at `zoom`."""
    angle = rng.uniform(0, 2 * np.pi) if any_angle else rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(rng.normal(0, 0.07))
    return turn * [stretch, rng.choice([-1, 1]) / stretch] / zoom


def recoloured(example: Example, rng: np.random.Generator) -> Example:
    """Return the example under another exposure, white balance, saturation and contrast."""
    image = example.image.astype(np.float32) / 255
    grey = np.full((3, 3), 1 / 3)
    chroma = (np.eye(3) + rng.normal(0, 0.1, (3, 3))) @ (np.eye(3) - grey)
    mix = (grey + chroma * np.exp(rng.normal(0, 0.2))) * np.exp(rng.normal(-0.12, 0.12))
    if np.ptp(example.image[::16, ::16], axis=2).any():
        mix *= np.exp(rng.normal(0, 0.05, (3, 1)))
    image = (image @ mix.T.astype(np.float32)).clip(0, 1) ** np.float32(np.exp(rng.normal(0, 0.15)))
    noise = rng.standard_normal(image.shape[:2], np.float32)[..., None] * rng.exponential(1.5)
    return replace(example, image=(255 * image + noise + 0.5).clip(0, 255).astype(np.uint8))


def _warp_image(
    image: np.ndarray, matrix: np.ndarray, offset: np.ndarray, size: int, shrink: float
) -> np.ndarray:
    oversample = max(1, round(shrink + 0.1))  # an affine warp alone would alias
    # Pillow counts (x, y) from pixel corners.
    corner = offset + 0.5 - matrix @ [0.5, 0.5]
    (a, b), (c, d) = matrix / oversample
    warped = Image.fromarray(image).transform(
        (size * oversample,) * 2,
        Image.Transform.AFFINE,
        (d, c, corner[1], b, a, corner[0]),
        Image.Resampling.BICUBIC,
    )
    return np.asarray(warped.reduce(oversample))


def _sample_labels(labels: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Take the label with the most bilinear weight, so that enlarged outlines have no steps."""
    height, width = labels.shape
    top, left = np.floor(rows).astype(np.int32), np.floor(columns).astype(np.int32)
    corners = np.stack(
        [
            labels.ravel()[(top + i).clip(0, height - 1) * width + (left + j).clip(0, width - 1)]
            for i in (0, 1)
            for j in (0, 1)
        ]
    )
    out = corners[0].copy()
    mixed = (corners != out).any(0)
    down, right, rivals = (rows - top)[mixed], (columns - left)[mixed], corners[:, mixed]
    weights = np.stack([a * b for a in (1 - down, down) for b in (1 - right, right)])
    votes = ((rivals[:, None] == rivals) * weights).sum(1)
    out[mixed] = np.take_along_axis(rivals, votes.argmax(0)[None], 0)[0]
    out[(top < -1) | (left < -1) | (top >= height) | (left >= width)] = 0
    return out


def random_crop(
    example: Example, rng: np.random.Generator, size: int, zoom: float | None = None
) -> Example:
    return recoloured(random_square(example, rng, size, zoom), rng)


def random_square(
    example: Example, rng: np.random.Generator, size: int, zoom: float | None = None
) -> Example:
    """Return a square near the plant of a random leaf.

    With no zoom the example keeps about its scale, and is turned by right angles only.
    """
    rows, columns = example.labels.shape
    middle = rng.uniform(0, 1, 2) * (rows, columns)
    any_angle, jitter = zoom is not None, float(np.exp(rng.normal(0, 0.1)))
    zoom = zoom or jitter
    if len(example.centres) > 1:
        leaf = rng.integers(1, len(example.centres))
        if rng.random() < 0.9:
            spread = 0.1 * size / zoom + 0.13 * example.diameters[leaf]
            middle = example.centres[leaf] + rng.normal(0, spread, 2)
    margin = np.minimum(0.48 * size / zoom, [rows / 2, columns / 2])
    middle = middle.clip(margin, [rows, columns] - margin)
    matrix = random_matrix(rng, zoom, any_angle=any_angle)
    return view(example, middle, matrix, size)


def batch_shape(rng: np.random.Generator) -> tuple[int, int]:
    """Return (crops, side). Sides vary so that the network cannot lean on the crop's edges."""
    return [(8, 160), (6, 192), (6, 192), (5, 224), (4, 256)][rng.integers(5)]
