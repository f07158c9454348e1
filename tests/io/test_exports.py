import csv
import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_leafseg.colours import leaf_colour
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.output.overlays import draw_overlay
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_array, add_image
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame, Plant
from napari_leafseg.progress import Cancelled


@pytest.fixture
def frame(round_leaf):
    return Frame((60, 80), (Plant(1, (30, 20)),), (round_leaf(300, (30, 40), 15),))


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path / "mine.leafseg", create=True) as project:
        yield project


def add(project, frame, *names):
    run = Run(project.store_model(b"model", "mine"), {"method": "full"})
    for name in names:
        image = np.full(frame.shape, len(project.entries()), np.uint8)
        project.write_frame(add_array(project, image, name).id, frame, run)


def files(folder):
    found = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path.relative_to(folder).as_posix() for path in found}


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_the_output_folder(project, frame, tmp_path):
    out = tmp_path / "out"
    add(project, frame, "día 1/a,b.png")
    assert export_project(project, out) == []
    assert {name for name in files(out) if not name.startswith(".measured/")} == {
        *("labels/día 1/a,b.tif", "overlays/día 1/a,b.jpg"),
        *("leaves.csv", "plants.csv", "run.json", "project.leafseg"),
    }
    labels = tifffile.imread(out / "labels/día 1/a,b.tif")
    (leaf,) = rows(out / "leaves.csv")
    assert labels.dtype == np.uint16
    assert int(leaf["area_px"]) == np.count_nonzero(labels == int(leaf["leaf"])) > 0
    assert (leaf["image"], leaf["frame"]) == ("día 1/a,b.png", "0")
    assert leaf["time"] == leaf["confidence"] == ""
    assert rows(out / "plants.csv")[0]["centre_row"] == "30.0000"
    (run,) = json.loads((out / "run.json").read_bytes())["runs"]
    assert (run["model"]["name"], run["settings"]) == ("mine", {"method": "full"})


def test_awkward_names_stay_apart_inside_the_folder_and_stay_text(project, frame, tmp_path):
    add(project, frame, "a.png", "A.jpg", "a.png.tif", "../up: 1", "=1+1.png")
    export_project(project, tmp_path / "out")
    expected = {"a.png.tif", "A.jpg.tif", "a.png_.tif", "_/up_ 1.tif", "=1+1.tif"}
    assert files(tmp_path / "out/labels") == expected
    last = rows(tmp_path / "out/leaves.csv")[-1]
    assert (last["image"], last["series"]) == ("./=1+1.png", "'=1+1.png")


def test_stale_results_go_and_her_own_files_stay(project, frame, tmp_path):
    out = tmp_path / "out"
    add(project, frame, "a.png", "b.png")

    def cancel_late(fraction):
        if fraction:
            raise Cancelled

    with pytest.raises(Cancelled):
        export_project(project, out, cancel_late)
    assert not json.loads((out / "run.json").read_bytes())["complete"]
    (out / "labels/hers.tif").touch()
    project.mark_stale(1)
    (problem,) = export_project(project, out)
    assert problem.startswith("a.png is left out")
    assert files(out / "labels") == {"b.tif", "hers.tif"}
    assert [row["image"] for row in rows(out / "plants.csv")] == ["b.png"]


def test_her_own_labels_are_never_overwritten(project, frame, tmp_path):
    add(project, frame, "a.png")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.tif").write_bytes(b"truth")
    with pytest.raises(LeafsegError, match="would be overwritten"):
        export_project(project, tmp_path)
    assert (tmp_path / "labels/a.tif").read_bytes() == b"truth"


def test_a_copy_is_replaced_only_until_it_is_edited(project, frame, tmp_path):
    out = tmp_path / "out"
    for name in ("a.png", "b.png"):
        add(project, frame, name)
        export_project(project, out)
    with Project(out / "project.leafseg") as copy:
        assert len(copy.entries()) == 2
        copy.write_frame(1, Frame(frame.shape))
    with pytest.raises(LeafsegError, match="may hold other work"):
        export_project(project, out)


def test_a_missing_image_costs_only_its_overlay(project, frame, tmp_path):
    Image.new("L", (80, 60)).save(tmp_path / "a.png")
    project.write_frame(add_image(project, tmp_path / "a.png", frame.shape).id, frame)
    export_project(project, tmp_path / "out")
    (tmp_path / "a.png").unlink()
    (problem,) = export_project(project, tmp_path / "out")
    assert problem.startswith("a.png has no overlay")
    assert (len(rows(tmp_path / "out/leaves.csv")), files(tmp_path / "out/overlays")) == (1, set())


@pytest.mark.parametrize("image", [np.zeros((60, 80, 4), np.uint16), np.full((60, 80), np.nan)])
def test_overlay_outlines_a_leaf_in_its_colour(frame, image):
    picture = np.array(draw_overlay(image, frame))
    painted = np.argwhere((picture == leaf_colour(300)).all(2)) / 10 - 0.5
    radii = np.hypot(*(painted - (30, 40)).T)
    assert np.median(radii) == pytest.approx(15, abs=0.5)
    assert radii.min() < 2, "the id is drawn on the leaf"
