import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from napari_leafseg.geometry import rasterise
from napari_leafseg.leaves import Leaf

DATA = os.environ.get("LEAFSEG_DATA")
collect_ignore = [] if DATA else ["real"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_report_header():
    return f"real data: {DATA or 'LEAFSEG_DATA is not set, so tests/real is left out'}"


@pytest.fixture(scope="session")
def real_data():
    """The folder of open data that the tests in tests/real read."""
    return Path(os.environ["LEAFSEG_DATA"])


@pytest.fixture(scope="session")
def round_leaf():
    """Make a leaf that is a disc, with its base on the left and its tip on the right."""

    def make(leaf_id, centre, radius=10, plant=1, **fields):
        angles = np.linspace(np.pi, 3 * np.pi, 64, endpoint=False)
        outline = centre + radius * np.column_stack([np.sin(angles), np.cos(angles)])
        return Leaf(leaf_id, plant, outline, outline[[0, 8, 32, 56]], rasterise(outline), **fields)

    return make
