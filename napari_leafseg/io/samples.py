"""The simulated sample images that ship with the package."""

from importlib.resources import files
from pathlib import Path

SAMPLES = {"rosette": "rosette.png", "tray": "tray.jpg"}


def sample_image(key: str) -> Path:
    """Return the path of the sample `key`, one of `SAMPLES`."""
    return Path(str(files("napari_leafseg_data") / "sample_data" / SAMPLES[key]))


def sample_labels(key: str) -> Path:
    """Return the path of the true label image of the sample `key`."""
    return sample_image(key).with_name(f"{key}_labels.png")
