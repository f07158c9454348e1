from copy import deepcopy

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from scipy import ndimage

from napari_leafseg.io.store.project import Project

CORNER = np.array([[8.0, 8], [8, 40], [24, 50], [40, 40], [40, 8]])


def middle(leaf):
    depth = ndimage.distance_transform_edt(np.pad(leaf.pixels.mask, 1))[1:-1, 1:-1]
    return np.add(np.unravel_index(depth.argmax(), depth.shape), leaf.pixels.origin)


def saved_labels(user):
    with Project(user.result.document.project.store.path, read_only=True) as project:
        return project.read_frame(project.entries()[0].id).labels()


def test_drag_an_outline_paint_and_undo_all(segmented):
    user, leaf = segmented, segmented.largest_leaf
    history = [np.zeros(user.frame.shape), user.frame.labels()]

    handles = user.result.outlines.layer.data[user.frame.leaves.index(leaf)]
    tip = handles[np.hypot(*(handles - leaf.landmarks[2]).T).argmin()].copy()
    inwards = (middle(leaf) - tip) / np.hypot(*(middle(leaf) - tip))
    user.tool("Points")
    user.look_at(tip, zoom=5)
    user.drag(middle(leaf))
    user.drag(tip, tip - 6 * inwards, tip - 12 * inwards)
    user.check_layers()
    assert user.leaf(leaf.id).manual
    assert np.hypot(*(user.leaf(leaf.id).outline - (tip - 12 * inwards)).T).min() < 1
    changed = np.argwhere(user.frame.labels() != history[-1])
    assert len(changed) and np.hypot(*(changed - tip).T).max() < 25
    history.append(user.frame.labels())

    outline = user.leaf(leaf.id).outline
    user.tool("Select")
    user.drag(middle(leaf))
    user.tool("Paint")
    user.drag(tip + 4 * inwards, tip - 3 * inwards, tip - 8 * inwards)
    user.check_layers()
    assert user.leaf(leaf.id).pixels.area > np.count_nonzero(history[-1] == leaf.id)
    assert not np.array_equal(user.leaf(leaf.id).outline, outline)
    history.append(user.frame.labels())

    user.tool("Erase")
    user.drag(middle(leaf))
    assert user.frame.labels()[tuple(middle(leaf))] == 0
    last = user.frame.labels()
    np.testing.assert_array_equal(saved_labels(user), last)

    actives = [*user.result.layers, user.workspace.image]
    for active, expected in zip(actives, reversed(history), strict=True):
        user.viewer.layers.selection.active = active
        user.undo()
        user.check_layers()
        np.testing.assert_array_equal(user.frame.labels(), expected)
        np.testing.assert_array_equal(saved_labels(user), expected)
    for _ in history:
        user.redo()
    np.testing.assert_array_equal(user.result.leaves.layer.data, last)


def test_draw_delete_and_paint_new_leaves(segmented):
    user, count = segmented, len(segmented.frame.leaves)
    user.result.use_tool(user.result.outlines.layer, "add_polygon_lasso")
    user.drag(*CORNER, CORNER[0] + (4, 0))
    user.check_layers()
    assert user.frame.labels()[24, 24] == count + 1

    user.tool("Points")
    user.drag((24, 24))
    user.key(Qt.Key.Key_Delete)
    user.check_layers()
    assert len(user.frame.leaves) == count

    user.tool("Paint")
    user.key(Qt.Key.Key_M)
    user.drag((20, 12), (20, 30))
    user.drag((24, 12), (24, 30))
    user.check_layers()
    assert user.frame.labels()[[20, 24], 20].tolist() == [count + 2] * 2


def test_the_fill_bucket_merges_and_the_polygon_tool_paints(segmented):
    user, labels = segmented, segmented.result.leaves.layer
    leaf, count = user.largest_leaf, len(user.frame.leaves)
    labels.selected_label = next(other.id for other in user.frame.leaves if other is not leaf)
    labels.contiguous = False
    user.result.use_tool(labels, "fill")
    user.drag(middle(leaf))
    assert len(user.frame.leaves) == count - 1
    labels.paint_polygon(CORNER, 50)
    user.wait(lambda: saved_labels(user)[24, 24] == 50)
    user.check_layers()


def test_awkward_shapes_break_nothing(segmented):
    user, shapes, count = segmented, segmented.result.outlines.layer, len(segmented.frame.leaves)
    shapes.add_polygons([CORNER[[0, 1, 4, 3]]])
    user.check_layers()
    shapes.add_ellipses([[[50, 4], [50, 30], [70, 30], [70, 4]]])
    user.check_layers()
    assert user.frame.labels()[[60, 51], [17, 5]].tolist() == [count + 2, 0]
    shapes.add_lines([CORNER[:2]])
    user.check_layers()
    assert "three points" in user.steps.segment.status.problem.text()
    assert len(user.frame.leaves) == count + 2


def test_deleting_and_renaming_layers_breaks_nothing(segmented):
    user, layers, leaf = segmented, segmented.viewer.layers, segmented.largest_leaf
    user.result.leaves.layer.name = "mine"
    copy = Layer.create(*deepcopy(layers["mine"].as_layer_data_tuple()))
    layers.append(copy)
    copy.fill(middle(leaf), 0)
    assert saved_labels(user)[tuple(middle(leaf))] == leaf.id
    layers.remove(copy)
    layers.remove(user.result.outlines.layer)
    user.viewer.window.remove_dock_widget(user.steps.parent())
    layers.selection.active = layers["mine"]
    layers["mine"].mode = "erase"
    user.drag(middle(leaf))
    assert saved_labels(user)[tuple(middle(leaf))] == 0

    _, widget = user.viewer.window.add_plugin_dock_widget("napari-leafseg", "Segment")
    user.wait(widget.isVisible)
    assert user.run(widget.job) == ""
    user.check_layers()
    assert len(layers) == 4 and user.leaf(leaf.id).manual

    labels = user.frame.labels()
    layers.clear()
    user.wait(lambda: not user.workspace.results)
    user.open_sample()
    user.wait(lambda: user.result is not None)
    np.testing.assert_array_equal(user.result.leaves.layer.data, labels)


def test_a_run_that_ends_in_mid_stroke_keeps_the_stroke(segmented, gate):
    user, job, leaf = segmented, segmented.steps.segment.job, segmented.largest_leaf
    user.click(job.button)
    user.result.outlines.layer.remove([user.frame.leaves.index(leaf)])
    user.tool("Paint")
    user.result.leaves.layer.selected_label = 99
    user.drag((20, 12), (20, 30), release=False)
    gate.set()
    user.wait(job._job.future.done)
    QTest.qWait(100)
    user.release((20, 30))
    user.wait(lambda: not job.running)
    user.check_layers()
    assert job.message.text() == ""
    assert user.frame.labels()[20, 20] == 99
    assert user.frame.labels()[tuple(middle(leaf))] == 0
