from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.io.experiments.grouping import plan_series, still_times
from napari_leafseg.io.imaging.folders import find_images
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.io.timelapse.sequences import open_sequence
from napari_leafseg.io.timelapse.timelines import timeline

MAY = datetime(2024, 5, 13)
TIMES = st.datetimes(datetime(2010, 1, 1), datetime(2049, 12, 31))


def times_of(plan, series=0):
    plan.require_answers()
    return [shot.time for shot in plan.series[series].shots]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("tray1_2024-05-13.jpg", MAY),
        ("13.5.2024 tray1.jpg", MAY),
        ("05-13-2024.jpg", MAY),
        ("May 13th, 2024/a.jpg", MAY),
        ("2024/05/13/08-30.jpg", MAY.replace(hour=8, minute=30)),
        ("PXL_20240513_083015123.jpg", MAY.replace(hour=8, minute=30, second=15)),
        ("Image 2024-05-13 at 8.30.15 PM.jpeg", MAY.replace(hour=20, minute=30, second=15)),
        ("IMG_2024.jpg", None),
        ("plant_20241345.jpg", None),
    ],
)
def test_a_name_gives_its_time(name, time):
    found = timeline([name], [None])
    assert (found.times, found.questions) == ([time], ())


@given(TIMES, st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m.%d.%Y", "%d%m%Y", "%y%m%d"]))
def test_a_date_is_read_rightly_or_asked_about(time, form):
    day, names = datetime(*time.timetuple()[:3]), [f"tray_{time:{form}}.jpg"]
    found = timeline(names, [None])
    if found.questions:
        orders = [answer.changes["date_order"] for answer in found.questions[0].answers]
        assert found.times == [None]
        assert [day] in [timeline(names, [None], None, order).times for order in orders]
    else:
        assert found.times == [day]


@given(st.lists(st.text("0123456789-_./ :Thmay年٣²", max_size=30), max_size=4), st.none() | TIMES)
def test_any_names_give_a_time_or_none_for_each(texts, captured):
    names = [f"x{text}.jpg" for text in texts]
    found = timeline(names, [captured] * len(names))
    assert len(found.times) == len(names)
    assert [x.count("/") for x in found.undated] == [x.count("/") for x in names]


def test_day_and_month_are_asked_about_and_give_the_order(folder, photo):
    first, second = photo("01-03-2024.jpg"), photo("02-01-2024.jpg")
    plan = plan_series([folder])
    labels = [answer.label for answer in plan.questions[0].answers]
    assert labels == ["Day first: 1 March 2024", "Month first: 3 January 2024"]
    assert times_of(plan.choose(date_order="dmy")) == [datetime(2024, 1, 2), datetime(2024, 3, 1)]
    assert times_of(plan.choose(date_order="mdy")) == [datetime(2024, 1, 3), datetime(2024, 2, 1)]
    clock = {"start": MAY, "interval": timedelta(1)}
    with pytest.raises(Unanswered, match="--date-order dmy"):
        open_sequence(folder, **clock)
    with open_sequence(folder, date_order="dmy", **clock) as frames:
        assert [source.name for source in frames.sources] == [second, first]
    with open_sequence(folder, ask=False) as frames:
        assert [source.time for source in frames.sources] == [None, None]


def test_the_camera_settles_day_and_month(folder, photo):
    times = [datetime(2024, 3, day, 9) for day in (1, 2)]
    for time in times:
        photo(f"{time:%m-%d-%Y}.jpg", time)
    assert times_of(plan_series([folder])) == times


def test_a_camera_that_disagrees_with_the_names_is_asked_about(folder, photo):
    right, wrong = MAY.replace(hour=9), datetime(2023, 1, 1, 9)
    photo("2024-05-13/a.jpg", right)
    photo("2024-05-14/a.jpg", wrong)
    plan = plan_series([folder])
    assert "disagree for 1 of 2 images" in plan.questions[0].text
    assert times_of(plan.choose(times="name")) == [right, datetime(2024, 5, 14)]
    assert times_of(plan.choose(times="exif")) == [wrong, right]
    files = find_images([folder])
    with pytest.raises(Unanswered, match="--times name"):
        still_times(files)
    assert still_times(files, Choices(times="name"))[files[1].path] == "2024-05-14T00:00:00"


def test_the_date_of_sowing_in_a_name_is_not_the_photo_s(folder, photo):
    for day in 13, 14:
        photo(f"2024-05-{day}_sown_2024-04-20.jpg")
    assert times_of(plan_series([folder])) == [MAY, MAY + timedelta(1)]


def test_a_clock_that_was_never_set_gives_no_time(folder, photo):
    for day in 1, 2:
        photo(f"IMG_{day}.jpg", datetime(2000, 1, day))
    plan = plan_series([folder])
    assert times_of(plan) == [None, None]
    assert "not set" in plan.series[0].warnings[0]
    assert times_of(plan.choose(start=MAY)) == [MAY, MAY + timedelta(1)]


@pytest.mark.parametrize("interval", [None, timedelta(1)])
def test_counted_days_keep_their_distance_when_one_is_skipped(folder, shoot, interval):
    shoot("tray{tray}_day{day}.jpg", days=(9, 10, 12), skip=[(2, 9)])
    plan = plan_series([folder])
    assert "date of day 9" in plan.warnings[0]
    dated = plan.choose(start=MAY, interval=interval)
    assert times_of(dated, 1) == [MAY + timedelta(1), MAY + timedelta(3)]
    assert not dated.warnings


@pytest.mark.parametrize(
    "names",
    [
        "May30 May31 Jun01",
        "30Dec 31Dec 2Jan",
        "b_day9 a_day10",
        "day1_morning day1_evening day2_morning",
        "tray10_30-05 tray10_31-05 tray10_01-06",
        "2705 0306 1006",
        "12-31 01-01",
        "01-01 01-02 02-01 02-02",
        "IMG_0101 IMG_0102 IMG_0201 IMG_1201",
        "IMG_9990 IMG_9999 IMG_0001 IMG_0012",
        "DSC09999 DSC00001",
        "frame0000 frame9000",
    ],
)
def test_names_without_a_year_still_give_the_order(folder, photo, names):
    files = [photo(f"{name}.jpg") for name in names.split()]
    with open_sequence(folder) as frames:
        assert [source.name for source in frames.sources] == files
        assert not any("Put the year" in warning for warning in frames.warnings)


def test_a_counter_that_starts_again_is_no_fault_of_the_clock(folder, photo):
    times = [MAY + timedelta(day) for day in range(3)]
    for count, time in zip((9998, 9999, 1), times, strict=True):
        photo(f"IMG_{count:04}.jpg", time)
    plan = plan_series([folder])
    assert (times_of(plan), plan.series[0].warnings) == (times, ())


def test_a_day_and_a_month_in_digits_are_pointed_out_where_they_give_no_order(folder, photo):
    for name in "30-05", "31-05", "01-06", "31-07":
        photo(f"{name}.jpg")
    with open_sequence(folder) as frames:
        assert "Put the year" in frames.warnings[0]
