"""Label images over time: a TYX stack, or one image, read and written one frame at a time."""

from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np
import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.files import replacing
from napari_leafseg.io.imaging.images import labels_in, read_labels
from napari_leafseg.io.imaging.stacks import open_stack


def label_frames(path: Path) -> Generator[np.ndarray]:
    """Yield each (H, W) uint16 frame of a stack, or the one of a label image."""
    if stack := open_stack(path):
        with closing(stack):
            for raster in map(stack.raster, range(len(stack))):
                if raster.values.ndim > 2:  # Each frame would number its colours anew.
                    raise LeafsegError(f"{path} is a stack in colour. Save it as grey values.")
                yield labels_in(raster, path)
    else:
        yield read_labels(path)


def count_frames(path: Path) -> int:
    if stack := open_stack(path):
        with closing(stack):
            return len(stack)
    return 1


def write_labels(path: Path, frames: Iterable[np.ndarray], shape: tuple[int, ...]) -> None:
    """Write the uint16 frames of a (T, H, W) stack, or the one frame of an (H, W) image."""
    with replacing(path) as temporary:
        tifffile.imwrite(
            temporary,
            iter(frames),
            shape=shape,
            dtype=np.uint16,
            photometric="minisblack",
            compression="zlib",
            compressionargs={"level": 1},
            metadata={"axes": "TYX"[-len(shape) :]},
        )
