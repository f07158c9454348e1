"""Where one frame's pixels lie on its tray: their pots, and their millimetres."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from napari_leafseg.geometry import Region, area_gain, project
from napari_leafseg.leaves import Frame
from napari_leafseg.traits.pots import Grid


@dataclass(frozen=True, eq=False)
class Placement:
    """What is not known is None. The maps are projective, from (row, column, 1) in this frame."""

    to_series: np.ndarray | None = None
    """To the pixels of the series' first frame."""
    to_mm: np.ndarray | None = None
    grid: Grid | None = None
    pots: Mapping[int, str] = field(default_factory=dict)
    """The pot of each plant id that has one."""
    note: str = ""
    """Why this frame lacks the pots or the millimetres that were set for its series."""

    def mm(self, points: np.ndarray) -> np.ndarray | None:
        return None if self.to_mm is None else project(self.to_mm, np.asarray(points, float))

    def area_mm2(self, pixels: Region) -> float | None:
        return None if self.to_mm is None else float(area_gain(self.to_mm, pixels.points).sum())

    def mm_per_px(self, point: tuple[float, float] | np.ndarray) -> float | None:
        if self.to_mm is None:
            return None
        return float(np.sqrt(area_gain(self.to_mm, np.array([point], float))[0]))

    def empty_pots(self, frame: Frame) -> list[str]:
        """Return the pots that the frame shows, with no plant in them."""
        return self._vacant(frame, in_view=True)

    def unseen_pots(self, frame: Frame) -> list[str]:
        """Return the pots with no plant whose middle is out of view. They may not be empty."""
        return self._vacant(frame, in_view=False)

    def _vacant(self, frame: Frame, in_view: bool) -> list[str]:
        if self.grid is None:
            return []
        taken, centres = {self.pots.get(plant.id) for plant in frame.plants}, self.grid.centres
        shown = ((centres >= 0) & (centres < frame.shape)).all(1)
        pots = zip(self.grid.names, shown, strict=True)
        return [name for name, seen in pots if seen == in_view and name not in taken]
