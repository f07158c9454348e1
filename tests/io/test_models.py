import json
import zipfile

import numpy as np
import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.models import default_model, load_model, model_to_bytes, save_model


def rewritten(tmp_path, member, change):
    save_model(default_model(), tmp_path / "good.leafmodel")
    path = tmp_path / "odd.leafmodel"
    with zipfile.ZipFile(tmp_path / "good.leafmodel") as good, zipfile.ZipFile(path, "w") as odd:
        for name in good.namelist():
            odd.writestr(name, change(good.read(name)) if name == member else good.read(name))
    return path


def test_a_saved_model_loads_unchanged(tmp_path):
    save_model(default_model(), tmp_path / "a.leafmodel")
    loaded = load_model(tmp_path / "a.leafmodel")
    assert model_to_bytes(loaded) == model_to_bytes(default_model())
    np.testing.assert_array_equal(loaded.prior.gaussian.basis, default_model().prior.gaussian.basis)


@pytest.mark.parametrize("member", ["manifest.json", "mean.npy", "pair.npy", "network.onnx"])
def test_a_damaged_model_is_named(tmp_path, member):
    with pytest.raises(LeafsegError, match=r"odd\.leafmodel is not a leaf model"):
        load_model(rewritten(tmp_path, member, lambda data: data[: len(data) // 2]))


def test_a_newer_model_asks_for_an_update(tmp_path):
    def newer(data):
        return json.dumps(json.loads(data) | {"version": 99})

    with pytest.raises(LeafsegError, match="newer"):
        load_model(rewritten(tmp_path, "manifest.json", newer))
