"""Training on the checked images, scored on some of them that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod
from statistics import fmean

import numpy as np

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.annotations import checked_entries, example_name, read_checked
from napari_leafseg.io.store.entries import Entry
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Annotation, Method
from napari_leafseg.model import Model
from napari_leafseg.progress import Progress, silent, stage
from napari_leafseg.rosette.segment import segment
from napari_leafseg.traits.scores import score_labels
from napari_leafseg.words import counted

FEWEST_TO_HOLD_OUT = 3
HELD_OUT_SHARE = 0.25
MOST_HELD_OUT = 10
MOST_LEARNED = 100
MOST_PIXELS = 200e6
"""Of all the images that are learned from, which are in memory together."""


@dataclass(frozen=True, eq=False)
class Taught:
    model: Model
    learned: list[str]
    held_out: list[str]
    """Checked images that neither this model nor the one it started from has learned from."""
    before: float | None
    after: float | None
    """Mean SBD on `held_out`, in percent, or None if there are none."""

    @property
    def is_worse(self) -> bool:
        return self.before is not None and self.after is not None and self.after < self.before

    def __str__(self) -> str:
        done = f"Learned from {_images(self.learned)}."
        if not self.held_out:
            return f"{done} Check more images to get a score on some that it has not learned from."
        return (
            f"{done} Score (SBD) on {_images(self.held_out)} that it did not learn from: "
            f"{self.before:.1f} before, {self.after:.1f} after."
        )


def train_on_checked(
    project: Project,
    start: Model,
    *,
    method: Method = Method.FULL,
    thorough: bool = False,
    minutes: float | None = None,
    progress: Progress = silent,
) -> Taught:
    """Adapt `start` to the project's checked images. It changes nothing, and is slow."""
    from napari_leafseg.training.train import train

    if not (entries := checked_entries(project)):
        raise LeafsegError("No image with leaves is marked as checked. Correct one, and mark it.")
    to_learn, to_test = split(entries, _learned_by(start))
    lessons, tests = ([read_checked(project, x) for x in part] for part in (to_learn, to_test))
    scoring = 0.02 * len(tests)
    before = _score(start, tests, method, stage(progress, 0, scoring))
    model = train(
        lessons,
        method=method,
        thorough=thorough,
        minutes=minutes,
        start=start,
        progress=stage(progress, scoring, 1 - scoring),
    )
    after = _score(model, tests, method, stage(progress, 1 - scoring, 1))
    return Taught(model, [x.name for x in lessons], [x.name for x in tests], before, after)


def split(entries: Sequence[Entry], seen: set[str]) -> tuple[list[Entry], list[Entry]]:
    """Return the frames to learn from and those to score on, which are not among those `seen`.

    Frames of one series are much alike, so whole series are held out, or else a series' end.
    """
    series: dict[int, list[Entry]] = {}
    for entry in entries:
        series.setdefault(entry.series_id, []).append(entry)
    wanted = min(round(HELD_OUT_SHARE * len(entries)), MOST_HELD_OUT)
    held: list[Entry] = []
    if len(entries) >= FEWEST_TO_HOLD_OUT:
        # By content, so that the choice is unrelated to the order of the experiment, and lasts.
        for frames in sorted(series.values(), key=lambda frames: frames[0].hash):
            fits = len(held) < wanted and len(held) + len(frames) <= len(entries) / 2
            if fits and seen.isdisjoint(map(example_name, frames)):
                held += frames
        held = held or [entry for entry in entries if example_name(entry) not in seen][-wanted:]
    rest = [entry for entry in entries if entry not in held]
    most = min(MOST_LEARNED, ceil(MOST_PIXELS / max(prod(entry.shape) for entry in rest)))
    return _spread(rest, most), _spread(held, MOST_HELD_OUT)


def _spread(entries: list[Entry], most: int) -> list[Entry]:
    picks = np.linspace(0, len(entries) - 1, min(most, len(entries))).round().astype(int)
    return [entries[pick] for pick in picks]


def _learned_by(model: Model) -> set[str]:
    names, provenance = set(), model.provenance
    while provenance:
        if isinstance(images := provenance.get("images"), list):
            names.update(images)
        provenance = provenance.get("start", {})
    return names


def _score(
    model: Model, tests: list[Annotation], method: Method, progress: Progress
) -> float | None:
    scores = []
    for done, test in enumerate(tests):
        assert test.image is not None
        part = stage(progress, done / len(tests), (done + 1) / len(tests))
        frame = segment(test.image, model, method=method, progress=part)
        known = test.labels > 0
        known[test.background.slices] |= test.background.mask
        found = np.zeros_like(test.labels)
        for leaf in frame.leaves:  # Not those that lie on what she excluded.
            if known[leaf.pixels.slices][leaf.pixels.mask].mean() > 0.5:
                found[leaf.pixels.slices][leaf.pixels.mask] = leaf.id
        scores.append(score_labels(found, test.labels)["sbd"])
    return fmean(scores) if scores else None


def _images(names: list[str]) -> str:
    return counted(len(names), "checked image", "checked images")
