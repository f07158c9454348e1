import numpy as np

from napari_leafseg.tracking.pallor import are_pale, foliage_colour

GREEN, YELLOW, PURPLE, PERLITE = (90, 160, 60), (210, 200, 80), (70, 55, 70), (245, 245, 225)
STALK = 110, 120, 100


def test_only_white_is_pale_beside_green_even_where_grains_cover_more():
    colours = np.array([GREEN, YELLOW, PURPLE, STALK, PERLITE], float)
    foliage = foliage_colour(colours, np.array([30, 5, 5, 5, 60]))
    assert are_pale(colours, foliage).tolist() == [False, False, False, False, True]


def test_nothing_is_pale_in_a_tinted_grey_image():
    colours = np.array([(100, 110, 125), (240, 240, 240)], float)
    assert not are_pale(colours, foliage_colour(colours, np.ones(2))).any()
