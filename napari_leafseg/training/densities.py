"""Learn the snakes' densities from annotated images."""

from collections.abc import Sequence

from skimage.measure import label

from napari_leafseg.geometry import regions_of
from napari_leafseg.leaves import Annotation
from napari_leafseg.progress import Progress, silent
from napari_leafseg.snake.contours import contour_of
from napari_leafseg.snake.densities import Densities
from napari_leafseg.snake.edges import Edges, shrink_for

_SMALLEST_AREA = 20
_MOST_IMAGES = 8
"""These give more samples than a density keeps."""


def learn_densities(
    annotations: Sequence[Annotation], progress: Progress = silent
) -> Densities | None:
    """Return the densities of the labelled outlines, or None if no image shows a usable one."""
    pictured = [(a.image, a.labels) for a in annotations if a.image is not None]
    pictured = pictured[:: 1 + max(len(pictured) - 1, 0) // _MOST_IMAGES]
    examples = []
    for done, (image, labels) in enumerate(pictured):
        progress(done / len(pictured))
        pieces = regions_of(label(labels, connectivity=2)).values()  # ids may repeat on a tray
        leaves = [piece for piece in pieces if piece.area >= _SMALLEST_AREA]
        if leaves:
            edges = Edges.of(image, shrink_for(leaves))
            examples.append((edges, [edges.from_image(contour_of(leaf)) for leaf in leaves]))
    return Densities.learn(examples) if examples else None
