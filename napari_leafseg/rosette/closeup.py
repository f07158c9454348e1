"""Read one plant at the scale that suits the network, apart from its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_leafseg.evidence.network import Network
from napari_leafseg.evidence.views import View, read_window
from napari_leafseg.evidence.window import Window
from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.rosette.fragments import Fragments, find_fragments
from napari_leafseg.rosette.plants import Sighting, centre_near, owners_of

DIAMETER = 340
LEAF_SIZE = 52
LARGEST_ZOOM = 3.0
VIEWS = View(), View(0.8, (0, 1)), View(1.25, (0,))
_SMALLEST_DIAMETER = 100
_MARGIN = 0.08


@dataclass(frozen=True, eq=False)
class Closeup:
    sighting: Sighting
    window: Window
    rgb: np.ndarray
    """The image on the window's grid."""
    fragments: Fragments
    """The plant's own, on the window's grid."""
    centre: np.ndarray
    """On the window's grid."""
    strength: float
    """How sure the network is of a centre here, up to 1."""
    mask: np.ndarray | None
    """The plant mask of the whole image, where the user gave one."""

    def to_image(self, labels: np.ndarray) -> dict[int, Region]:
        """Return the image pixels of each id in `labels`, with edges at the image's resolution."""
        return self.window.regions(labels, self.fragments.evidence.plant, self.mask)


def working_zoom(diameter: float, leaf_size: float) -> float:
    """Return the zoom at which small leaves show, and large ones still fit the network's view."""
    zoom = min(DIAMETER / diameter, LEAF_SIZE / leaf_size, LARGEST_ZOOM)
    return max(zoom, _SMALLEST_DIAMETER / diameter)


def look_closely(
    network: Network,
    rgb: np.ndarray,
    plant: Sighting,
    rivals: np.ndarray,
    *,
    fixed_centre: bool = False,
    mask: np.ndarray | None = None,
    outlines: Sequence[np.ndarray] = (),
) -> Closeup:
    """Read `plant`, leaving out what points to one of the (N, 2) `rivals`."""
    zoom = working_zoom(plant.diameter, plant.leaf_size)
    extent = np.vstack([plant.corners, plant.centre, *outlines])
    window = Window.around(extent, _MARGIN * plant.diameter + 8 / zoom, rgb.shape, zoom)
    evidence = read_window(network, rgb, window, VIEWS, mask)
    guess = window.to_window(plant.centre)
    peak, strength = centre_near(evidence, guess, zoom * plant.diameter)
    centre = guess if fixed_centre else peak
    drawn = [rasterise(window.to_window(outline), window.shape) for outline in outlines]
    fragments = find_fragments(evidence, [region for region in drawn if region.area])
    owners = owners_of(fragments, np.vstack([centre, window.to_window(rivals)]))
    own = fragments.keeping(owners == 0)
    return Closeup(plant, window, window.read(rgb), own, centre, strength, mask)
