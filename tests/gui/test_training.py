from functools import partial

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.errors import LeafsegError
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.models import load_model
from napari_leafseg.training import train as training


@pytest.fixture(autouse=True)
def brief_training(monkeypatch):
    monkeypatch.setattr(training, "train", partial(training.train, minutes=0.05))


def test_train_on_a_corrected_result_and_segment_with_the_model(segmented, data_folder):
    user, train = segmented, segmented.unfold_train()
    user.result.centres.layer.data = user.result.centres.layer.data + 2
    (annotation,) = train._annotations()
    assert annotation.centres.tolist() == [list(user.frame.plants[0].centre)]
    shown = train.preview.outlines

    assert user.run(train.job).startswith("Trained")
    path = data_folder / "models" / "rosette.leafmodel"
    assert user.steps.segment.model.value.samefile(path)
    np.testing.assert_allclose(train.preview.outlines[0], load_model(path).prior.mean_outline())
    assert not np.allclose(train.preview.outlines, shown)
    user.segment()
    document = user.result.document
    assert document.project.store.model_names()[document.snapshot.run.model] == "rosette"


def test_train_on_her_own_labels_and_keep_a_copy(user, tmp_path, monkeypatch):
    train, segment = user.unfold_train(), user.steps.segment
    assert "Tick" in user.run(train.job)
    user.open_sample("annotated_rosette")
    user.choose(train.method, "mask-only")
    assert user.run(train.job).startswith("Trained")

    copy, broken = tmp_path / "mine.leafmodel", tmp_path / "broken.leafmodel"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *args: (str(tmp_path / "mine"), ""))
    user.click(train.save_button)
    assert segment.model.value == copy and load_model(copy).provenance["name"] == "rosette"

    broken.write_text("not a model")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *args: (str(broken), ""))
    user.choose(segment.model, "Open a model file…")
    assert "broken.leafmodel" in segment.job.message.text() and segment.model.value == copy


def test_the_snake_s_densities_are_learned_and_plotted(user, data_folder):
    train = user.unfold_train()
    user.open_sample("annotated_rosette")
    user.click(train.fold)
    user.choose(train.method, "probabilistic-snake")
    assert user.run(train.job).startswith("Trained")
    plots = load_model(data_folder / "models" / "rosette.leafmodel").densities.plots()
    for chart, plot in zip(train.densities.charts, plots, strict=True):
        user.wait(chart.isVisible)
        drawn = [item.getData()[1] for item in chart.getPlotItem().listDataItems()]
        np.testing.assert_allclose(drawn, list(plot.curves.values()))


def test_shapes_and_transitions_are_read_in_their_image_s_pixels(user):
    viewer, train = user.viewer, user.steps.train
    image = user.open_sample("annotated_rosette")
    truth = viewer.layers.pop().data
    image.scale = (2, 2)
    leaf = max(regions_of(truth).values(), key=lambda region: region.area)
    outline = trace(leaf)
    viewer.add_shapes([2 * outline], shape_type="polygon")
    points = viewer.add_points(2 * outline[[0, 30]], name="marks")
    viewer.add_image(np.zeros((9, 9)), name="unrelated")
    user.choose(train.transitions, "marks")

    (annotation,) = train._annotations()
    np.testing.assert_array_equal(annotation.image, image.data)
    assert annotation.labels[leaf.slices][leaf.mask].mean() > 0.95
    np.testing.assert_allclose(annotation.transitions[1], outline[[0, 30]])
    points.data = points.data[:1]
    with pytest.raises(LeafsegError, match="two points"):
        train._annotations()
