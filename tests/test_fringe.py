import numpy as np
import pytest
from scipy import ndimage

from napari_leafseg.evidence.fringe import fringe
from napari_leafseg.geometry import Region

LEAF = np.hypot(*np.ogrid[-10:30, -20:20]) < 12  # cut by the image's top edge
WIDE = ndimage.binary_dilation(LEAF)


def photo(ground, leaf=(60, 140, 40)):
    cover = ndimage.gaussian_filter(LEAF * 1.0, 0.6)[..., None]
    return (cover * leaf + (1 - cover) * ground).astype(np.uint8)


@pytest.mark.parametrize("ground", [(30, 25, 20), (200, 170, 130)])
@pytest.mark.parametrize("found", [LEAF, WIDE])
def test_only_a_rim_that_is_ground_is_taken_off(ground, found):
    plant = Region.from_mask(found)
    np.testing.assert_array_equal(
        (plant - fringe(photo(ground), [plant])).points, np.argwhere(LEAF)
    )


def test_a_leaf_on_moss_of_its_own_colour_is_left_alone():
    assert not fringe(photo((58, 135, 42)), [Region.from_mask(WIDE)]).area


def test_a_plant_with_no_pixels_has_no_fringe():
    assert not fringe(photo((0, 0, 0)), []).area


def test_a_grey_image_has_no_fringe():
    grey = photo((0, 0, 0))[..., [1, 1, 1]]
    assert not fringe(grey, [Region.from_mask(WIDE)]).area
