"""Whether a sighting is a plant, and not a crumb of perlite, a tuft of moss or a stain."""

import numpy as np

from napari_leafseg.model import Calibration
from napari_leafseg.rosette.closeup import Closeup

PLANT_CUES = (
    "constant",
    "centre strength from afar",
    "centre strength up close",
    "log diameter",
    "log doubt of its pixels",
    "doubt round it",
    "border inside",
    "pointing",
    "in colour",
    "green over red",
    "green over blue",
    "greener than the ground",
)


def plant_cues(closeup: Closeup) -> np.ndarray:
    """Return PLANT_CUES for a close-up that has fragments."""
    fragments, rgb = closeup.fragments, closeup.rgb
    evidence, own = fragments.evidence, fragments.labels > 0
    ground = evidence.plant[::4, ::4] < 0.5
    colour = _greenness(rgb[own].mean(0))
    around = _greenness(rgb[::4, ::4][ground].mean(0)) if ground.any() else colour
    return np.array(
        [
            1.0,
            closeup.sighting.strength,
            closeup.strength,
            np.log(min(closeup.sighting.diameter, 200) / 50),
            np.log(1.01 - evidence.plant[own].mean()),
            min(evidence.plant[~own].clip(max=0.5).sum() / own.sum(), 0.5),
            evidence.border[own].mean(),
            np.hypot(*fragments.values(evidence.direction)).mean(),
            np.ptp(rgb[::4, ::4], axis=2).any(),
            *colour.clip(-0.3, 0.3),
            (colour - around).mean().clip(-0.3, 0.3),
        ]
    )


def is_plant(closeup: Closeup, calibration: Calibration) -> bool:
    # The window reaches past the plant, so only the image's own edge can come this near.
    inset = min(*closeup.centre, *(np.subtract(closeup.window.shape, 1) - closeup.centre))
    if inset < 2:  # Its leaves point out of the image.
        return False
    return closeup.fragments.count > 1 and bool(calibration.plant(plant_cues(closeup)) > 0)


def _greenness(colour: np.ndarray) -> np.ndarray:
    return (colour[1] - colour[[0, 2]]) / (colour.mean() + 10)
