"""Shows that an Image layer's values are °C: its colours, its colour bar and the bar's unit."""

from napari import Viewer
from napari.layers import Image

COLORMAP = "inferno"
CELSIUS = "°C"

_KEY = "leafseg unit"


def show_celsius(viewer: Viewer, layer: Image, is_celsius: bool) -> None:
    if is_celsius == (_KEY in layer.metadata):
        return
    if is_celsius:
        layer.metadata[_KEY] = CELSIUS
    else:
        del layer.metadata[_KEY]
    if layer.colormap.name in ("gray", COLORMAP):  # Any other is the user's choice.
        layer.colormap = COLORMAP if is_celsius else "gray"
    label_colour_bars(viewer)
    layer.colorbar.visible = is_celsius


def label_colour_bars(viewer: Viewer) -> None:
    """Write the unit beside the colour bars, which have no label of their own."""
    text = viewer.canvas.overlays.text
    if any(_KEY in layer.metadata for layer in viewer.layers):
        if not text.text:
            text.update(
                {"text": CELSIUS, "position": "top_right", "font_size": 12, "visible": True}
            )
    elif text.text == CELSIUS:
        text.update({"text": "", "visible": False})
