"""Write a small project and model in the present format, for tests/io/test_format_versions.py.

Run it once for each new format version. The folder of a released version is never written again:
it stands for the files that users have. All its images are simulated.
"""

import csv
from contextlib import chdir
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import tifffile

from napari_leafseg.batch import track_files
from napari_leafseg.editing import marks, ranking, trays
from napari_leafseg.editing.albums import list_images
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.evidence.channels import COARSE_CHANNELS, FINE_CHANNELS
from napari_leafseg.io import models
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.folders import PROJECT_NAME
from napari_leafseg.io.store import schema
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import open_sequence
from napari_leafseg.leaves import Annotation, Target, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.simulate import simulate_sequence
from napari_leafseg.simulate.trial import simulate_trial
from napari_leafseg.training.train import train
from napari_leafseg.traits.references import Kind, Logger, Reference
from napari_leafseg.traits.scale import Pitch
from napari_leafseg.traits.temperatures import Measuring

FOLDER = Path(__file__).resolve().parents[1] / f"tests/io/formats/{schema.VERSION}"
START = datetime(2025, 6, 1, 12)
COLUMNS = (
    *("series", "frame", "time", "plant", "pot", "genotype", "leaf", "status", "excluded"),
    *("corrected", "accepted", "checked", "rank_corrected", "area_px", "area_mm2"),
    *("temp_mean_c", "ref_wet_c", "ref_air_c"),
)
"""They follow from what a project stores. Other columns may improve with the methods."""


def tiny_network() -> bytes:
    """Return a network whose every channel is green less red. The shipped one has 4 MB."""
    helper, nodes, weights, outputs = onnx.helper, [], [], []
    for name, channels, step in ("fine", FINE_CHANNELS, 1), ("coarse", COARSE_CHANNELS, 2):
        kernel = np.tile(np.float32([-1, 1, 0])[:, None, None], (channels, 1, 1, 1))
        weights.append(onnx.numpy_helper.from_array(kernel, f"{name}_kernel"))
        nodes.append(
            helper.make_node("Conv", ["image", weights[-1].name], [name], strides=[step] * 2)
        )
        outputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, "H", "W"])
    graph = helper.make_graph(nodes, "greenness", [image], outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def write_thermal(folder: Path) -> Model:
    """Track two thermal frames with a model that learned from the first, and return the model."""
    frames = simulate_sequence(3, frames=2, size=96, diameter=72, leaf_count=5, thermal=True)[:]
    stack = np.round([frame.image for frame in frames], 2).astype(np.float32)
    tifffile.imwrite(folder / "thermal.tif", stack, photometric="minisblack", compression="zlib")
    tifffile.imwrite(folder / "first.tif", frames[0].labels, compression="zlib")
    example = Annotation("first", frames[0].labels, stack[0])
    start = replace(models.default_model(), onnx=tiny_network(), provenance={"name": "tiny"})
    model = train([example], method=TrackMethod.PROBABILISTIC_SNAKE, start=start)
    wet = Reference("wet", np.array([(2, 2), (2, 12), (12, 12), (12, 2)], float), Kind.WET)
    seconds = (START - datetime(1970, 1, 1)).total_seconds() + np.array([0, 3600])
    logger = Logger("logger.csv", seconds, {"air": np.array([21.0, 23.0])})
    with (
        chdir(folder),  # The project records the path of the first labels as it is given.
        open_sequence(folder / "thermal.tif", start=START, interval=timedelta(hours=1)) as sequence,
        Project(folder / PROJECT_NAME) as project,
    ):
        track_files(
            sequence,
            None,
            project=project,
            method=TrackMethod.PROBABILISTIC_SNAKE,
            init=Path("first.tif"),
            model=model,
            measuring=Measuring(references=(wet,), logger=logger),
        )
    return model


def write_tray(folder: Path) -> None:
    """Track a tray on two days, and make each kind of edit."""
    trial = simulate_trial(1, trays=1, pots=(2, 2), days=2, pot_pixels=90, genotypes=2)
    trial.write(folder / "photos")
    sheet = read_sheet(folder / "photos/samples.csv")
    with Project(folder / PROJECT_NAME, create=True) as project:
        plan = plan_series([folder / "photos"])
        track_files(plan, None, project=project, sheet=sheet, pots="2x2", scale=Pitch(60))
    session = Session()
    lapse = TimeLapse(list_images(folder / PROJECT_NAME)[0].open(), session)
    lapse.attach()
    first = lapse.document(0)
    leaves = sorted(first.frame.leaves, key=lambda leaf: -leaf.pixels.area)
    first.edit_outlines({leaves[0].id: leaves[0].outline + 1})
    marks.accept(first, [leaves[1].id])
    marks.exclude(first, Target.LEAF, [leaves[2].id], "damaged", onwards=True)
    first.edit_outlines(deleted=[leaves[3].id])
    ranking.set_rank(first, leaves[4].id, 7)
    trays.confirm_grid(first)
    marks.set_checked(lapse.document(1))
    lapse.close()
    session.close()


def main() -> None:
    if FOLDER.exists():
        raise SystemExit(f"{FOLDER} exists. Raise the format's version to write a new one.")
    FOLDER.mkdir(parents=True)
    write_tray(FOLDER)
    models.save_model(model := write_thermal(FOLDER), FOLDER / "tiny.leafmodel")
    with Project(FOLDER / PROJECT_NAME) as project, TemporaryDirectory() as out:
        # To keep the file small, the tiny model stands in for the one that tracked the tray.
        key = project.store_model(models.model_to_bytes(model), model.provenance["name"])
        with project.transaction() as db:
            db.execute("UPDATE frames SET model=?", (key,))
            db.execute("DELETE FROM models WHERE hash!=?", (key,))
        db.execute("VACUUM")
        export_project(project, Path(out))
        with Path(out, "leaves.csv").open(encoding="utf-8") as table:
            rows = list(csv.DictReader(table))
    with (FOLDER / "expected.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    for lock in FOLDER.glob(".*"):
        lock.unlink()


if __name__ == "__main__":
    main()
