"""What a batch is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.experiments.sheets import Sheet
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Method, TrackMethod


@dataclass(frozen=True, eq=False)
class Stills:
    paths: Sequence[Path] | Sequence[ImageFile]
    """Files and folders, or images that were found in them."""
    method: Method = Method.FULL
    masks: Path | None = None
    """A folder with a plant mask for every image."""
    outlines: Path | None = None
    """A folder with label images of rough leaves, for some of the images."""
    centres: Sequence[tuple[float, float]] = ()
    """(row, column), in every image."""
    choices: Choices | None = None
    """The answers to questions about their times."""


@dataclass(frozen=True, eq=False)
class TimeLapses:
    frames: Plan | FrameSequence
    """The series of an experiment, or one series."""
    method: TrackMethod = TrackMethod.FULL
    init: Path | None = None
    """A label image of frame `first`, whose ids are kept. Only for one series."""
    first: int = 0
    last: int | None = None

    @property
    def sheet(self) -> Sheet | None:
        return self.frames.sheet if isinstance(self.frames, Plan) else None
