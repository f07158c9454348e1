"""Train the shipped model from the open data and the simulator.

    python scripts/default_model/train.py DATA WORK

DATA holds `letra/` and `aberystwyth/`. The network takes about 70 minutes on one core and is kept
in WORK, so that a second run only learns the prior and calibrates again.
"""

import argparse
from pathlib import Path

import numpy as np
from open_data import OpenPlant, read_open_data
from scenes import unseen_scenes

import napari_leafseg
from napari_leafseg.io.models import save_model
from napari_leafseg.leaves import Annotation
from napari_leafseg.model import Calibration, Model, Scorer
from napari_leafseg.rosette.labelled import plants_in_labels
from napari_leafseg.rosette.presence import PLANT_CUES
from napari_leafseg.shape.prior import starting_prior
from napari_leafseg.training.calibration import calibrate
from napari_leafseg.training.shapes import chains_of, learn_shapes, rates_of

STEPS = 14_000
CREDITS = [
    "LeTra: Jurado-Ruiz et al. 2024, doi:10.1186/s13007-024-01138-x, MIT",
    "Aberystwyth Leaf Evaluation Dataset: Bell and Dee 2016, doi:10.5281/zenodo.168158, CC BY 4.0",
    "The napari-leafseg simulator",
]


def shape_model(plants: list[OpenPlant], network: bytes) -> Model:
    """Learn the prior from the open data. LeTra leaves out petioles, so its masks give no rates."""
    chains, whole = [], []
    for source, example in {id(p.example): (p.source, p.example) for p in plants}.values():
        annotation = Annotation(source, example.labels.clip(0))
        found = plants_in_labels(annotation.labels)
        chains += chains_of(annotation, found)[:: 1 if source == "aberystwyth" else 4]
        whole += found if source == "aberystwyth" else []
    any_plant = Scorer(np.eye(len(PLANT_CUES) + 1, 1))
    blank = Calibration(*[any_plant] * len(Calibration._fields))
    provenance = {"name": "default", "data": CREDITS, "steps": STEPS, "leaves": len(chains)}
    prior = learn_shapes(chains, starting_prior())
    return Model(prior, rates_of(whole), network, blank, provenance)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--scenes", type=int, default=600, help="for calibration")
    arguments = parser.parse_args()
    plants, held_out = read_open_data(arguments.data)
    weights = arguments.work / "network.onnx"
    if not weights.exists():
        from network import train_network

        arguments.work.mkdir(parents=True, exist_ok=True)
        weights.write_bytes(train_network(plants, STEPS, arguments.work / "checkpoint.onnx"))
    model = shape_model(plants, weights.read_bytes())
    model = calibrate(model, unseen_scenes(held_out, arguments.scenes))
    save_model(model, Path(napari_leafseg.__file__).with_name("default.leafmodel"))
