import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.traits.changes import Changes, add_divergences


@given(st.floats(-1, 1), st.lists(st.floats(0.01, 3), min_size=1, max_size=5))
def test_exponential_growth_has_one_rate_however_it_is_sampled(rate, steps):
    changes, days = Changes(), np.cumsum([0, *steps])
    first, *later = (changes.growth(1, day, 50 * np.exp(rate * day)) for day in days)
    assert first == {}
    assert [row["rgr_per_day"] for row in later] == pytest.approx([rate] * len(steps), abs=1e-9)


def test_growth_spans_frames_without_an_area_or_a_time():
    changes = Changes()
    for day, area in (0, 10), (1, None), (None, 15), (2, 0):
        assert changes.growth(1, day, area) == {}
    assert changes.growth(2, 3, 99) == {}
    assert changes.growth(1, 4, 20) == {"rgr_per_day": pytest.approx(np.log(2) / 4)}
    assert changes.growth(1, 4, 30) == {}, "no time has passed"


def test_movement_takes_the_short_way_and_has_a_speed_only_with_times():
    changes = Changes()
    assert changes.movement(1, 0, 355) == changes.movement(1, 0.1, None) == {}
    assert list(changes.movement(1, 0.25, 7).values()) == [12, 2]
    assert list(changes.movement(1, 0.5, 1).values()) == [-6, 1]
    assert list(changes.movement(1, None, 4).values()) == [3, None]


@pytest.mark.parametrize("hand", [1, -1])
def test_divergences_follow_the_spiral_of_either_hand(hand):
    angles = {0: 77, 1: 0, 2: 185, 3: 315, 4: 90, 6: 5, None: 200}
    plant, leaves = {}, [{"leaf_rank": k, "angle_deg": hand * x % 360} for k, x in angles.items()]
    add_divergences(plant, leaves)
    assert [x.get("divergence_deg") for x in leaves] == [None, None, 185, 130, 135, None, None]
    assert plant == pytest.approx({"divergence_mean_deg": 150, "divergence_sd_deg": 925**0.5})
