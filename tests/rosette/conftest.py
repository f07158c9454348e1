import pytest

from napari_leafseg.io.models import default_model


@pytest.fixture(scope="session")
def model():
    return default_model()
