"""Each feature on a small and a large input, done in Python, as a command and in the window."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from report import header, row

from napari_leafseg.batch import segment_files, track_files
from napari_leafseg.evaluation import evaluate
from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.models import save_model
from napari_leafseg.io.publishing.choices import Publication
from napari_leafseg.io.store.project import Project
from napari_leafseg.measuring import measure_files
from napari_leafseg.training.train import train
from timing.inputs import Inputs
from timing.targets import leafseg, seconds_of, unless_failed

if TYPE_CHECKING:
    from timing.window import User

COLUMNS = {"python": "Python, s", "cli": "Command line, s", "window": "Window, s"}


class Feature(NamedTuple):
    """Each way of doing it takes the input's folder, and an empty folder for the results."""

    name: str
    python: Callable[[Path, Path], object]
    command: Callable[[Path, Path], Sequence[object]]
    window: Callable[[User, Path, Path], float] | None


def segmenting(method: str) -> Feature:
    return Feature(
        f"Segment, {method}",
        lambda folder, out: segment_files([folder], out, method=method),
        lambda folder, out: ["segment", folder, "--method", method, "--out", out],
        lambda user, folder, out: user.segment(folder, method),
    )


def tracking(method: str) -> Feature:
    return Feature(
        f"Track, {method}",
        lambda folder, out: track_files(plan_series([folder]), out, method=method),
        lambda folder, out: ["track", folder, "--method", method, "--out", out],
        lambda user, folder, out: user.track(folder, method),
    )


def training(method: str) -> Feature:
    def python(folder: Path, out: Path) -> None:
        save_model(train(read_dataset(folder), method=method), out / "a.leafmodel")

    return Feature(
        f"Train, {method}",
        python,
        lambda folder, out: ["train", folder, "--method", method, "--out", out / "a.leafmodel"],
        lambda user, folder, out: user.train(folder, method),
    )


def export(folder: Path, out: Path) -> None:
    with Project(folder / PROJECT_NAME, read_only=True) as project:
        export_project(project, out, publication=Publication())


TRACK_ALL = tracking("full")._replace(window=lambda user, folder, out: user.track_all(folder))
MEASURE = Feature(
    "Measure given labels",
    lambda folder, out: measure_files([folder / "images"], folder / "labels", out),
    lambda folder, out: ["measure", folder / "images", "--labels", folder / "labels", "--out", out],
    lambda user, folder, out: user.import_labels(folder),
)
EXPORT = Feature(
    "Export with Excel, figures, movies and report",
    export,
    lambda folder, out: ["export", folder, "--out", out],
    lambda user, folder, out: user.export(folder, out),
)
EVALUATE = Feature(
    "Evaluate",
    lambda folder, out: evaluate(folder / "labels", folder / "truth"),
    lambda folder, out: ["evaluate", folder / "labels", folder / "truth"],
    None,
)


def cases(inputs: Inputs) -> Iterator[tuple[Feature, str, Callable[[], Path]]]:
    size = inputs.size
    one, many, trial = "1 plant", f"{size(20)} plants", f"2 trays of 6 pots on {size(4)} days"
    yield segmenting("full"), one, lambda: inputs.plant / "images"
    yield segmenting("full"), many, lambda: inputs.plants / "images"
    yield segmenting("full"), "the real tray", lambda: inputs.tray
    yield segmenting("mask-only"), one, lambda: inputs.plant / "images"
    yield segmenting("mask-only"), f"{size(6)} plants", lambda: inputs.dataset(size(6)) / "images"
    yield tracking("full"), f"{size(11)} real photos", lambda: inputs.growth
    yield tracking("full"), f"{size(30)} KOMATSUNA photos", lambda: inputs.komatsuna
    for method in "full", "probabilistic-snake", "classical-snake":
        yield tracking(method), f"{size(24)} thermal frames", lambda: inputs.thermal
    yield TRACK_ALL, trial, lambda: inputs.experiment
    yield MEASURE, one, lambda: inputs.plant
    yield MEASURE, many, lambda: inputs.plants
    # The full method's training runs until its time limit, which is no speed to measure.
    yield training("mask-only"), one, lambda: inputs.plant
    yield training("mask-only"), f"{size(6)} plants", lambda: inputs.dataset(size(6))
    yield training("probabilistic-snake"), one, lambda: inputs.plant
    yield EXPORT, one, lambda: inputs.results(inputs.plant)
    yield EXPORT, trial, lambda: inputs.experiment_results
    yield EVALUATE, one, lambda: inputs.results(inputs.plant)
    yield EVALUATE, many, lambda: inputs.results(inputs.plants)


def time_all(inputs: Inputs, interfaces: list[str], words: list[str]) -> None:
    """Python's times are with the package loaded, and the window's from the button's press."""

    def seconds(feature: Feature, source: Path, interface: str) -> float | str:
        # A copy at the same depth: the window saves beside the images, and a project's paths
        # to its images are relative.
        folder = shutil.copytree(source, inputs.new_folder(), dirs_exist_ok=True)
        out = inputs.new_folder()
        if interface == "python":
            return seconds_of(feature.python, folder, out)
        if interface == "cli":
            return seconds_of(leafseg, *feature.command(folder, out))
        if feature.window is None:
            return "none"
        from timing.window import shared_user

        took = feature.window(shared_user(), folder, out)
        shared_user().close_all()
        return took

    def seconds_in_each(feature: Feature, make: Callable[[], Path]) -> list[float | str]:
        return list(map(partial(seconds, feature, make()), interfaces))

    chosen = [
        case
        for case in cases(inputs)
        if any(word.lower() in f"{case[0].name} {case[1]}".lower() for word in words)
    ]
    for interface in interfaces:  # The first run loads the model, and may compile.
        seconds(segmenting("full"), inputs.plant / "images", interface)
    header("Feature", "Input", *(COLUMNS[interface] for interface in interfaces))
    for feature, name, make in chosen:
        times = partial(seconds_in_each, feature, make)
        row(feature.name, name, *unless_failed(times, ["failed"]))
