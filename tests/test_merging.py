from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.geometry import regions_of
from napari_leafseg.leaves import Frame, Plant
from napari_leafseg.merging import NextIds, has_corrections, merge, steering_centres

PLANT = Plant(1, (50, 50))
NEXT = NextIds(plant=7, leaf=20)


def frame(*leaves, plants=(PLANT,), **fields):
    return Frame((100, 200), plants, leaves, **fields)


def test_what_is_found_again_keeps_its_id(round_leaf):
    current = frame(
        round_leaf(4, (30, 50), plant=3),
        round_leaf(9, (70, 50), plant=3),
        plants=(Plant(3, (52, 50)),),
    )
    found = frame(
        round_leaf(1, (50, 150), plant=1),
        round_leaf(2, (31, 52), plant=2),
        plants=(Plant(1, (50, 160)), Plant(2, (50, 50))),
    )
    merged = merge(current, found, NEXT)
    assert [(leaf.id, leaf.plant) for leaf in merged.leaves] == [(4, 3), (20, 7)]
    assert merged.plants == (Plant(3, (50, 50)), Plant(7, (50, 160)))
    assert not has_corrections(merged)


@pytest.mark.parametrize(("centre", "radius"), [((30, 50), 11), ((30, 54), 15), ((30, 50), 20)])
def test_no_sliver_survives_round_her_leaf(round_leaf, centre, radius):
    hers = round_leaf(4, centre, radius, manual=True)
    assert merge(frame(hers), frame(round_leaf(1, (30, 50), 15)), NEXT).leaves == (hers,)


def test_the_other_half_of_a_merged_pair_survives_and_is_refitted(round_leaf):
    hers, other = round_leaf(4, (30, 50), 12, manual=True), round_leaf(1, (30, 74), 12)
    pair = replace(other, pixels=other.pixels | round_leaf(0, (30, 50), 14).pixels)
    merged = merge(frame(hers), frame(pair), NEXT, lambda *_: ("outline", "landmarks"))
    rest = merged.leaves[1]
    assert rest.outline == "outline"
    assert (rest.pixels & other.pixels).area > 0.97 * other.pixels.area
    assert (rest.pixels - other.pixels).area < 0.1 * other.pixels.area


def test_a_deleted_leaf_and_its_plant_stay_deleted(round_leaf):
    current = frame(plants=(), rejected=round_leaf(1, (30, 50)).pixels)
    merged = merge(current, frame(round_leaf(1, (31, 51), 11)), NEXT)
    assert (merged.leaves, merged.plants) == ((), ())
    assert has_corrections(merged)


def test_her_centre_stays_and_steers_the_next_run(round_leaf):
    hers = Plant(2, (55, 55), manual=True)
    merged = merge(frame(plants=(hers,)), frame(round_leaf(1, (30, 50))), NEXT)
    assert (merged.plants, merged.leaves[0].plant) == ((hers,), 2)
    assert steering_centres(merged).tolist() == [[55, 55]]
    assert steering_centres(frame()) is None


def test_her_leaf_keeps_its_plant_when_nothing_is_found(round_leaf):
    hers = round_leaf(4, (30, 50), manual=True)
    merged = merge(frame(hers, round_leaf(5, (70, 50))), frame(plants=()), NEXT)
    assert (merged.leaves, merged.plants) == ((hers,), (PLANT,))


@given(st.integers(0, 10**6))
def test_any_merge_keeps_her_work_and_is_repeatable(round_leaf, seed):
    rng = np.random.default_rng(seed)

    def scatter(manual_share):
        discs = [round_leaf(i, rng.uniform(20, 80, 2), rng.uniform(3, 18)) for i in range(1, 9)]
        return [
            replace(discs[i - 1], pixels=pixels, manual=rng.random() < manual_share)
            for i, pixels in regions_of(frame(*discs).labels()).items()
        ]

    deleted, *leaves = scatter(0.4)
    current, found = frame(*leaves, rejected=deleted.pixels), frame(*scatter(0))
    merged = merge(current, found, NEXT)
    labels = merged.labels()
    assert {x for x in merged.leaves if x.manual} == {x for x in leaves if x.manual}
    assert sum(leaf.pixels.area for leaf in merged.leaves) == np.count_nonzero(labels)
    assert not labels[tuple(deleted.pixels.points.T)].any()
    assert len({leaf.id for leaf in merged.leaves} - {deleted.id}) == len(merged.leaves)
    np.testing.assert_array_equal(merge(merged, found, NextIds(9, 99)).labels(), labels)
