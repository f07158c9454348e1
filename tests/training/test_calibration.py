import numpy as np
import pytest

from napari_leafseg.io.models import default_model
from napari_leafseg.progress import silent
from napari_leafseg.training.calibration import recalibrate
from napari_leafseg.training.scorers import Cases, TooFewCases


def cases(count):
    rng, found = np.random.default_rng(0), Cases()
    for cue in rng.normal(5, 2, count):
        found.add(np.array([1, cue]), bool(rng.logistic() < 1.5 * (cue - 6)))
    return found


def test_a_scorer_recovers_the_true_log_odds():
    odds = cases(4000).scorer()(np.array([[1, 4.0], [1, 6.0], [1, 8.0]]))
    assert np.allclose(odds, [-3, 0, 3], atol=0.3)


def test_too_few_cases_fit_no_scorer_and_leave_the_model_as_it_is():
    with pytest.raises(TooFewCases):
        cases(12).scorer()
    assert recalibrate(default_model(), [], silent) is default_model()
