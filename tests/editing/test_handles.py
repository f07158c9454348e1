import numpy as np

from napari_leafseg.editing.handles import Handles


def test_few_handles_follow_the_outline_and_keep_a_spike(round_leaf):
    outline = round_leaf(1, (50, 50), 20).outline
    assert len(Handles.of(outline).indices) == 32
    outline[5] += 9
    assert 5 in Handles.of(outline).indices


def test_an_edit_keeps_the_vertices_that_are_not_shown(round_leaf):
    handles = Handles.of(round_leaf(1, (50, 50), 20).outline)
    points = handles.points.astype(np.float32)
    points[16] += 5
    points = np.insert(points, 25, points[24:26].mean(0), axis=0)
    edited = handles.edited(points)
    np.testing.assert_allclose(edited.points, points, atol=1e-4)
    np.testing.assert_array_equal(edited.outline[:30], handles.outline[:30])
