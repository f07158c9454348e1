from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from napari_leafseg.traits.courses import Course
from napari_leafseg.traits.phyllotaxis import MOST_LEAVES
from napari_leafseg.traits.ranks import rank_leaves

# Leaf 1 and leaf 2 are the cotyledons, so a true leaf's rank is its id less 2.
BIRTHS = np.array([-14, -14, -6, -6, -1.5, 1.5, 4.5, 7.5, 10.5])
BEARINGS = np.cumsum([0, 180, -90, 170, 130, 137, 138, 137, 138])
LENGTHS = 35, 35, 55, 55, 70, 85, 95, 100, 100
TRUE = {leaf: max(leaf - 2, 0) for leaf in range(1, 10)}


def course(leaf, days, bearing, reaches, confidence=1.0):
    days, *clues = np.broadcast_arrays(days, bearing % 360, reaches, confidence)
    bearings, reaches, confidences = np.array(clues, float)
    return Course(leaf, days, days * 1.0, bearings, reaches, reaches / 250, confidences)


def rosette(days=range(16), hand=1, turned=0):
    """Return the courses of a plant by id."""
    plant = {}
    for leaf, born, bearing, length in zip(TRUE, BIRTHS, BEARINGS, LENGTHS, strict=True):
        if len(seen := np.array([day for day in days if day >= born])):
            reaches = length * expit(0.4 * (seen - born - 4))
            plant[leaf] = course(leaf, seen, hand * bearing + turned, reaches)
    return plant


def part(whole, first=0, last=99, **changes):
    return replace(whole.part((first <= whole.frames) & (whole.frames <= last)), **changes)


def numbers(plant):
    return {leaf: rank.number for leaf, rank in rank_leaves(plant.values()).items()}


@settings(max_examples=20)
@given(st.sampled_from([1, -1]), st.floats(0, 360), st.permutations(list(TRUE)))
def test_ranks_depend_on_neither_hand_nor_direction_nor_ids(hand, turned, ids):
    plant = rosette(hand=hand, turned=turned)
    found = numbers({leaf: replace(plant[leaf], leaf=ids[leaf - 1]) for leaf in plant})
    assert [found[leaf] for leaf in ids] == list(TRUE.values())


def test_only_leaves_that_were_seen_to_emerge_are_not_estimated():
    plant = [replace(x, frames=x.frames + 3) for x in rosette(range(-3, 16)).values()]
    assert [(x.estimated, x.emerged) for _, x in sorted(rank_leaves(plant).items())] == [
        *[(True, None)] * 4,
        *((False, frame) for frame in (2, 5, 8, 11, 14)),
    ]


def test_ranks_that_count_on_from_over_five_leaves_are_estimated():
    assert all(rank.estimated for rank in rank_leaves(rosette(range(3, 16)).values()).values())


@pytest.mark.parametrize("day", [0, 6, 12])
def test_a_still_is_ranked_by_size_and_phyllotaxis(day):
    ranks = rank_leaves(rosette([day]).values())
    assert {leaf: rank.number for leaf, rank in ranks.items()}.items() <= TRUE.items()
    assert all(rank.estimated and rank.emerged is None for rank in ranks.values())


def test_ranks_that_count_on_from_a_crowded_first_frame_are_estimated():
    ranks = rank_leaves(rosette(range(6, 16)).values())
    assert (ranks[9].number, ranks[9].emerged, ranks[9].estimated) == (7, 11, True)


def test_a_hidden_cotyledon_shifts_no_rank():
    plant = rosette(range(6, 16))
    del plant[2]
    assert numbers(plant).items() <= TRUE.items()


def test_a_leaf_that_was_never_found_leaves_a_gap_and_doubt():
    plant = rosette()
    del plant[8]
    assert numbers(plant).items() <= TRUE.items()
    assert rank_leaves(plant.values())[9].estimated


