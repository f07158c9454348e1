"""Whether a frame continues a scene, and where that scene lies in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from scipy import ndimage

from napari_leafseg.geometry import area_gain, project, translation, turn_of
from napari_leafseg.tracking.registration import candidates, matched_near, tightened
from napari_leafseg.tracking.tracks import Rosette
from napari_leafseg.tracking.views import View

_SURVEY_EVERY = 12  # frames
_SURVEY_GROWTH = 1.3  # or sooner, once the known plants have grown by this factor
_PLACEMENTS_TRIED = 4
_SAME_PLANTS = 0.55  # the share of the earlier leaves' pixels that must lie on leaves again
_OVERGROWN = 0.85  # from this share on, the plants may have outgrown what told them apart
_TELLING = 0.6  # leaves may miss this share of what they would miss on other plants
_NEARLY = 0.75  # of the best map's share, which a plain shift must reach
_NEARLY_TURNED = 0.9  # the same, if the best map is turned
_SWING = 15  # degrees by which leaves may turn of themselves
_WILD_ZOOM = 1.5  # in area: more than one plant's leaves can vouch for
_TRAY = 3  # plants
_POT = 0.3  # of the distance to the next plant: a radius that stays clear of the rims
_SAME_POTS = 0.22  # the share of that ground and those leaves that must be found again


@dataclass(eq=False)
class Scene:
    """Frames that were registered to each other, and the plants in them."""

    view: View
    transform: np.ndarray | None
    """From the series' first frame to the latest, or None for a scene that strayed from it."""
    plants: list[Rosette] = field(default_factory=list)
    frames: int = 0
    _key: tuple[View, np.ndarray] | None = None  # the oldest view that still matches, and its map

    @property
    def is_due_a_survey(self) -> bool:
        """Whether to look for new plants. Growth is the clock by which seedlings come up."""
        now, then = sum(p.largest for p in self.plants), sum(p.surveyed for p in self.plants)
        has_grown = 0 < _SURVEY_GROWTH * then < now
        return not self.plants or self.frames % _SURVEY_EVERY in (0, 2) or has_grown

    @property
    def _centres(self) -> np.ndarray:
        return np.array([plant.centre for plant in self.plants])

    def take_survey(self, new: list[Rosette]) -> None:
        self.plants += new
        for plant in self.plants:
            plant.surveyed = plant.largest

    def step_to(
        self, view: View, leaf_mask: Callable[[], np.ndarray], is_photo: bool
    ) -> np.ndarray | None:
        """Return the map to a new frame, if it shows this scene.

        Where the images alone leave doubt, the leaves decide. Trays of one make on one bench match
        each other, so a photo of a tray must also show the same things in its pots.
        """
        is_tray = is_photo and len(self.plants) >= _TRAY
        doubtful = []
        for matrix, sure in islice(candidates(self.view, view), _PLACEMENTS_TRIED):
            if sure and (not is_tray or self._has_same_pots(view, matrix)):
                return matrix
            doubtful.append((matrix, sure))
        leaves = [(p, t.pixels.points) for p in self.plants for t in p.tracks if not t.unseen]
        if not leaves:
            return next((matrix for matrix, sure in doubtful if sure), None)
        if not doubtful:
            return None
        now, points = leaf_mask(), np.vstack([own for _, own in leaves])
        shares = [_share_on(now, project(matrix, points)) for matrix, _ in doubtful]
        share, (matrix, sure) = max(shares), doubtful[int(np.argmax(shares))]
        if share <= _SAME_PLANTS:
            return None
        if not is_tray:
            is_alike = np.allclose(self.view.shape, view.shape, rtol=0.1)
            return _plainer(matrix, self._centres, points, now) if is_alike else matrix
        if self._has_same_pots(view, matrix):
            return matrix
        # Turned about its centre, each plant stands in for any other of its size.
        turned = np.vstack([(own - p.centre)[:, ::-1] * (1, -1) + p.centre for p, own in leaves])
        is_telling = 1 - share < _TELLING * (1 - _share_on(now, project(matrix, turned)))
        is_plain = sure or np.array_equal(matrix, np.eye(3))
        return matrix if is_telling or (is_plain and share > _OVERGROWN) else None

    def move(self, view: View, step: np.ndarray) -> None:
        """Carry the scene into a new frame."""
        for plant in self.plants:
            plant.moved(step)
        if self.transform is not None and not np.array_equal(step, np.eye(3)):
            key, to_key = self._key = self._key or (self.view, self.transform)
            chained = step @ self.transform
            direct = tightened(key, view, chained @ np.linalg.inv(to_key))
            self.transform = chained if direct is None else direct @ to_key
            self._key = None if direct is None else self._key
        self.view = view

    def _has_same_pots(self, view: View, matrix: np.ndarray) -> bool:
        centres = self._centres
        gaps = np.sort(np.linalg.norm(centres - centres[:, None], axis=2), 1)[:, 1]
        return matched_near(self.view, view, matrix, centres, _POT * np.median(gaps)) > _SAME_POTS


def _plainer(
    matrix: np.ndarray, centres: np.ndarray, points: np.ndarray, leaves: np.ndarray
) -> np.ndarray | None:
    """Return a shift if it also puts `points` on `leaves`. A zoom of leaves alone is growth.

    So is a zoom with a turn: a rosette with one more leaf looks like itself turned by 137°.
    """
    by = (project(matrix, centres) - centres).mean(0)
    nearly = _NEARLY if abs(turn_of(matrix)) < _SWING else _NEARLY_TURNED
    least = max(_SAME_PLANTS, nearly * _share_on(leaves, project(matrix, points)))
    if _share_on(leaves, points + by) > least:
        return translation(by)
    is_wild = len(centres) == 1 and not 1 / _WILD_ZOOM < area_gain(matrix, centres)[0] < _WILD_ZOOM
    return None if is_wild else matrix


def _share_on(mask: np.ndarray, points: np.ndarray) -> float:
    return float(ndimage.map_coordinates(mask, points.T, order=0).mean())
