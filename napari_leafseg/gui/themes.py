"""The colours of napari's theme, for what the plugin paints itself."""

from napari import current_viewer
from napari.settings import get_settings
from napari.utils.theme import get_theme
from qtpy.QtGui import QColor


def theme_colour(role: str) -> QColor:
    """`role` is a field of a napari theme, such as text, canvas, background or current."""
    # Toggling a window's theme leaves napari's settings as they were.
    theme = (current_viewer() or get_settings().appearance).theme
    return QColor(getattr(get_theme(theme), role).as_hex())
