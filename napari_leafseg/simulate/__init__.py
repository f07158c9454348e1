"""Synthetic top-view rosettes, trays and grounds, with their true leaves."""

from napari_leafseg.simulate.cutouts import transplant
from napari_leafseg.simulate.forms import FORMS
from napari_leafseg.simulate.grounds import GROUNDS
from napari_leafseg.simulate.modalities import MODALITIES
from napari_leafseg.simulate.scenes import simulate_ground, simulate_plant, simulate_tray
from napari_leafseg.simulate.truth import Scene, TrueLeaf

__all__ = [
    "FORMS",
    "GROUNDS",
    "MODALITIES",
    "Scene",
    "TrueLeaf",
    "simulate_ground",
    "simulate_plant",
    "simulate_tray",
    "transplant",
]
