"""How often registration is right, refuses or is wrong, and how exact and quick it is.

python benchmarks/registration.py [--cases N] [PHOTO ...]

Each photo is registered to warped copies of itself.
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from report import header, row

from napari_leafseg.geometry import project, warp_image
from napari_leafseg.simulate import Pose, simulate_sequence
from napari_leafseg.tracking.registration import register
from napari_leafseg.tracking.views import landmarks_of

Pair = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # before, after, and the true map
RIGHT = 0.02  # the largest error of a right answer, as a share of the longer side
SCENES = {
    "rosette photo": {},
    "rosette on foam": {"ground": "foam", "form": "brassica", "leaf_count": 5},
    "thermal rosette": {"thermal": True},
    "tray photo": {"plants": (2, 3), "size": (200, 300)},
}


def any_pose(rng: np.random.Generator, shape: tuple[int, ...]) -> Pose:
    shift, tilt = rng.uniform(-0.1, 0.1, 2) * shape[:2], rng.uniform(-0.06, 0.06, 2)
    return Pose(tuple(shift), 1.3 ** rng.uniform(-1, 1), rng.uniform(0, 360), tuple(tilt))


def simulated(settings: dict, camera: str, cases: int) -> Iterator[Pair]:
    """Frames an hour apart, at any time of day."""
    for seed in range(100, 100 + cases):
        rng = np.random.default_rng(seed)
        index = int(rng.integers(1, 24))
        pose = {
            "bumped": Pose().shaken(rng, 0.015, 160),
            "turned round": Pose(turn=180),
            "any pose": any_pose(rng, (160, 160)),
        }.get(camera, Pose())
        series = simulate_sequence(seed, poses={index: pose}, **settings)
        if camera == "another scene":
            other = simulate_sequence(seed + 1000, **settings)
            yield series[index - 1].image, other[index].image, None
        else:
            after = series[index]
            yield series[index - 1].image, after.image, after.transform


def warped_copies(photo: np.ndarray, moved: bool, cases: int) -> Iterator[Pair]:
    """With another exposure and fresh noise."""
    rng = np.random.default_rng(0)
    for _ in range(cases):
        matrix = (any_pose(rng, photo.shape) if moved else Pose()).matrix(photo.shape)
        copy = warp_image(photo.astype(np.float32), matrix, photo.shape) * rng.uniform(0.6, 1.2)
        copy += 3 * rng.standard_normal(copy.shape, np.float32)
        yield photo, copy.clip(0, 255).astype(np.uint8), matrix


def report(scene: str, camera: str, pairs: Iterable[Pair]) -> None:
    verdicts, errors, seconds = [], [], []
    for before, after, truth in pairs:
        view = landmarks_of(before)
        register(view, view)  # in a series, the earlier frame has been compared already
        began = time.process_time()
        matrix = register(view, landmarks_of(after))
        seconds.append(time.process_time() - began)
        if matrix is None or truth is None:
            verdicts.append("refused" if matrix is None else "wrong")
            continue
        points = np.array([[1, 1], [1, 3], [3, 1], [3, 3]]) / 4 * view.shape
        error = np.hypot(*(project(matrix, points) - project(truth, points)).T).mean()
        verdicts.append("right" if error < RIGHT * max(view.shape) else "wrong")
        errors += [error] * (verdicts[-1] == "right")
    shares = (f"{verdicts.count(v) / len(verdicts):.0%}" for v in ("right", "refused", "wrong"))
    error = float(np.median(errors)) if errors else ""
    row(scene, camera, *shares, error, f"{1000 * np.median(seconds):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=Path)
    parser.add_argument("--cases", type=int, default=20)
    arguments = parser.parse_args()
    header("Scene", "Camera", "Right", "Refused", "Wrong", "Median error, px", "Median CPU ms")
    for scene, settings in SCENES.items():
        for camera in "fixed", "bumped", "turned round", "any pose", "another scene":
            report(scene, camera, simulated(settings, camera, arguments.cases))
    for path in arguments.photos:
        photo = np.array(Image.open(path).convert("RGB"))
        for camera in "fixed", "any pose":
            report(path.name, camera, warped_copies(photo, camera != "fixed", arguments.cases))


if __name__ == "__main__":
    main()
