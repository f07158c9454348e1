"""How often `leaf_rank` is right, on a simulated trial and on KOMATSUNA.

python benchmarks/ranks.py BENCH [--plants 2 3 4] [--trays 4] [--seed 100] [--no-tracking]

KOMATSUNA's true ranks are the order in which its labels first show each leaf.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from report import header, row

from napari_leafseg.geometry import Region, dice, regions_of
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.models import default_model
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import series_ranks
from napari_leafseg.io.timelapse.sequences import array_sequence
from napari_leafseg.leaves import Frame, Leaf, Plant, Tracked
from napari_leafseg.measuring import frame_as_given
from napari_leafseg.shape.landmarks import find_landmarks
from napari_leafseg.simulate import simulate_trial
from napari_leafseg.simulate.trial import Tray
from napari_leafseg.tracking.track import track
from napari_leafseg.traits.ranks import COTYLEDON, Rank

SMALLEST = 10  # pixels. KOMATSUNA's labels have specks with ids of their own.
SAME_LEAF = 0.5  # Dice


class Truth(NamedTuple):
    images: list[np.ndarray]
    frames: list[Tracked]
    ranks: dict[int, int]


def simulated(tray: Tray) -> Truth:
    photos = [tray.photo(day) for day in range(len(tray.times))]
    leaves = [(n, x) for n, plant in enumerate(tray.plants.values(), 1) for x in plant.leaves]
    owners, frames = {leaf.id: plant for plant, leaf in leaves}, []
    for photo in photos:
        seen = []
        for key, pixels in regions_of(photo.labels).items():
            outline, plant = photo.outlines[key], owners[key]
            landmarks = find_landmarks(outline, photo.centres[plant])
            seen.append(Leaf(key, plant, outline, landmarks, pixels))
        plants = tuple(Plant(key, tuple(centre)) for key, centre in photo.centres.items())
        frames.append(Tracked(Frame(photo.labels.shape, plants, tuple(seen)), photo.transform))
    return Truth([x.image for x in photos], frames, {x.id: x.rank for _, x in leaves})


def komatsuna(folder: Path) -> Truth:
    images, frames, births = [], [], {}
    for index, each in enumerate(read_dataset(folder)):
        labels = np.where(np.bincount(each.labels.ravel())[each.labels] < SMALLEST, 0, each.labels)
        frame = frame_as_given(labels)[0]
        (plant, *_), leaves = frame.plants, tuple(replace(x, plant=1) for x in frame.leaves)
        images.append(each.image)
        frames.append(Tracked(Frame(frame.shape, (plant,), leaves)))
        births = {x.id: (index, -x.pixels.area) for x in leaves} | births
    order = sorted(births, key=births.get)
    return Truth(images, frames, {key: max(at - 1, COTYLEDON) for at, key in enumerate(order)})


def ranks_of(frames: Sequence[Tracked]) -> dict[int, Rank]:
    with TemporaryDirectory() as folder, Project(Path(folder, "p.leafseg"), create=True) as project:
        series = add_sequence(project, array_sequence(np.zeros((len(frames), 8, 8), "u1"), "s"))
        with project.transaction():
            for entry, tracked in zip(project.series_entries(series), frames, strict=True):
                project.write_tracked(entry.id, tracked)
        return series_ranks(project, series)


def compared(frames: Sequence[Tracked], true: Sequence[Tracked], truth: Truth) -> Iterator[dict]:
    """Yield a row for each true leaf in each frame."""
    ranks = ranks_of(frames)
    for found, known in zip(frames, true, strict=True):
        labels, pixels = found.frame.labels(), {x.id: x.pixels for x in found.frame.leaves}
        for leaf in known.frame.leaves:
            key = np.bincount(labels[leaf.pixels.slices][leaf.pixels.mask]).argmax()
            if dice(pixels.get(key, Region.empty()), leaf.pixels) < SAME_LEAF:
                yield {"found": False}
                continue
            rank, wanted = ranks[key], truth.ranks[leaf.id]
            yield {
                "found": True,
                "right": rank.number == wanted,
                "near": rank.number is not None and abs(rank.number - wanted) <= 1,
                "cotyledon": (rank.number == COTYLEDON) == (wanted == COTYLEDON),
                "estimated": rank.estimated,
                "right_unflagged": None if rank.estimated else rank.number == wanted,
            }


def report(name: str, truths: Sequence[Truth], tracking: bool) -> None:
    count = len(truths[0].frames)
    spans = {"All": [slice(None)], "Second half": [slice(count // 2, None)]}
    spans["Single stills"] = [slice(at, at + 1) for at in range(0, count, count // 6)]
    for leaves in ("True", "Found")[: 1 + tracking]:
        for frames, slices in spans.items():
            rows = []
            for truth in truths:
                for span in slices:
                    true = found = truth.frames[span]
                    if leaves == "Found":
                        found = list(track(truth.images[span], default_model()))
                    rows += compared(found, true, truth)
            shares = 100 * pd.DataFrame(rows).astype(float).mean()
            row(
                name,
                leaves,
                frames,
                len(rows),
                *("" if np.isnan(x) else f"{x:.1f}" for x in shares),
            )


def main(bench: Path, plants: list[int], trays: int, seed: int, tracking: bool) -> None:
    header(
        *("Plants", "Leaves", "Frames", "Leaves × frames", "Found, %", "Rank right, %"),
        *("Within one, %", "Cotyledon or not right, %", "Flagged as estimated, %"),
        "Rank right where not flagged, %",
    )
    trials = (simulate_trial(seed + index, trays=1, pots=(2, 2)) for index in range(trays))
    report("Simulated", [simulated(trial.trays[0]) for trial in trials], tracking)
    report("KOMATSUNA", [komatsuna(bench / f"komatsuna/plant{x}") for x in plants], tracking)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--plants", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--trays", type=int, default=4)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--no-tracking", dest="tracking", action="store_false")
    main(**vars(parser.parse_args()))
