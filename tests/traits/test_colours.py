import numpy as np
import pytest

from napari_leafseg.traits.colours import leaf_colours, plant_colour

GREEN = {"red_mean": 50, "green_mean": 150, "blue_mean": 10, "greenness": 240 / 360}


@pytest.fixture
def leaves(round_leaf):
    return [round_leaf(1, (20, 20)), round_leaf(2, (20, 50), 15)]


@pytest.fixture
def photo(leaves):
    image = np.full((40, 70, 3), 250, np.uint8)
    for leaf, colour in zip(leaves, [(50, 150, 10), (90, 90, 90)], strict=True):
        image[leaf.pixels.slices][leaf.pixels.mask] = colour
    return image


@pytest.mark.parametrize(
    ("dtype", "white"), [("u1", 255), ("u2", 65535), ("u2", 4095), ("f4", 1), ("f4", 255)]
)
def test_colours_run_to_255_at_any_bit_depth(leaves, photo, dtype, white):
    colours = leaf_colours(leaves, (photo * (white / 255)).astype(dtype))
    assert colours[1] == pytest.approx(GREEN, rel=0.01)
    assert colours[2]["greenness"] == 0


def test_grey_has_no_colour_even_in_three_channels(leaves, photo):
    assert leaf_colours(leaves, photo[..., 1]) == leaf_colours(leaves, photo[..., [1, 1, 1]]) == {}


def test_pixels_without_data_are_left_out(leaves, photo):
    image = photo.astype(float)
    image[20, 20, 0] = image[:, 33:] = np.nan
    assert leaf_colours(leaves, image) == {1: pytest.approx(GREEN)}


def test_a_plant_has_the_mean_of_its_pixels_and_not_of_its_leaves():
    dark = {"area_px": 300, "red_mean": 10, "green_mean": 30, "blue_mean": 10}
    mean = plant_colour([GREEN | {"area_px": 100}, dark, {"area_px": 0}])
    assert list(mean.values()) == pytest.approx([20, 60, 10, 0.6])
