import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from napari_leafseg.evaluation import evaluate
from napari_leafseg.io.imaging.images import read_labels


def test_evaluate_agrees_with_the_reference_scorer(real_data, tmp_path):
    truth = real_data / "letra/labels"
    for index, path in enumerate(sorted(truth.iterdir())[3:]):
        shifted = np.roll(read_labels(path), index % 7, axis=index % 2)
        tifffile.imwrite(tmp_path / f"{path.stem}.tif", np.minimum(shifted, 3 + index % 20) * 5)
    command = [sys.executable, real_data.parent / "tools/score.py", "leaves", tmp_path, truth]
    reference = json.loads(subprocess.check_output(command))
    result = evaluate(tmp_path, truth)
    assert result.scores == pytest.approx(reference, abs=0.005)
    assert len(result.unmatched) == 3
    assert 20 < result.scores["sbd"] < 90
