import numpy as np
import platformdirs
import pytest
import tifffile

from napari_leafseg import series
from napari_leafseg.editing.document import Snapshot
from napari_leafseg.editing.following import Tracking
from napari_leafseg.editing.footage import footage_at
from napari_leafseg.editing.places import Picture
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.timelapse import TimeLapse
from napari_leafseg.geometry import Region, rasterise
from napari_leafseg.io.models import default_model
from napari_leafseg.leaves import Frame, Leaf, Plant, Tracked

SHAPE = (100, 120)


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda *args, **kwargs: tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture(scope="session")
def model():
    return default_model()


@pytest.fixture(scope="session")
def frame(round_leaf):
    """Leaf 2 hides part of leaf 1. Leaf 3 is apart, with a ragged edge that its outline smooths."""
    lower, upper = round_leaf(1, (30, 40), 16), round_leaf(2, (30, 62), 16, depth=1.0)
    apart = round_leaf(3, (72, 60), 16)
    rim = rasterise(round_leaf(3, (72, 60), 18).outline) - round_leaf(3, (72, 60), 14).pixels
    ragged = Region(rim.origin, rim.mask & (np.random.default_rng(0).random(rim.mask.shape) < 0.5))
    leaves = (
        Leaf(1, 1, lower.outline, lower.landmarks, lower.pixels - upper.pixels),
        upper,
        Leaf(3, 1, apart.outline, apart.landmarks, (apart.pixels - rim) | ragged),
    )
    return Frame(SHAPE, (Plant(1, (52.0, 50.0)),), leaves)


@pytest.fixture
def session():
    session = Session()
    yield session
    session.close()


@pytest.fixture
def picture(tmp_path):
    return Picture("plant", SHAPE, (tmp_path / "plant.leafseg",), np.zeros(SHAPE, np.uint8))


@pytest.fixture
def document(session, picture, frame):
    document = session.document(picture)
    document.commit("start", Snapshot(frame))
    return document


@pytest.fixture
def celsius(frame):
    """Leaf k is at 20 + k °C, and everything warms by 1 K a frame."""
    return np.float32([20.25 + frame.labels() + index for index in range(4)])


@pytest.fixture
def folder(tmp_path, celsius):
    folder = (tmp_path / "day").resolve()
    folder.mkdir()
    for index, image in enumerate(celsius):
        tifffile.imwrite(folder / f"{index}.tif", image)
    return folder


@pytest.fixture
def lapse(folder, session):
    lapse = TimeLapse(footage_at(folder), session)
    yield lapse
    lapse.close()


@pytest.fixture
def run(monkeypatch, model, frame):
    """Track with a tracker that finds `frame` everywhere. `meanwhile(n)` follows each frame."""

    def run(lapse, meanwhile=lambda done: None, found=frame):
        def track(images, *args, **kwargs):
            for index, _ in enumerate(images):
                yield Tracked(found)
                meanwhile(index)

        monkeypatch.setattr(series, "track", track)
        return Tracking(lapse, model, range(len(lapse))).follow()

    return run
