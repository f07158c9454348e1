"""Evidence for a window of an image, averaged over mirrored and rescaled views of it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from napari_leafseg.evidence.network import Evidence, Network
from napari_leafseg.evidence.window import Window, resized
from napari_leafseg.threads import in_threads


@dataclass(frozen=True)
class View:
    zoom: float = 1.0
    flips: tuple[int, ...] = ()
    """The image axes that are mirrored."""


def read_window(
    network: Network,
    rgb: np.ndarray,
    window: Window,
    views: tuple[View, ...] = (View(),),
    mask: np.ndarray | None = None,
) -> Evidence:
    """Return the evidence on the window's grid. A `mask` overrules the network on what is plant."""
    seen = in_threads(partial(_read_view, network, rgb, window), views)
    if len(seen) == 1 and mask is None:
        return seen[0]
    names = "plant", "border", "depth", "direction", "centre"
    means = {name: np.mean([getattr(one, name) for one in seen], 0) for name in names}
    if mask is not None:
        means["plant"] = window.read(mask)
    # Embeddings of different views are unrelated. Side by side, their squared distances average.
    embedding = np.concatenate([one.embedding for one in seen]) / np.float32(len(seen) ** 0.5)
    return Evidence(embedding=embedding, **means)


def _read_view(network: Network, rgb: np.ndarray, window: Window, view: View) -> Evidence:
    rows, columns = (2 * max(1, round(side * view.zoom / 2)) for side in window.shape)
    image = replace(window, shape=(rows, columns)).read(rgb)
    seen = network.evidence(np.flip(image, view.flips))
    seen.direction[list(view.flips)] *= -1

    def restored(values: np.ndarray, step: int) -> np.ndarray:
        if values.ndim == 3:
            return np.stack([restored(channel, step) for channel in values])
        return resized(np.flip(values, view.flips), [side // step for side in window.shape])

    return Evidence(
        *(restored(values, 1) for values in (seen.plant, seen.border, seen.depth)),
        *(restored(values, 2) for values in (seen.embedding, seen.direction, seen.centre)),
    )
