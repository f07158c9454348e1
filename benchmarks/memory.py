"""Peak memory of `leafseg track` on stacks of 480 x 640, by their length. Needs Linux or macOS.

python benchmarks/memory.py [FRAMES...]      200 and 2000 unless given; 1.2 MB of disk for each
"""

import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from PIL import Image
from report import header, peak_and_seconds, row

from napari_leafseg.io.samples import sample_sequence

SHAPE = 480, 640


def write_stack(path, count):
    """Play the thermal sample forwards and backwards, enlarged, until there are `count` frames."""
    sample = list(tifffile.imread(sample_sequence()))
    frames = islice(cycle(sample + sample[-2:0:-1]), count)
    enlarged = (np.array(Image.fromarray(frame).resize(SHAPE[::-1])) for frame in frames)
    layout = {"shape": (count, *SHAPE), "dtype": np.float32, "photometric": "minisblack"}
    tifffile.imwrite(path, enlarged, bigtiff=True, metadata={"axes": "TYX"}, **layout)


def track(count):
    """Return the peak resident megabytes and the seconds of a whole command."""
    with TemporaryDirectory() as folder:
        stack, out = Path(folder, "frames.tif"), Path(folder, "out")
        write_stack(stack, count)
        return peak_and_seconds("track", stack, "--out", out)


if __name__ == "__main__":
    header("Frames", "Peak memory (MB)", "Seconds")
    for count in map(int, sys.argv[1:] or (200, 2000)):
        row(count, *track(count))
