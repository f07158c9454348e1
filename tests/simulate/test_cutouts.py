import numpy as np
import pytest
from scipy import ndimage

from napari_leafseg.errors import LeafsegError
from napari_leafseg.simulate import transplant

MASK = np.hypot(*(np.indices((96, 80)) - 40)) < 25
GREY = np.where(MASK, 150, 0).astype(np.uint8)


def test_a_grey_cutout_turns_green_on_a_new_ground():
    images = [transplant(seed, GREY, MASK, modality="colour") for seed in range(9)]
    red, green, blue = np.median([image[MASK].mean(axis=0) for image in images], axis=0)
    assert green > red > blue
    assert np.median([image[~MASK].mean() for image in images]) > 15


def test_an_edge_darkened_by_the_old_ground_leaves_no_halo():
    core = ndimage.binary_erosion(MASK)
    dark_edged = np.where(core, GREY, GREY // 4)
    assert np.array_equal(transplant(0, dark_edged, MASK), transplant(0, GREY, MASK))


@pytest.mark.parametrize(
    ("image", "mask"), [(GREY, np.zeros_like(MASK)), (GREY, MASK[1:]), (GREY / 255, MASK)]
)
def test_bad_cutouts_are_refused(image, mask):
    with pytest.raises(LeafsegError):
        transplant(0, image, mask)