def test_an_old_leaf_that_is_found_late_has_not_just_emerged():
    plant = rosette()
    plant[4] = part(plant[4], first=6)
    assert numbers(plant) == TRUE
    assert rank_leaves(plant.values())[4].emerged is None


def test_a_leaf_that_was_lost_and_got_a_new_id_keeps_its_rank():
    plant = rosette()
    plant[6], plant[20] = part(plant[6], last=7), part(plant[6], first=10, leaf=20)
    assert numbers(plant) == TRUE | {20: 4}


def test_a_speck_that_comes_and_goes_takes_no_rank():
    assert numbers(rosette() | {20: course(20, [3, 4], 33, 9)}) == TRUE | {20: None}


def test_a_doubtful_leaf_that_fits_nowhere_has_no_rank_until_it_is_accepted():
    plant = rosette() | {20: course(20, range(16), 130, 45, confidence=0.2)}
    assert numbers(plant) == TRUE | {20: None}
    assert numbers(plant | {20: replace(plant[20], is_fixed=True)})[20] is not None


def test_an_id_that_went_on_with_a_leaf_above_has_the_rank_of_that_leaf():
    plant = rosette()
    cotyledon, above = plant[2], plant.pop(6)
    plant[2] = part(cotyledon, last=6).followed_by(part(above, first=7))
    plant[20] = part(cotyledon, first=9, leaf=20)
    found = numbers(plant)
    assert (found.pop(2), found.pop(20)) == (4, 0)
    assert found.items() <= TRUE.items()


def test_a_leaf_emerges_when_it_outgrows_the_speck_that_had_its_id():
    plant = rosette()
    plant[8] = course(8, range(5, 8), plant[8].bearing, 6, confidence=0.6).followed_by(plant[8])
    assert numbers(plant) == TRUE
    assert rank_leaves(plant.values())[8].emerged == 8


def test_a_late_speck_where_a_leaf_once_emerged_takes_nothing_from_it():
    plant = rosette()
    ranks = rank_leaves([*plant.values(), course(20, [15], plant[6].bearing, plant[6].reaches[0])])
    assert {leaf: ranks[leaf].number for leaf in plant} == TRUE
    assert ranks[6].emerged == 2


def test_a_clear_order_of_emergence_outweighs_the_spiral():
    plant = rosette()
    plant[7], plant[8] = (
        replace(plant[x], bearings=plant[x].bearings + by) for x, by in [(7, 45), (8, -45)]
    )
    assert numbers(plant) == TRUE


def test_cotyledons_emerge_when_the_pot_was_seen_empty_before():
    seedling = [course(leaf, [3, 4, 5], 180 * leaf, [8, 12, 16]) for leaf in (1, 2)]
    assert [(x.number, x.emerged) for x in rank_leaves(seedling, 0).values()] == [(0, 3)] * 2
    assert [x.emerged for x in rank_leaves(seedling, 3).values()] == [None] * 2


def test_a_thicket_has_no_ranks():
    thicket = {leaf: course(leaf, [0], 7 * leaf, 50) for leaf in range(MOST_LEAVES + 1)}
    assert set(numbers(thicket).values()) == {None}


@pytest.mark.parametrize("seed", range(100))
def test_any_leaves_get_ranks_that_no_two_share_in_a_frame(seed):
    rng, plant = np.random.default_rng(seed), {}
    for leaf in range(rng.integers(1, 14)):
        days = np.unique(rng.integers(0, rng.integers(1, 12), rng.integers(1, 9)))
        reaches = rng.choice([1, 20, 22]) * rng.choice([0.9, 1, 1.02, 1.2]) ** (days - days[0])
        plant[leaf] = course(
            leaf, days, rng.choice([0, 10, 90, 180]), reaches, rng.choice([0, 0.5, 1])
        )
    found = numbers(plant)
    assert found.keys() == plant.keys()
    for day in range(12):
        seen = [found[leaf] for leaf, each in plant.items() if day in each.frames]
        true = [number for number in seen if number]
        assert len(true) == len(set(true))
        assert seen.count(0) <= 2
