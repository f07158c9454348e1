"""The figures that have a target. Each function prints its details, and returns its outcomes."""

import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean, median

import numpy as np
import snakes
from report import header, row

from napari_leafseg.batch import segment_files
from napari_leafseg.io.imaging.folders import list_pictures
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.io.store.project import Project
from napari_leafseg.rosette.segment import segment
from timing.inputs import Inputs

type Outcome = tuple[str, str, str, str]
"""What was timed, the figure, its target, and whether that is met."""

UNNOTICED_S = 0.5

failures: list[Exception] = []


def within(name: str, seconds: float, target: float) -> Outcome:
    return name, f"{seconds:.2f} s", f"{target:g} s", "yes" if seconds <= target else "no"


def faster(name: str, ratio: float, target: float) -> Outcome:
    return name, f"{ratio:.1f}x", f"{target:g}x", "yes" if ratio >= target else "no"


def unless_failed[T](work: Callable[[], T], instead: T) -> T:
    """One part that fails must not cost the figures of all the others."""
    try:
        return work()
    except Exception as error:
        traceback.print_exc()
        failures.append(error)
        return instead


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def run_python(*words: object, python: str = sys.executable, capture: bool = True, **env: str):
    """Run a new process in benchmarks/, and return what it printed."""
    done = subprocess.run(
        [python, *map(str, words)],
        cwd=Path(__file__).parents[1],
        env=os.environ | env,
        capture_output=capture,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)} failed.\n{done.stderr or ''}")
    return done.stdout


def leafseg(*words: object) -> None:
    run_python("-m", "napari_leafseg", *words)


def cellpose_seconds(images: Sequence[np.ndarray]) -> float:
    """One pass of its network over each image. Its tiling and flow tracing would add to that."""
    import torch
    from cellpose.resnet_torch import CPnet

    network = CPnet([2, 32, 64, 128, 256], 3, 3).eval()

    @torch.inference_mode()
    def run(image: np.ndarray) -> object:
        padded = np.pad(image[..., :2], [*((0, -side % 16) for side in image.shape[:2]), (0, 0)])
        planes = np.moveaxis(padded, 2, 0).astype(np.float32, order="C") / 255
        return network(torch.from_numpy(planes)[None])

    run(images[0][:256, :256])
    return mean(seconds_of(run, image) for image in images)


def peers(inputs: Inputs, plantcv: str, cellpose_tray: bool) -> list[Outcome]:
    def from_file(photo: Path) -> float:
        return seconds_of(segment_files, [photo], inputs.new_folder())

    def compare(name: str, photos: list[Path], with_cellpose: bool) -> tuple[float, float | None]:
        images = [read_image(photo) for photo in photos]
        array = mean(seconds_of(segment, image, default_model()) for image in images)
        files = mean(map(from_file, photos))
        watershed = run_python("timing/plantcv_watershed.py", plants[0], *photos, python=plantcv)
        cellpose = cellpose_seconds(images) if with_cellpose else None
        row(name, array, files, cellpose or "not run", float(watershed.split()[-1]))
        return files, cellpose

    plants, (tray,) = inputs.a1(inputs.size(5, 1)), list_pictures(inputs.tray)
    from_file(plants[0])
    header(
        "Seconds",
        "LeafSeg, array to leaves",
        "LeafSeg, file to labels, tables and overlay",
        "Cellpose 3's network alone, with random weights",
        "PlantCV, file to watershed labels",
    )
    ours, theirs = compare(f"An A1 plant, mean of {len(plants)}", plants, True)
    many = inputs.a1(inputs.size(90, 2))
    in_folder = seconds_of(segment_files, many, inputs.new_folder()) / len(many)
    found = len(segment(read_image(tray), default_model()).plants)
    tray_seconds, _ = compare("The real tray", [tray], cellpose_tray)
    name = "One A1 plant, from file to labels, table and overlay, against Cellpose's network"
    return [
        faster(name, theirs / ours, 10),
        faster(f"The same for each plant of a folder of {len(many)}", theirs / in_folder, 10),
        within(f"The real tray, with {found} of its 19 plants found", tray_seconds, 5),
    ]


def commands(inputs: Inputs) -> list[Outcome]:
    def typical(words: Callable[[], list[object]]) -> float:
        leafseg(*words())  # A first run compiles.
        return median(seconds_of(leafseg, *words()) for _ in range(inputs.size(3, 1)))

    one_image = typical(lambda: ["segment", *inputs.a1(1), "--out", inputs.new_folder()])
    return [
        within("`leafseg segment` on one image, whole process, second run", one_image, 2.5),
        within("`leafseg --help`", typical(lambda: ["--help"]), 0.3),
    ]


def dock(inputs: Inputs) -> list[Outcome]:
    """Numba's cache is empty, as it is after installing."""
    (photo,) = list_pictures(inputs.folder_of(inputs.a1(1)))
    printed = run_python("-m", "timing.dock", photo, NUMBA_CACHE_DIR=str(inputs.new_folder()))
    times = json.loads(printed.splitlines()[-1])
    return [
        within("Opening the dock, on top of napari's own start", times.pop("shown"), 1),
        ("Until it has compiled in the background, once", f"{times.pop('ready'):.1f} s", "", ""),
        *(
            within(f"The first {name} after that, less the next", first - second, UNNOTICED_S)
            for name, (first, second) in times.items()
        ),
    ]


def snake(inputs: Inputs) -> list[Outcome]:
    sequences = [snakes.read(inputs.bench, plant) for plant in (2, 3, 4)[: inputs.size(3, 1)]]
    cases = list(snakes.cases_of(sequences, uneven=False))[::12][: inputs.size(6, 1)]
    ours, *theirs = snakes.speed(cases, snakes.trained(inputs.bench))
    name = "Snake, for each leaf and frame, against the quicker setting of `active_contour`"
    return [faster(name, min(theirs) / ours, 5)]


def project(inputs: Inputs) -> list[Outcome]:
    from timing.window import shared_user

    def read_entries() -> None:
        with Project(path) as opened:
            opened.entries()

    count, user = inputs.size(10_000, 50), shared_user()
    path, name = inputs.large_project(count), f"Opening a project of {count:,} images"
    user.open(inputs.results(inputs.plant))  # napari's first layers are slow, whatever they show.
    user.close_all()
    outcomes = [
        within(f"{name}, in Python", seconds_of(read_entries), 1),
        within(f"{name}, until the window shows the first", user.open(path), 1),
    ]
    user.close_all()
    return outcomes
