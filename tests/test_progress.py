import pytest

from napari_leafseg.progress import Rising, TimeLeft, stages


def told(steps):
    """Return what is said after the last of these (seconds, fraction)."""
    time_left = TimeLeft(iter([0, *(seconds for seconds, _ in steps)]).__next__)
    return [time_left(fraction) for _, fraction in steps][-1]


@pytest.mark.parametrize(
    ("total", "text"), [(40, "30 s left"), (190, "3 min left"), (4210, "1 h 10 min left")]
)
def test_the_time_left_at_a_steady_pace(total, text):
    assert told([(second, second / total) for second in range(1, 11)]) == text


def test_nothing_is_said_too_early():
    assert told([(1, 0.1), (2, 0.2)]) == told([(second, 0) for second in range(1, 60)]) == ""


def test_a_slow_start_is_forgotten():
    steps = [(second, max(second - 20, 0) / 680) for second in range(1, 101)]
    assert told(steps) == "10 min left"


def test_stages_share_the_bar_by_their_durations_and_it_never_falls():
    seen = []
    first, skipped, last = stages(Rising(seen.append), 3, 0, 1)
    for progress, fraction in (first, 0.5), (first, 0), (skipped, 0.5), (last, 0.5), (last, 1):
        progress(fraction)
    assert seen == [0.375, 0.375, 0.75, 0.875, 1]
