"""Synthetic top-view rosettes, trays, grounds and time-lapses, with their true leaves."""

from napari_leafseg.simulate.cutouts import transplant
from napari_leafseg.simulate.forms import FORMS
from napari_leafseg.simulate.grounds import GROUNDS
from napari_leafseg.simulate.modalities import MODALITIES
from napari_leafseg.simulate.poses import Pose
from napari_leafseg.simulate.scenes import simulate_ground, simulate_plant, simulate_tray
from napari_leafseg.simulate.sequences import TimeLapse, TrueFrame, simulate_sequence
from napari_leafseg.simulate.trial import Trial, simulate_trial
from napari_leafseg.simulate.truth import Scene, TrueLeaf

__all__ = [
    "FORMS",
    "GROUNDS",
    "MODALITIES",
    "Pose",
    "Scene",
    "TimeLapse",
    "Trial",
    "TrueFrame",
    "TrueLeaf",
    "simulate_ground",
    "simulate_plant",
    "simulate_sequence",
    "simulate_tray",
    "simulate_trial",
    "transplant",
]
