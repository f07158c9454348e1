"""Paints a frame's outlines, ids and centres, at the same weight whatever the zoom."""

# PyQt5's stubs give its scoped enums no type.
# mypy: disable-error-code="arg-type, call-overload"

from collections.abc import Mapping
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen, QPixmap, QPolygonF
from scipy import ndimage

from napari_leafseg.colours import PALETTE, leaf_colour
from napari_leafseg.gui.marks import DOUBTED, EXCLUDED
from napari_leafseg.gui.screen import Screen
from napari_leafseg.leaves import Frame, Leaf

NUMBERED_FROM_PX = 17
"""A leaf that is narrower on the screen has no id, which would hide it."""
DETAILED_FROM_PX = 120
"""A leaf that is shorter on the screen is drawn with fewer of its vertices."""
FINE_FROM = 40
"""With more leaves in sight their lines are one pixel wide, which Qt draws many times faster."""
WHITE, BLACK, GREY = QColor(255, 255, 255), QColor(0, 0, 0), QColor(150, 150, 150)

_anchors: WeakKeyDictionary[Leaf, np.ndarray] = WeakKeyDictionary()
_boxes: WeakKeyDictionary[Frame, np.ndarray] = WeakKeyDictionary()


def colour_of(leaf_id: int) -> QColor:
    return QColor(*leaf_colour(leaf_id).tolist())


def polygon(points: np.ndarray) -> QPolygonF:
    from napari_leafseg.gui.charts import pg

    shape = pg.functions.create_qpolygonf(len(points))
    pg.functions.ndarray_from_qpolygonf(shape)[:] = points
    return shape


def pen(colour: QColor, width: float, dashed: bool = False) -> QPen:
    line = QPen(colour, width, Qt.PenStyle.DotLine if dashed else Qt.PenStyle.SolidLine)
    line.setCosmetic(True)
    return line


def anchor_of(leaf: Leaf) -> np.ndarray:
    """Return the (row, column) that lies deepest inside a leaf's visible pixels."""
    if leaf not in _anchors:
        step = 1 + min(leaf.pixels.mask.shape) // 24
        mask = leaf.pixels.mask[::step, ::step]
        padded = np.zeros(np.add(mask.shape, 2), bool)
        padded[1:-1, 1:-1] = mask
        depth = ndimage.distance_transform_edt(padded)
        deepest = np.subtract(divmod(int(depth.argmax()), depth.shape[1]), 1).clip(0)
        _anchors[leaf] = deepest * step + leaf.pixels.origin
    return _anchors[leaf]


def boxes_of(frame: Frame) -> np.ndarray:
    """Return the (N, 2, 2) first and last corners of the leaves' visible pixels."""
    if frame not in _boxes:
        boxes = np.array([(x.pixels.origin, x.pixels.mask.shape) for x in frame.leaves], float)
        _boxes[frame] = boxes.reshape(-1, 2, 2).cumsum(1)
    return _boxes[frame]


def draw_frame(
    painter: QPainter,
    screen: Screen,
    frame: Frame,
    marks: Mapping[int, str],
    lines: bool,
    names: Mapping[int, str],
) -> None:
    """`marks` has the sign of each leaf that has one, and `names` what stands in for its id."""
    corners = screen.to_canvas(boxes_of(frame))
    low, high = corners.min(1), corners.max(1)
    margin = (high - low).max(1, keepdims=True, initial=0)  # For the parts that are hidden.
    in_sight = np.flatnonzero(((high + margin > 0) & (low - margin < screen.size)).all(1))
    width = 1.0 if len(in_sight) > FINE_FROM else 1.6
    leaves = [frame.leaves[index] for index in in_sight]
    pens = [pen(QColor(*colour), width) for colour in PALETTE.tolist()]
    strides = (DETAILED_FROM_PX / margin[in_sight, 0]).clip(1, 4).astype(int)
    for leaf, stride in zip(leaves, strides, strict=True) if lines else ():
        outline = leaf.outline[:: stride if len(leaf.outline) > 60 else 1]
        mark, shape = marks.get(leaf.id, ""), polygon(screen.to_canvas(outline))
        if mark == DOUBTED:  # By pattern, as no colour stands out for everyone.
            painter.setPen(pen(BLACK, 2.5))
            painter.drawPolygon(shape)
            painter.setPen(pen(WHITE, 2, dashed=True))
        else:
            painter.setPen(
                pen(GREY, width) if mark == EXCLUDED else pens[(leaf.id - 1) % len(pens)]
            )
        painter.drawPolygon(shape)
    least_area = (NUMBERED_FROM_PX / screen.zoom) ** 2
    for leaf, size in zip(leaves, (high - low).min(1)[in_sight], strict=True):
        if size >= NUMBERED_FROM_PX and leaf.pixels.area >= least_area:
            draw_id(painter, screen, leaf, marks.get(leaf.id, ""), names.get(leaf.id))
    if len(frame.plants) > 1:
        owners = np.array([leaf.plant for leaf in frame.leaves], int)
        for plant in frame.plants:
            x, y = screen.to_canvas(np.array(plant.centre))
            top = low[owners == plant.id, 1].min(initial=y - 6)
            draw_badge(painter, (x, top - 8), f"P{plant.id}", plain=False)


def draw_id(painter: QPainter, screen: Screen, leaf: Leaf, mark: str, name: str | None) -> None:
    text = name or f"{leaf.id}{mark}"
    draw_badge(painter, screen.to_canvas(anchor_of(leaf)), text, mark != DOUBTED)


def draw_line(painter: QPainter, points: np.ndarray) -> None:
    for colour, width in (BLACK, 4), (WHITE, 2):
        painter.setPen(pen(colour, width))
        painter.drawPolyline(polygon(points))


def draw_badge(
    painter: QPainter, at: np.ndarray | tuple[float, float], text: str, plain: bool = True
) -> None:
    ratio = painter.device().devicePixelRatioF()  # type: ignore[union-attr]
    badge = _badge(text, plain, ratio)
    left, top = at[0] - badge.width() / ratio / 2, at[1] - badge.height() / ratio / 2
    painter.drawPixmap(round(left), round(top), badge)


def draw_dots(painter: QPainter, points: np.ndarray, radius: float, fill: QColor = WHITE) -> None:
    painter.setPen(pen(BLACK, 1))
    painter.setBrush(fill)
    for x, y in points.tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)
    painter.setBrush(Qt.BrushStyle.NoBrush)


@lru_cache(2048)
def _badge(text: str, plain: bool, ratio: float) -> QPixmap:
    font = QFont()
    font.setPixelSize(11)
    box = QRectF(0, 0, QFontMetrics(font).horizontalAdvance(text) + 6, 14)
    badge = QPixmap((box.size() * ratio).toSize())
    badge.setDevicePixelRatio(ratio)
    badge.fill(Qt.GlobalColor.transparent)
    painter = QPainter(badge)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 150) if plain else QColor(255, 255, 255, 215))
    painter.drawRoundedRect(box, 4, 4)
    painter.setPen(WHITE if plain else BLACK)
    painter.setFont(font)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    painter.end()
    return badge
