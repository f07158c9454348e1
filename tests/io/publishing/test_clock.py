from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from napari_leafseg.io.publishing.clock import clock_of

START = datetime(2025, 3, 17)


def clock(since="experiment", **hours):
    rows = [
        (series, frame, "" if hour is None else (START + timedelta(hours=hour)).isoformat())
        for series, times in hours.items()
        for frame, hour in enumerate(times)
    ]
    found = clock_of(pd.DataFrame(rows, columns=["series", "frame", "time"]), since)
    readings = {name: found.readings[name].sort_index().tolist() for name in hours}
    return found.unit, readings


@pytest.mark.parametrize("seed", range(5))
def test_daily_photos_at_any_working_hour_share_whole_days(seed):
    rng = np.random.default_rng(seed)
    days = {f"t{n}": np.flatnonzero(rng.random(21) < 0.8) + 1 for n in range(12)} | {"first": [0]}
    hours = {x: [24 * int(day) + rng.uniform(8, 18) for day in days[x]] for x in days}
    assert clock(**hours) == ("day", {x: list(days[x]) for x in days})


def test_a_round_that_runs_past_midnight_is_one_day():
    assert clock(a=[23.9, 47.8], b=[24.1, 48.2]) == ("day", {"a": [0, 1], "b": [0, 1]})


def test_mornings_and_evenings_stay_apart():
    _, readings = clock(a=[8, 17, 32, 41], b=[8.2, 17.2, 32.2, 41.2])
    assert readings == {"a": [0, 9, 24, 33], "b": [0, 9, 24, 33]}


def test_a_camera_that_never_pauses_has_a_round_for_each_tour():
    tours = {name: [0.4 * place + n for n in range(4)] for place, name in enumerate("abc")}
    assert clock(**tours) == ("hour", {name: [0, 1, 2, 3] for name in tours})


@pytest.mark.parametrize(
    ("since", "a", "b"),
    [
        ("experiment", [0, 1], [7, 8]),
        ("series", [0, 1], [0, 1]),
        ("2025-03-07", [10, 11], [17, 18]),
    ],
)
def test_time_zero(since, a, b):
    assert clock(since, a=[9, 33], b=[178, 202]) == ("day", {"a": a, "b": b})


def test_frames_count_where_no_time_is_known():
    assert clock(a=[None] * 3) == ("frame", {"a": [0, 1, 2]})


def test_a_short_time_lapse_is_in_minutes():
    assert clock(a=[10, 10.25, 10.5]) == ("minute", {"a": [0, 15, 30]})
