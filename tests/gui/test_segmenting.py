import numpy as np
from napari.layers import Labels, Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from napari_leafseg.colours import leaf_colour
from napari_leafseg.geometry import regions_of, trace
from napari_leafseg.io.imaging.images import read_image, read_labels
from napari_leafseg.io.samples import sample_image, sample_labels

PHOTO, TRUTH = read_image(sample_image("rosette")), read_labels(sample_labels("rosette"))


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


def test_segment_a_sample_then_move_its_centre(user, data_folder):
    assert "Open an image" in user.run(user.steps.segment.job)
    user.open_sample()
    user.segment()
    user.check_layers()
    leaves, outlines, centres = user.viewer.layers[1:]
    assert [type(layer) for layer in user.viewer.layers[1:]] == [Labels, Shapes, Points]
    assert leaves.data.dtype == np.uint16 and dice(leaves.data > 0, TRUTH > 0) > 0.85
    for leaf_id, edge in zip(outlines.features["leaf"], outlines.edge_color, strict=True):
        colour = leaf_colour(leaf_id) / 255
        np.testing.assert_allclose(leaves.get_color(leaf_id)[:3], colour, atol=0.01)
        assert np.allclose(edge[:3], colour)
    status = user.steps.segment.status
    assert status.summary.text().startswith(f"{len(outlines.data)} leaves on 1 plant")
    assert status.place.path.is_relative_to(data_folder)

    start = centres.data[0].copy()
    user.tool("Centre")
    user.drag(start, start + 3, start + 6, start + 9)
    moved = user.frame.plants[0].centre
    assert np.hypot(*(moved - start)) > 4
    user.segment()
    user.check_layers()
    assert [plant.centre for plant in user.frame.plants] == [moved] and user.frame.leaves


def test_centres_placed_first_choose_the_plants(user):
    user.viewer.add_image(np.hstack([PHOTO, PHOTO]))
    user.viewer.reset_view()
    centre = np.argwhere(TRUTH).mean(0)
    user.click(user.steps.segment.fold)
    user.click(user.steps.segment.centres_button)
    user.drag(centre)
    user.drag(centre + np.array([0, TRUTH.shape[1]]))
    assert len(user.frame.plants) == 2
    user.tool("Centre")
    user.drag(centre)
    user.key(Qt.Key.Key_Delete)
    user.segment()
    user.check_layers()
    assert {leaf.plant for leaf in user.frame.leaves} == {2}
    assert not user.frame.labels()[:, : TRUTH.shape[1]].any()


def test_a_mask_and_rough_outlines_steer_mask_only(user):
    widget = user.steps.segment
    user.viewer.add_image(np.zeros(TRUTH.shape, np.uint8), name="blank", scale=(2, 2))
    user.viewer.add_labels(TRUTH[:50], name="too small")
    user.viewer.add_labels(TRUTH, name="mask")
    user.choose(widget.method, "mask-only")
    user.choose(widget.masks, "too small")
    assert "mask" in user.run(widget.job)
    user.choose(widget.masks, "mask")
    leaf = max(regions_of(TRUTH).values(), key=lambda region: region.area)
    user.click(widget.fold)
    user.click(widget.draw_button)
    user.viewer.layers["Rough outlines"].add_polygons([trace(leaf)[::12]])
    user.segment()
    labels = user.frame.labels()
    assert not labels[TRUTH == 0].any()
    found = np.bincount(labels[leaf.slices][leaf.mask]).argmax()
    assert (
        found and dice(labels == found, leaf.within(np.s_[0 : len(TRUTH), 0 : len(TRUTH.T)])) > 0.7
    )


def test_a_drop_down_list_opens_and_takes_a_key(user):
    method = user.steps.segment.method
    user.click(user.steps.segment.fold)
    user.click(method)
    user.wait(method.view().isVisible)
    QTest.keyClick(method.view(), Qt.Key.Key_Down)
    QTest.keyClick(method.view(), Qt.Key.Key_Return)
    assert method.value == "mask-only"


def test_cancel_changes_nothing(user, gate, data_folder):
    job = user.steps.segment.job
    user.open_sample()
    user.click(job.button)
    future = job._job.future
    user.wait(lambda: job.bar.isVisible() and job.bar.value() > 0)
    user.click(job.cancel_button)
    user.wait(future.done)
    assert job.message.text() == "Cancelled." and job.button.isVisible()
    assert not user.frame.leaves and not data_folder.exists()


def test_each_kind_of_image_keeps_its_own_result(user):
    viewer = user.viewer
    rgba = np.dstack([PHOTO[::-1], np.full(TRUTH.shape, 255, np.uint8)])
    grey = ((TRUTH > 0) * 3000 + 200).astype(np.uint16).T
    images = {
        viewer.add_image(rgba, scale=(0.5, 0.25), translate=(30, -9), rotate=20): TRUTH[::-1],
        viewer.add_image(grey): TRUTH.T,
        viewer.add_image([PHOTO / 255, PHOTO[::2, ::2] / 255], multiscale=True): TRUTH,
    }
    for image in images:
        user.choose(user.steps.segment.image, image.name)
        user.segment()
    for image, truth in images.items():
        result = user.workspace.results[image]
        assert dice(result.leaves.layer.data > 0, truth > 0) > 0.7
        for layer in result.layers:
            np.testing.assert_allclose(layer.data_to_world((7, 90)), image.data_to_world((7, 90)))


def test_the_layers_follow_the_slice_of_a_stack(user):
    user.viewer.add_image(np.stack([PHOTO, PHOTO[::-1]]), rgb=True)
    user.viewer.dims.set_current_step(0, 1)
    user.segment()
    labels = user.frame.labels()
    assert dice(labels > 0, TRUTH[::-1] > 0) > 0.85
    user.viewer.dims.set_current_step(0, 0)
    user.check_layers()
    assert not user.frame.leaves
    user.viewer.dims.set_current_step(0, 1)
    np.testing.assert_array_equal(user.result.leaves.layer.data, labels)
    user.undo()
    assert not user.frame.leaves
