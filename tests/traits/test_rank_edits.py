import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.errors import LeafsegError
from napari_leafseg.traits.courses import Course
from napari_leafseg.traits.rank_edits import with_rank, with_saved
from napari_leafseg.traits.ranks import Rank


def course(leaf, *frames):
    return Course(leaf, *[np.array(frames or (0, 9))] * 6)


def ranks(*numbers):
    return {leaf: Rank(number, estimated=True) for leaf, number in enumerate(numbers)}


def numbers(ranks):
    return tuple(rank.number for _, rank in sorted(ranks.items()))


COURSES = {leaf: course(leaf) for leaf in range(6)}


@pytest.mark.parametrize(
    ("before", "leaf", "number", "after"),
    [
        ((0, 1, 2, 3, 4), 1, 3, (0, 3, 1, 2, 4)),
        ((0, 1, 2, 3, 4), 4, 2, (0, 1, 3, 4, 2)),
        ((0, 1, 2, 3, 4), 1, 0, (0, 0, 1, 2, 3)),
        ((0, 1, 2, 3, 4), 0, 1, (1, 2, 3, 4, 5)),
        ((0, 1, 2, 3, 4), 2, None, (0, 1, None, 2, 3)),
        ((0, 1, 2, 3, 4), 2, 2, (0, 1, 2, 3, 4)),
        ((0, 1, 2, 3, 4), 3, 7, (0, 1, 2, 7, 4)),
        ((None, 1, 2, 4, 5), 0, 2, (2, 1, 3, 4, 5)),
    ],
)
def test_other_leaves_make_room_and_close_the_gap(before, leaf, number, after):
    edited = with_rank(ranks(*before), COURSES, leaf, number)
    assert numbers(edited) == after
    assert [key for key, rank in edited.items() if rank.corrected and not rank.estimated] == [leaf]


@given(st.lists(st.tuples(st.integers(0, 5), st.none() | st.integers(0, 8)), max_size=8))
def test_no_edits_give_two_leaves_of_a_frame_one_rank(edits):
    now = ranks(0, 0, 1, 2, 3, 4)
    for leaf, number in edits:
        now = with_rank(now, COURSES, leaf, number)
        true = [x for x in numbers(now) if x]
        assert now[leaf].number == number
        assert len(true) == len(set(true))


def test_younger_leaves_move_along_past_a_hidden_one():
    before = ranks(0, 1, 2, 3, 4)
    assert numbers(with_rank(before, COURSES, 3, 4, with_younger=True)) == (0, 1, 2, 4, 5)
    with pytest.raises(LeafsegError, match="older leaf of this plant has rank 2"):
        with_rank(before, COURSES, 3, 2, with_younger=True)


def test_a_leaf_that_was_found_again_shares_its_rank():
    courses = COURSES | {1: course(1, 0, 3), 3: course(3, 5, 9)}
    assert numbers(with_rank(ranks(0, 1, 2, 3, 4), courses, 3, 1)) == (0, 1, 2, 1, 3)


@pytest.mark.parametrize("number", [-1, 1000])
def test_impossible_ranks_are_refused(number):
    with pytest.raises(LeafsegError, match="from 1 to 999"):
        with_rank(ranks(1), COURSES, 0, number)


def test_new_leaves_count_on_from_the_ranks_that_a_person_left():
    assert numbers(with_saved(ranks(0, 1, 2, 3, 4), ranks(0, 1, 5))) == (0, 1, 5, 6, 7)


def test_a_new_leaf_never_takes_a_saved_rank():
    assert numbers(with_saved(ranks(1, 3, 2), ranks(1, 2))) == (1, 2, None)


@given(st.permutations(range(1, 7)), st.lists(st.integers(1, 9), max_size=5, unique=True))
def test_saved_ranks_stay_and_stay_unique_whatever_is_found_later(found, saved):
    now = numbers(with_saved(ranks(*found), ranks(*saved)))
    assert now[: len(saved)] == tuple(saved)
    assert len({*now} - {None}) == len(now) - now.count(None)
