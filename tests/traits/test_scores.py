import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_leafseg.traits.scores import dice_table, score_labels

label_images = arrays(np.uint16, (5, 6), elements=st.integers(0, 5))


def test_a_case_worked_by_hand():
    truth, predicted = np.array([[1, 1, 2, 2, 0, 0]]), np.array([[9, 9, 9, 0, 0, 0]])
    np.testing.assert_allclose(dice_table(predicted, truth), [[0.8, 0.4]])
    assert score_labels(predicted, truth) == pytest.approx(
        {"sbd": 60, "foreground_dice": 600 / 7, "count_error": -1, "abs_count_error": 1}
    )


@given(label_images, label_images, st.permutations([3, 40, 500, 6000, 65535]))
def test_scores_are_symmetric_bounded_and_ignore_numbering(first, second, ids):
    scores = score_labels(first, second)
    np.testing.assert_array_equal(dice_table(first, second), dice_table(second, first).T)
    assert score_labels(np.array([0, *ids], np.uint16)[first], second) == pytest.approx(scores)
    for key in ("sbd", "foreground_dice"):
        assert 0 <= scores[key] <= 100
        assert score_labels(second, first)[key] == pytest.approx(scores[key])
        assert score_labels(first, first)[key] == 100
