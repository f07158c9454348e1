"""The simulated sample images that ship with the package."""

from importlib.resources import files
from pathlib import Path

from napari_leafseg.io.timelapse.sequences import FrameSequence, open_sequence
from napari_leafseg.io.timelapse.times import duration_from, time_from

SAMPLES = {"rosette": "rosette.png", "tray": "tray.jpg"}
SAMPLE_CLOCK = "2025-06-01T06:00", "1h"
"""The start and the interval of the thermal time-lapse."""


def sample_image(key: str) -> Path:
    """Return the path of the sample `key`, one of `SAMPLES`."""
    return Path(str(files("napari_leafseg_data") / "sample_data" / SAMPLES[key]))


def sample_labels(key: str) -> Path:
    """Return the path of the true label image of the sample `key`."""
    return sample_image(key).with_name(f"{key}_labels.png")


def sample_sequence() -> Path:
    """Return the path of the thermal time-lapse: a float32 TIFF stack in °C, one frame an hour."""
    return sample_image("rosette").with_name("thermal.tif")


def open_sample_sequence() -> FrameSequence:
    """Open the thermal time-lapse, with its times. The caller closes it."""
    start, interval = SAMPLE_CLOCK
    return open_sequence(
        sample_sequence(), start=time_from(start), interval=duration_from(interval)
    )


def sample_sequence_labels() -> Path:
    """Return the path of the thermal time-lapse's true labels, whose ids hold over time."""
    return sample_sequence().with_name("thermal_labels.tif")
