"""Many stills or time-lapses into a project and an output folder, on local cores or a cluster."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from napari_leafseg.batch.running import run_batch
from napari_leafseg.batch.work import Stills, TimeLapses
from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.report import Report
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.io.timelapse.sequences import FrameSequence
from napari_leafseg.leaves import Method, TrackMethod
from napari_leafseg.workers.choice import Workers

__all__ = ["Stills", "TimeLapses", "Workers", "run_batch", "segment_files", "track_files"]


def segment_files(
    paths: Iterable[Path],
    out_dir: Path,
    *,
    method: Method = Method.FULL,
    masks: Path | None = None,
    outlines: Path | None = None,
    centres: Sequence[tuple[float, float]] = (),
    choices: Choices | None = None,
    **options: Any,
) -> Report:
    """Short for `run_batch` of `Stills`."""
    stills = Stills(list(paths), method, masks, outlines, centres, choices)
    return run_batch(stills, out_dir, **options)


def track_files(
    frames: Plan | FrameSequence,
    out_dir: Path,
    *,
    method: TrackMethod = TrackMethod.FULL,
    init: Path | None = None,
    first: int = 0,
    last: int | None = None,
    **options: Any,
) -> Report:
    """Short for `run_batch` of `TimeLapses`."""
    return run_batch(TimeLapses(frames, method, init, first, last), out_dir, **options)
