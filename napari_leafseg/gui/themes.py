"""The colours of napari's theme, for what the plugin paints itself."""

from napari.settings import get_settings
from napari.utils.theme import get_theme
from qtpy.QtGui import QColor


def theme_colour(role: str) -> QColor:
    """`role` is a field of a napari theme, such as text, canvas, background or current."""
    return QColor(getattr(get_theme(get_settings().appearance.theme), role).as_hex())
