"""Seconds for one plant and for a tray, beside Cellpose 3's network in the same run.

    pip install "cellpose<4"
    python benchmarks/speed.py BENCH DATA

Cellpose's network has random weights, which cost the same as trained ones. It makes one pass over
the image: its tiling and its flow tracing would add to that.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from cellpose.resnet_torch import CPnet
from report import header, row

from napari_leafseg.io.annotations import read_dataset
from napari_leafseg.io.images import list_pictures, read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.rosette.segment import segment


def seconds(work: Callable[[np.ndarray], object], images: Sequence[np.ndarray]) -> float:
    work(images[0][:256, :256])
    began = time.perf_counter()
    for image in images:
        work(image)
    return (time.perf_counter() - began) / len(images)


def main(bench: Path, data: Path) -> None:
    network, model = CPnet([2, 32, 64, 128, 256], 3, 3).eval(), default_model()

    @torch.inference_mode()
    def cellpose(image: np.ndarray) -> object:
        padded = np.pad(image[..., :2], [*((0, -side % 16) for side in image.shape[:2]), (0, 0)])
        planes = np.moveaxis(padded, 2, 0).astype(np.float32, order="C") / 255
        return network(torch.from_numpy(planes)[None])

    inputs = {
        "An A1 plant": [truth.image for truth in read_dataset(bench / "a1/test")[::5]],
        "The real tray": [read_image(list_pictures(data / "tray")[0])],
    }
    segment(inputs["An A1 plant"][0], model)
    header("Image", "LeafSeg, s", "Cellpose's network, s", "Ratio")
    for name, images in inputs.items():
        ours = seconds(lambda image: segment(image, model), images)
        theirs = seconds(cellpose, images)
        row(name, ours, theirs, theirs / ours)
    print(f"\nThe tray has {len(segment(inputs['The real tray'][0], model).plants)} plants.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    main(arguments.bench, arguments.data)
