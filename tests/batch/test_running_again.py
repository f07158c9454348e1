"""A second run into the same folder does what has changed, and nothing else."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_leafseg.io.imaging.images import read_labels
from napari_leafseg.io.imaging.units import Thermal
from napari_leafseg.io.models import default_model
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Method
from napari_leafseg.traits.scale import Pitch

FIRST = "shelf 0/0.png"


@pytest.fixture
def other_model():
    return replace(default_model(), provenance={"name": "other"})


def done_by(run, **options):
    names = []
    run(on_frame=lambda entry, frame: names.append(entry.name), **options)
    return names


def keep_only_the_first(lab):
    for path in [*lab.photos.rglob("*.png")]:
        if path != lab.photos / FIRST:
            path.unlink()


def correct(lab, out, name):
    """Delete a frame's largest leaf, and set the next. Return both."""
    with Project(lab.folder / out / "project.leafseg") as project:
        (entry,) = project.entries_where("images.name = ?", name)
        frame = project.read_frame(entry.id)
        deleted, hers, *rest = sorted(frame.leaves, key=lambda leaf: -leaf.pixels.area)
        leaves = replace(hers, manual=True), *rest
        project.write_frame(entry.id, replace(frame, leaves=leaves, rejected=deleted.pixels))
    return deleted, hers


def assert_corrected(path, deleted, hers):
    labels = read_labels(path)
    assert not labels[deleted.pixels.slices][deleted.pixels.mask].any()
    assert (labels[hers.pixels.slices][hers.pixels.mask] == hers.id).all()
    assert np.count_nonzero(labels == hers.id) == hers.pixels.area


def test_nothing_is_done_twice_even_in_a_folder_that_moved(lab, unbroken):
    assert done_by(lab.segment) == done_by(lab.track) == []
    for out in "stills", "tracked":
        assert lab.results(out) == unbroken.results(out)


def test_a_changed_image_is_done_again(lab):
    shutil.copy(lab.photos / "shelf 1/2.png", lab.photos / FIRST)
    assert done_by(lab.segment) == [FIRST]
    changed, source = (
        read_labels(lab.folder / f"stills/labels/{x}.tif") for x in ("shelf 0/0", "shelf 1/2")
    )
    np.testing.assert_array_equal(changed > 0, source > 0)


@pytest.mark.parametrize("change", ["model", "method"])
def test_another_model_or_method_redoes_all_but_the_corrections(lab, other_model, change):
    keep_only_the_first(lab)
    corrections = correct(lab, "stills", FIRST)
    options = {"model": other_model} if change == "model" else {"method": Method.MASK_ONLY}
    assert done_by(lab.segment, **options) == [FIRST]
    assert_corrected(lab.folder / "stills/labels/shelf 0/0.tif", *corrections)
    (run,) = json.loads((lab.folder / "stills/run.json").read_bytes())["runs"]
    assert (run["model"]["name"] == "other") == (change == "model")
    assert (run["settings"]["method"] == "mask-only") == (change == "method")


def test_another_scale_and_sheet_reach_the_tables_without_tracking(lab):
    before, sheet = lab.rows("tracked/plants.csv"), lab.trial / "samples.csv"
    sheet.write_text(sheet.read_text("utf-8").replace("Col-0", "wild"), "utf-8")
    assert done_by(lab.track, scale=Pitch(120)) == []
    for old, new in zip(before, lab.rows("tracked/plants.csv"), strict=True):
        assert float(new["area_mm2"]) == pytest.approx(4 * float(old["area_mm2"]), rel=1e-4)
        assert new["genotype"] == {"Col-0": "wild", "dry1": "dry1"}[old["genotype"]]


def test_a_model_or_a_unit_that_is_no_longer_given_is_named(lab, other_model):
    keep_only_the_first(lab)
    tifffile.imwrite(lab.photos / FIRST, np.full((40, 40), 7400, np.uint16))
    lab.segment(model=other_model, thermal=Thermal(scale=0.04))
    report = lab.segment(thermal=Thermal())
    assert 'earlier model "other"' in report.notes[0]
    assert "has them now: scale." in report.warnings[0]


def test_a_renamed_image_keeps_its_results_and_a_copy_gets_its_own(lab):
    (lab.photos / FIRST).rename(lab.photos / "renamed.png")
    shutil.copy(lab.photos / "shelf 1/2.png", lab.photos / "copy.png")
    assert done_by(lab.segment) == ["copy.png"]
    images = {row["image"] for row in lab.rows("stills/plants.csv")}
    assert images == {x.relative_to(lab.photos).as_posix() for x in lab.photos.rglob("*.png")}


def test_deleted_outputs_come_back(lab, unbroken):
    for name in "leaves.csv", "labels/shelf 0/0.tif", "overlays/shelf 1/1.jpg":
        (lab.folder / "stills" / name).unlink()
    assert done_by(lab.segment) == []
    assert lab.results("stills") == unbroken.results("stills")


def test_names_never_collide(lab):
    Image.open(lab.photos / "shelf 1/2.png").save(lab.photos / "shelf 0/0.jpg", quality=95)
    assert done_by(lab.segment) == ["shelf 0/0.jpg"]
    labels = [name for name in lab.results("stills") if name.startswith("labels/")]
    assert len(labels) == len({row["image"] for row in lab.rows("stills/leaves.csv")}) == 9
    assert {"labels/shelf 0/0.jpg.tif", "labels/shelf 0/0.png.tif"} < set(labels)


def test_a_new_day_extends_its_series_and_keeps_ids_and_corrections(lab, unbroken, tmp_path):
    shutil.rmtree(lab.trial / "tray02")
    _first, second, last = sorted((lab.trial / "tray01").iterdir())
    last.rename(tmp_path / last.name)
    lab.track("growing")
    corrections = correct(lab, "growing", name := f"tray01/{second.name}")
    before = lab.rows("growing/leaves.csv")
    (tmp_path / last.name).rename(last)

    assert done_by(lab.track, out="growing") == [f"tray01/{last.name}"]
    assert_corrected(lab.folder / f"growing/labels/{name.removesuffix('.jpg')}.tif", *corrections)
    after = [row for row in lab.rows("growing/leaves.csv") if row["status"] != "lost"]

    def leaves(rows, frame):
        return {(x["pot"], x["plant"], x["leaf"]) for x in rows if x["frame"] == str(frame)}

    assert leaves(after, 0) == leaves(before, 0)
    assert len(leaves(after, 2) & leaves(after, 1)) >= 0.9 * len(leaves(after, 1)) > 10


def test_new_days_give_the_results_of_one_run(lab, unbroken, tmp_path):
    late = [max(folder.iterdir()) for folder in lab.trial.glob("tray*")]
    for path in late:
        path.rename(tmp_path / path.name)
    lab.track("growing")
    for path in late:
        (tmp_path / path.name).rename(path)
    lab.track("growing")

    def areas(table):
        return sorted((x["image"], x["pot"], x["area_px"]) for x in lab.rows(table))

    assert areas("growing/leaves.csv") == areas("tracked/leaves.csv")


def test_a_tray_that_cannot_be_read_fails_alone(lab, unbroken):
    for path in (lab.trial / "tray01").iterdir():
        path.write_bytes(path.read_bytes()[:2000])
    (failure,) = lab.track().failures
    assert "tray01" in failure
    assert {row["series"] for row in lab.rows("tracked/leaves.csv")} == {"tray02"}
    shutil.copytree(unbroken.trial, lab.trial, dirs_exist_ok=True)
    assert not lab.track().failures
    assert lab.results("tracked") == unbroken.results("tracked")
