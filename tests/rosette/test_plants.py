from dataclasses import replace

import numpy as np
import pytest

from napari_leafseg.evidence.network import Evidence
from napari_leafseg.rosette.plants import survey

SIDE = 320


class Drawn:
    """Stands in for the network: four small blades on long stalks, and two centre peaks."""

    def __init__(self, gap):
        rows, columns = np.indices((SIDE, SIDE)) - SIDE // 2
        blades = np.hypot(np.abs(rows) - 70, np.abs(columns) - 70)
        stalks = (np.abs(np.abs(rows) - np.abs(columns)) < 2) & (np.abs(rows) < 70)
        depth = np.maximum(1 - blades / 14, 0.1 * stalks).astype(np.float32)
        inwards = -np.array([rows, columns])[:, ::2, ::2] / (np.hypot(rows, columns)[::2, ::2] + 1)
        peaks = np.zeros((SIDE // 2, SIDE // 2))
        peaks[(SIDE + gap) // 4, SIDE // 4], peaks[(SIDE - gap) // 4, SIDE // 4] = 0.6, 0.5
        plant = (depth > 0).astype(np.float32)
        self.seen = Evidence(plant, 0 * depth, depth, np.zeros((6, *peaks.shape)), inwards, peaks)

    def evidence(self, rgb):
        return replace(self.seen, direction=self.seen.direction.copy())


@pytest.mark.parametrize("gap", [20, 48])
def test_two_peaks_in_the_heart_of_a_sparse_seedling_are_one_plant(gap):
    (plant,) = survey(Drawn(gap), np.zeros((SIDE, SIDE, 3), np.uint8))
    assert np.ptp(plant.corners, axis=0).min() > 160
