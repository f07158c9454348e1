"""Noticing that the pixels of a series with no scale are not all of one size."""

import numpy as np

from napari_leafseg.geometry import area_gain
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.layouts import read_layout
from napari_leafseg.io.store.project import Project

_SAME_AREA = 1.1


def zoom_warnings(project: Project, series_id: int, tracked: list[Entry]) -> list[str]:
    """Return a warning for the first frame whose pixels have another size than the series' own."""
    if read_layout(project, series_id).scale:
        return []
    for entry in tracked:
        if (matrix := entry.matrix) is not None:
            middle = np.divide([entry.shape], 2)
            area = 1 / float(area_gain(np.linalg.inv(matrix), middle)[0])
            if abs(np.log(area)) > np.log(_SAME_AREA):
                return [
                    f"The zoom or distance seems to change: areas in frame {entry.position} look "
                    f"{area:.2f} times as large as in the first. Sizes in pixels are not "
                    "corrected for it. Give a scale, and those in millimetres are."
                ]
    return []
