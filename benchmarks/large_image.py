"""Peak memory of `leafseg segment` on one large photo of a tray. Needs Linux or macOS.

python benchmarks/large_image.py [--megapixels 24] [FORMAT...]     every format unless given
"""

import argparse
import csv
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pillow_heif
import tifffile
from PIL import Image
from report import header, peak_and_seconds, row

from napari_leafseg.simulate import simulate_tray

ROWS, COLUMNS = 4, 6
WRITERS = {
    "jpg": lambda path, photo: photo.save(path, quality=92),
    "heic": lambda path, photo: pillow_heif.from_pillow(photo).save(
        path, enc_params={"preset": "ultrafast"}
    ),
    "16-bit.tif": lambda path, photo: tifffile.imwrite(path, np.array(photo) * np.uint16(257)),
    "float.tif": lambda path, photo: tifffile.imwrite(path, np.array(photo) / np.float32(255)),
}


def write_tray(path, megapixels, kind):
    """Save a simulated tray with a plant in every pot, enlarged."""
    look = {"modality": "colour", "diameter": 190, "empty": 0}
    tray = simulate_tray(24, rows=ROWS, columns=COLUMNS, pitch=250, **look)
    pitch = round(1000 * (megapixels / (ROWS * COLUMNS)) ** 0.5)
    WRITERS[kind](path, Image.fromarray(tray.image).resize((COLUMNS * pitch, ROWS * pitch)))


def measure(megapixels=24, kind="jpg"):
    """Return the plants found, and the peak megabytes and seconds of the whole command.

    One image is done in one process, so that process's peak is all there is.
    """
    with TemporaryDirectory() as folder:
        photo, out = Path(folder, f"tray.{kind}"), Path(folder, "out")
        # A child starts with its parent's peak, so this process must never hold the photo.
        with ProcessPoolExecutor(1) as painter:
            painter.submit(write_tray, photo, megapixels, kind).result()
        peak, seconds = peak_and_seconds("segment", photo, "--out", out)
        with (out / "plants.csv").open(encoding="utf-8") as table:
            plants = sum(int(plant["leaf_count"]) > 0 for plant in csv.DictReader(table))
    return plants, peak, seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", choices=WRITERS)
    parser.add_argument("--megapixels", type=float, default=24)
    given = parser.parse_args()
    header("Megapixels", "Format", f"Plants of {ROWS * COLUMNS}", "Peak memory (MB)", "Seconds")
    for kind in given.formats or WRITERS:
        row(f"{given.megapixels:g}", kind, *measure(given.megapixels, kind))
