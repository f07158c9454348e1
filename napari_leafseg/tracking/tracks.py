"""What is remembered of each plant and leaf from frame to frame."""

from dataclasses import dataclass, field

import numpy as np

from napari_leafseg.geometry import Region, bounds_of, project
from napari_leafseg.tracking.patches import box_of, corners_of, warped

SHORT_SPELL = 6
"""So many faint frames in a row are settled by the clear ones round them."""
_PATIENCE = 60  # a leaf that is not seen for this many frames has died
_CANDIDATE_PATIENCE = 2
_MEMORY = 0.25  # the weight of the newest frame
_MARKED_GROWTH = 1.25
_OUTGROWN = 1.7  # a leaf is full-grown once the plant has grown this much without it


@dataclass(eq=False)
class Growth:
    """Tells when a leaf has stopped growing, by the plant's own growth and not by a clock."""

    largest: float = 0.0
    """Its greatest area while it grew."""
    marked: float = 0.0
    plant_then: float = 0.0
    """Its own area and the plant's, when it last grew markedly."""
    is_over: bool = False

    def note(self, area: int, plant_area: float) -> None:
        if self.is_over:
            return
        self.largest = max(self.largest, area)
        if area > _MARKED_GROWTH * self.marked:
            self.marked, self.plant_then = area, plant_area
        self.is_over = plant_area > _OUTGROWN * self.plant_then

    def scale(self, factor: float) -> None:
        self.largest *= factor
        self.marked *= factor
        self.plant_then *= factor


@dataclass(eq=False)
class Track:
    """One leaf over time. It is only a candidate until several frames bear it out."""

    pixels: Region
    """Where it was last seen, carried into the present frame."""
    id: int = 0
    """Given when a frame that shows it is finished. Until then, all about it may change."""
    proven: bool = False
    unseen: int = 0
    """Frames since then."""
    frames: int = 0
    """Frames in which it was seen."""
    support: float = 0.0
    """How well the last frames, each taken alone, agreed that it is one leaf: 0 to 1."""
    clear: Region | None = None
    """Where it was last seen in a frame that was not faint."""
    first_area: float = 0.0
    growth: Growth = field(default_factory=Growth)
    expected: bool = False
    """Whether it appeared at the heart, as new leaves do, or was there from the start."""


@dataclass(frozen=True, eq=False)
class Sighted:
    """A track in one frame, before it is known whether the track is real."""

    pixels: Region
    support: float
    steadiness: float
    """Its Dice with where it was expected."""
    host: Track | None = None
    """Whose pixels these are if it is not real."""
    joined: float = 0.0
    """How well the frame alone agrees that it and its host are one leaf."""


@dataclass(eq=False)
class Rosette:
    centre: np.ndarray
    corners: np.ndarray
    """(2, 2): its lowest and its highest row and column."""
    leaf_size: float
    id: int = 0
    tracks: list[Track] = field(default_factory=list)
    frames: int = 0
    faint_frames: int = 0
    clarity: float = 0.0
    """How many times the ground's noise its leaves stand out in its better frames."""
    largest: float = 0.0
    """The greatest area that it has had."""
    surveyed: float = 0.0
    """What that was when new plants were last looked for."""
    colour: np.ndarray | None = None
    """That of its foliage, in photos."""

    def recall(self) -> None:
        """After a short faint spell, go back to where the leaves were last seen clearly."""
        if 0 < self.faint_frames <= SHORT_SPELL:
            for track in self.tracks:
                if track.clear:
                    track.pixels = track.clear
                    track.unseen = max(0, track.unseen - self.faint_frames)

    @property
    def diameter(self) -> float:
        return float(np.ptp(self.corners, axis=0).max()) + 1

    def update(self, sighted: dict[Track, Sighted], faint: bool) -> None:
        """Take in one frame."""
        self.frames, self.faint_frames = self.frames + 1, (self.faint_frames + 1) * faint
        for track in self.tracks:
            track.unseen += 1
        if not faint:
            self.largest = max(self.largest, sum(seen.pixels.area for seen in sighted.values()))
        for track, seen in sighted.items():
            track.pixels, track.unseen, track.frames = seen.pixels, 0, track.frames + 1
            if not faint:
                track.clear, track.first_area = seen.pixels, track.first_area or seen.pixels.area
                track.growth.note(seen.pixels.area, self.largest)
            if not faint or track.frames == self.frames < 3:
                track.support += max(_MEMORY, 1 / track.frames) * (seen.support - track.support)
        for track in self.tracks:
            track.support *= 1 - _MEMORY * bool(track.unseen and not faint)
        self.tracks = [
            track
            for track in self.tracks
            if track.frames
            and track.unseen
            < (
                _PATIENCE
                if track.proven
                else _CANDIDATE_PATIENCE + min(self.faint_frames, SHORT_SPELL)
            )
        ]
        self.measure()

    def moved(self, matrix: np.ndarray) -> None:
        """Carry it into the next frame."""
        if np.array_equal(matrix, np.eye(3)):
            return
        corners = project(matrix, box_of(self.corners))
        self.centre, *steps = project(matrix, self.centre + np.eye(3, 2, -1))
        gain = abs(float(np.linalg.det(np.array(steps) - self.centre)))
        self.leaf_size, self.largest = self.leaf_size * gain**0.5, self.largest * gain
        self.surveyed *= gain
        for track in self.tracks:
            track.growth.scale(gain)
            track.first_area *= gain
            track.pixels = warped(track.pixels, matrix)
            track.clear = track.clear and warped(track.clear, matrix)
        self.corners = bounds_of(corners)
        self.measure()

    def measure(self) -> None:
        """Take its extent from its leaves."""
        leaves = [track.pixels for track in self.tracks if track.pixels.area and track.unseen < 3]
        if leaves:
            points = np.vstack([self.centre, *(corners_of(leaf) for leaf in leaves)])
            areas = np.array([leaf.area for leaf in leaves])
            self.corners = bounds_of(points)
            self.leaf_size = float(np.sqrt(np.average(areas, weights=areas)))
