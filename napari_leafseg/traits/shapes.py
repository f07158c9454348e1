"""The sizes and shapes of a leaf and of a rosette, as seen from above.

`to_mm` is a projective (3, 3) map from a frame's (row, column, 1) to millimetres on the tray.
"""

import math
from collections.abc import Sequence

import numpy as np

from napari_leafseg.geometry import (
    Region,
    area_gain,
    project,
    rasterise,
    resample,
    signed_area,
    union,
)
from napari_leafseg.leaves import Leaf
from napari_leafseg.shape.landmarks import blade_outline
from napari_leafseg.traits.columns import Row

_STAIR_STEP = 3  # pixels. An outline that follows the pixel grid is 5 % too long at finer steps.
_FEWEST_CORNERS = 40


def leaf_shape(leaf: Leaf, shape: tuple[int, int], to_mm: np.ndarray | None = None) -> Row:
    """Return the areas, lengths and place of a leaf in an image of `shape`."""
    blade, outline = blade_outline(leaf.outline, leaf.landmarks), _without_stairs(leaf.outline)
    whole = rasterise(leaf.outline) | leaf.pixels
    areas = {"area": leaf.pixels, "whole_area": whole, "blade_area": rasterise(blade) & whole}
    row: Row = {f"{name}_px": region.area for name, region in areas.items()}
    row |= _lengths("px", outline, blade, leaf.landmarks)
    if to_mm is not None:
        row |= {f"{name}_mm2": mapped_area(region, to_mm) for name, region in areas.items()}
        row |= _lengths("mm", *(project(to_mm, x) for x in (outline, blade, leaf.landmarks)))
    if leaf.pixels.area:
        row["centroid_row"], row["centroid_column"] = _centroid(leaf.pixels).tolist()
    if whole.area:
        row["hidden_fraction"] = 1 - leaf.pixels.area / whole.area
    return row | {"cut_by_edge": int(_reaches_edge(whole, shape))}


def rosette_shape(
    leaves: Sequence[Leaf], shape: tuple[int, int], to_mm: np.ndarray | None = None
) -> Row:
    """Return the size and shape of the visible pixels of a plant's leaves."""
    pixels = union(leaf.pixels for leaf in leaves)
    row: Row = {"leaf_count": len(leaves), "area_px": pixels.area}
    if not pixels.area:
        return row | {"area_mm2": None if to_mm is None else 0.0}
    hull, perimeter = _hull(pixels), _crofton_perimeter(pixels.mask)
    hull_area = max(abs(signed_area(hull)), float(pixels.area))
    row |= {
        "diameter_px": _diameter(hull),
        "hull_area_px": hull_area,
        "perimeter_px": perimeter,
        "compactness": pixels.area / hull_area,
        "stockiness": min(4 * math.pi * pixels.area / perimeter**2, 1.0),
        "cut_by_edge": int(_reaches_edge(pixels, shape)),
    }
    if to_mm is not None:
        area, hull = sum(mapped_area(x.pixels, to_mm) for x in leaves), project(to_mm, hull)
        row |= {
            "area_mm2": area,
            "diameter_mm": _diameter(hull),
            "hull_area_mm2": max(abs(signed_area(hull)), area),
            "perimeter_mm": perimeter * math.sqrt(area / pixels.area),
        }
    return row


def mapped_area(region: Region, matrix: np.ndarray) -> float:
    """Return the area that a projective map makes of a leaf, across which it is nearly affine."""
    return region.area * float(area_gain(matrix, _centroid(region))) if region.area else 0.0


def blade_base(landmarks: np.ndarray) -> np.ndarray:
    """Return the point midway between the transitions of (..., 4, 2) landmarks."""
    return (landmarks[..., 1, :] + landmarks[..., 3, :]) / 2


def bearing(landmarks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return the degrees, clockwise from up, from a plant's centre to the middle of a blade."""
    way = (blade_base(landmarks) + landmarks[..., 2, :]) / 2 - centre
    return np.degrees(np.arctan2(way[..., 1], -way[..., 0])) % 360


def turn(start: float | np.ndarray, end: float | np.ndarray) -> np.ndarray:
    """Return the shorter way from one bearing to another: from -180 to 180 degrees, clockwise."""
    return (np.subtract(end, start) + 180) % 360 - 180


def concavity(leaf: Leaf) -> float:
    """Return the share of the blade's convex hull that the blade leaves empty."""
    from scipy.spatial import ConvexHull, QhullError

    blade = blade_outline(leaf.outline, leaf.landmarks)[::4]
    try:
        return max(0.0, 1 - abs(signed_area(blade)) / ConvexHull(blade).volume)
    except QhullError:  # It is a line.
        return 0.0


def _lengths(unit: str, outline: np.ndarray, blade: np.ndarray, landmarks: np.ndarray) -> Row:
    start = blade_base(landmarks)
    petiole, axis = math.dist(landmarks[0], start), landmarks[2] - start
    length = math.hypot(*axis)
    width = float(np.ptp(blade @ (axis[1], -axis[0]))) / length if length else None
    return {
        f"length_{unit}": petiole + length,
        f"blade_length_{unit}": length,
        f"blade_width_{unit}": width,
        f"petiole_length_{unit}": petiole,
        f"perimeter_{unit}": _perimeter(outline),
    }


def _perimeter(polygon: np.ndarray) -> float:
    return float(np.hypot(*np.diff(polygon, axis=0, append=polygon[:1]).T).sum())


def _without_stairs(outline: np.ndarray) -> np.ndarray:
    count = max(round(_perimeter(outline) / _STAIR_STEP), _FEWEST_CORNERS)
    return resample(outline, count) if count < len(outline) else outline


def _centroid(region: Region) -> np.ndarray:
    sums = (np.count_nonzero(region.mask, axis) for axis in (1, 0))
    return (
        np.array([counts @ np.arange(len(counts)) for counts in sums]) / region.area + region.origin
    )


def _reaches_edge(region: Region, shape: tuple[int, int]) -> bool:
    box = Region.from_mask(region.mask, region.origin).slices
    return bool(region.area) and any(
        side.start <= 0 or side.stop >= size for side, size in zip(box, shape, strict=True)
    )


def _hull(region: Region) -> np.ndarray:
    """Return the convex hull of the middles of the pixels' sides."""
    from scipy.spatial import ConvexHull

    rows = np.flatnonzero(region.mask.any(1))
    lines = region.mask[rows]
    columns = np.concatenate([lines.argmax(1), lines.shape[1] - 1 - lines[:, ::-1].argmax(1)])
    ends = np.column_stack([np.tile(rows, 2), columns]) + region.origin
    points = (ends[:, None] + [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]).reshape(-1, 2)
    return points[ConvexHull(points).vertices]


def _diameter(points: np.ndarray) -> float:
    return float(np.linalg.norm(points[:, None] - points, axis=2).max())


def _crofton_perimeter(mask: np.ndarray) -> float:
    """Count the boundary's crossings in four directions, with no convolution."""
    m = np.pad(mask, 1)
    straight = np.count_nonzero(m[1:] != m[:-1]) + np.count_nonzero(m[:, 1:] != m[:, :-1])
    slanted = np.count_nonzero(m[1:, 1:] != m[:-1, :-1]) + np.count_nonzero(
        m[1:, :-1] != m[:-1, 1:]
    )
    return math.pi / 8 * float(straight + slanted / math.sqrt(2))
