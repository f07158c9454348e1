import csv
import gc
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.batch import segment_files
from napari_leafseg.errors import LeafsegError
from napari_leafseg.evidence.network import Evidence
from napari_leafseg.io.imaging.images import read_labels
from napari_leafseg.io.samples import sample_image, sample_labels
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Method
from napari_leafseg.progress import Cancelled
from napari_leafseg.traits.scores import score_labels

TRUTH = read_labels(sample_labels("rosette"))


@pytest.fixture
def photos(tmp_path):
    shutil.copy(sample_image("rosette"), tmp_path / "a_rgb.png")
    return tmp_path


@pytest.fixture
def run(photos):
    """Segment the folder into a folder inside it."""
    return partial(segment_files, [photos], photos / "out", method=Method.MASK_ONLY)


def plants(photos):
    return list(csv.DictReader((photos / "out/plants.csv").read_text("utf-8").splitlines()))


def result(photos):
    return read_labels(photos / "out/labels/a_rgb.tif")


def test_a_second_run_keeps_ids_and_corrections(photos, run):
    report = run()
    before = result(photos)
    with Project(report.project) as project:
        frame = project.read_frame(1)
        deleted, hers, *rest = sorted(frame.leaves, key=lambda leaf: -leaf.pixels.area)
        leaves = replace(hers, manual=True), *rest
        project.write_frame(1, replace(frame, leaves=leaves, rejected=deleted.pixels))
    assert run().leaf_counts == {"a_rgb.png": len(leaves)}
    np.testing.assert_array_equal(result(photos), np.where(before == deleted.id, 0, before))
    assert plants(photos)[0]["corrected"] == "1"


@pytest.mark.parametrize("spoil", [lambda path: path.write_text("?"), lambda path: path.unlink()])
def test_results_do_not_outlive_their_image(photos, run, spoil):
    Image.new("RGB", (90, 90), (70, 50, 30)).save(photos / "pot.png")
    run()
    spoil(photos / "a_rgb.png")
    assert "a_rgb.png is left out" in run().warnings[0]
    assert [(row["image"], row["leaf_count"]) for row in plants(photos)] == [("pot.png", "0")]
    assert not (photos / "out/labels/a_rgb.tif").exists()


def test_masks_bound_the_leaves_and_a_bad_one_fails_its_image_alone(photos, run):
    mask = TRUTH > 0
    mask[:, : mask.shape[1] // 3] = False
    Image.fromarray(mask).save(photos / "a_fg.png")
    Image.fromarray(mask[1:]).save(photos / "b_fg.png")
    for name in ("b_rgb.png", "c_rgb.png"):
        shutil.copy(photos / "a_rgb.png", photos / name)
    missing, wrong_size = run(masks=photos).failures
    assert "b_fg.png" in wrong_size
    assert "c_rgb.png" in missing
    assert not result(photos)[~mask].any()
    assert score_labels(result(photos), mask)["foreground_dice"] > 85


def test_centres_and_outlines_steer_the_result(photos, run):
    (photos / "rough").mkdir()
    shutil.copy(sample_labels("rosette"), photos / "rough/a_label.png")
    run()
    alone = score_labels(result(photos), TRUTH)["sbd"]
    centre = [round(float(plants(photos)[0][f"centre_{axis}"])) + 2 for axis in ("row", "column")]
    shutil.rmtree(photos / "out")
    run(centres=[centre], outlines=photos / "rough")
    (plant,) = plants(photos)
    assert [float(plant["centre_row"]), float(plant["centre_column"])] == centre
    assert score_labels(result(photos), TRUTH)["sbd"] > alone


def test_cancelling_keeps_the_finished_images(photos, run):
    shutil.copy(photos / "a_rgb.png", photos / "b.png")

    def cancel(fraction):
        if fraction > 0.46:
            raise Cancelled

    with pytest.raises(Cancelled):
        run(progress=cancel)
    with Project(photos / "out/project.leafseg") as project:
        assert project.read_frame(1).leaves


def test_own_outputs_are_not_inputs_even_when_named(photos, run):
    run()
    with pytest.raises(LeafsegError, match="no PNG"):
        segment_files((photos / "out").iterdir(), photos / "out")


def test_evidence_is_freed_without_the_garbage_collector(run, request):
    def maps():
        return sum(type(each) is Evidence for each in gc.get_objects())

    gc.disable()
    request.addfinalizer(gc.enable)
    before = maps()
    run(method=Method.FULL)
    assert maps() == before
