import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.grouping import plan_series, save_plan
from napari_leafseg.io.experiments.plans import Plan
from napari_leafseg.io.experiments.rounds import Shot, in_order
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.imaging.folders import ImageFile
from napari_leafseg.io.questions import Unanswered
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.choices import By, Choices
from napari_leafseg.io.timelapse.surveys import Survey
from napari_leafseg.io.timelapse.times import Header

TRAYS = "tray1", "tray2", "tray3"


def files_of(plan):
    plan.require_answers()
    return [[shot.name for shot in series.shots] for series in plan.series]


def answered(plan, option):
    (answer,) = [x for x in plan.questions[0].answers if x.option == option]
    return plan.answer(answer)


@pytest.mark.parametrize("exif", [False, True])
@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("tray{tray}/IMG_{count:04}.JPG", TRAYS),
        ("{letter}/{day}.jpg", ("A", "B", "C")),
        ("Day {day}/Tray {tray}.jpg", ("Tray 1", "Tray 2", "Tray 3")),
        ("{time:%Y-%m-%d}/tray{tray}.jpg", TRAYS),
        ("{time:%Y/%m/%d}/tray{tray}.jpg", TRAYS),
        ("{time:%Y%m%d}/tray{tray}/DSC{count:05}.jpg", TRAYS),
        ("tray{tray}/{time:%Y%m%d}/IMG_{count:04}.jpg", TRAYS),
        ("tray{tray}_day{day}.jpg", TRAYS),
        ("tray{tray} ({day}).jpg", TRAYS),
        ("{time:%d.%m.%Y}_tray{tray}.jpg", TRAYS),
        ("tray{tray}_{time:%m-%d-%Y}.jpg", TRAYS),
        ("tray{tray}_{time:%d%b%Y}.jpg", TRAYS),
        ("{line}_{time:%Y%m%d}.jpg", ("Col-0", "cry1", "phyB-9")),
        ("Tray{tray}_{time:%Y-%m-%d--%H-%M-%S}_top.jpg", ("Tray1_top", "Tray2_top", "Tray3_top")),
        ("托盘{tray}_{time:%Y}年{time:%m}月{time:%d}日.jpg", ("托盘1", "托盘2", "托盘3")),
    ],
)
def test_clear_layouts_need_no_question(folder, shoot, pattern, names, exif):
    trays = shoot(pattern, exif=exif)
    plan = plan_series([folder])
    assert files_of(plan) == trays
    assert plan.names == names
    assert not any(series.warnings for series in plan.series)


@pytest.mark.parametrize(
    ("pattern", "exif", "option"),
    [
        ("IMG_{count:04}.jpg", True, "--order 3"),
        ("IMG_{time:%Y%m%d_%H%M%S}.jpg", False, "--order 3"),
        ("{time:%Y-%m-%d}/IMG_{count:04}.jpg", False, "--order 3"),
        ("{day}/{tray}.jpg", False, "--name-part 2"),
        ("{day}/{tray}.jpg", True, "--name-part 2"),
        ("{tray}/{day}.jpg", False, "--group-by folder"),
        ("T{tray}_D{day}.jpg", False, "--name-part 1"),
        ("{letter}{day}.jpg", False, "--group-by name"),
        ("{time:%Y-%m-%d}_{tray}.jpg", False, "--group-by name"),
    ],
)
def test_a_doubtful_layout_is_asked_about(folder, shoot, pattern, exif, option):
    trays = shoot(pattern, exif=exif)
    plan = plan_series([folder])
    with pytest.raises(Unanswered, match=option):
        plan.require_answers()
    assert files_of(answered(plan, option)) == trays


@pytest.mark.parametrize("pattern", ["frame_{:03}.png", "{}.png", "IMG_{:04}.jpg", "t{}_rgb.png"])
def test_a_flat_time_lapse_is_one_series_despite_its_nights(folder, photo, pattern):
    times = [datetime(2024, 5, day, hour) for day in (1, 2) for hour in range(6, 22, 2)]
    names = [photo(pattern.format(index), time) for index, time in enumerate(times)]
    plan = plan_series([folder])
    assert (files_of(plan), plan.names) == ([names], ("trial",))


def test_spellings_of_a_tray_are_one_series_and_a_stray_is_none(folder, shoot, photo):
    trays = shoot("tray{tray}_day{day}.jpg", exif=True)
    trays[0].append(photo("Tray_01 day5.jpg", datetime(2024, 6, 3, 9)))
    photo("overview.jpg")
    plan = plan_series([folder])
    assert (files_of(plan), plan.names) == (trays, TRAYS)
    assert [x.shot.name for x in plan.left_out] == ["overview.jpg"]
    assert "overview.jpg" in plan.warnings[0]


def test_the_grid_has_a_gap_where_a_day_was_skipped(folder, shoot):
    trays = shoot("tray{tray}/IMG_{count}.jpg", exif=True, skip=[(2, 2)])
    plan = plan_series([folder])
    assert plan.days == ("2024-05-30", "2024-05-31", "2024-06-01", "2024-06-02")
    assert ("tray2", 1) not in plan.cells()
    assert [shot.name for shot in plan.cells()["tray2", 2]] == [trays[1][1]]


def test_a_skipped_tray_shifts_no_other_in_the_shooting_order(folder, shoot):
    trays = shoot("IMG_{count:04}.jpg", exif=True, skip=[(1, 2)])
    plan = plan_series([folder], Choices(order=TRAYS))
    assert "2024-05-31" in plan.questions[0].text
    assert [x.shot.name for x in plan.left_out] == [trays[1][1], trays[2][1]]
    assert files_of(plan.move([trays[1][1]], "tray2")) == trays
    whole_days = [trays[0], *([x for x in own if x != own[1]] for own in trays[1:])]
    assert files_of(plan.answer(plan.questions[0].answers[0])) == whole_days


def test_a_round_is_placed_once_its_second_try_is_left_out(folder, shoot, photo):
    trays = shoot("IMG_{count}0.jpg", exif=True)
    again = photo("IMG_75.jpg", datetime(2024, 5, 31, 9, 5))
    plan = plan_series([folder], Choices(by=By.ORDER))
    assert "has 4 images for 3 series" in plan.questions[0].text
    assert files_of(plan.drop([again])) == trays


def test_images_with_no_times_are_counted_off_only_into_whole_rounds(folder, photo):
    names = [photo(f"IMG_{count:04}.jpg") for count in (9998, 9999, 1, 2, 3, 4)]
    plan = plan_series([folder], Choices(order=TRAYS))
    assert files_of(plan) == [names[0::3], names[1::3], names[2::3]]
    assert "every 3 images" in plan.warnings[0]
    photo("IMG_0005.jpg")
    assert "7 images for 3 series" in plan_series([folder], plan.choices).questions[0].text


def test_two_times_of_day_are_not_taken_for_two_series(folder, shoot):
    early, late = (shoot(f"tray{{tray}}_day{{day}}_{x}.jpg", days=(1, 2)) for x in ("am", "pm"))
    plan = answered(plan_series([folder]), "--name-part 1")
    assert files_of(plan) == [[a[0], b[0], a[1], b[1]] for a, b in zip(early, late, strict=True)]


@given(st.data())
def test_no_true_fix_puts_a_shot_of_a_short_round_into_another_series(data):
    series = list("ABCDEFG")
    taken = sorted(data.draw(st.sets(st.sampled_from(series), min_size=1)))
    moved = {name: name for name in data.draw(st.sets(st.sampled_from(taken)))}
    placed = in_order([Shot(name, None) for name in taken], series, moved)
    assert all(shot == name for shot, name in placed.items())


PIECES = "tray day IMG_ am pm May 1 2 0001 9999 31-05 2024-05-01 01.02.24 _ - /x é ٣ ² ("


@given(
    st.dictionaries(
        st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=5).map("".join),
        st.none() | st.datetimes(datetime(1999, 1, 1), datetime(2025, 1, 1)),
        min_size=1,
        max_size=8,
    )
)
def test_any_names_are_each_placed_or_left_out_once_whatever_is_answered(captured):
    files = tuple(ImageFile(Path(f"a/x{name}.jpg"), f"x{name}.jpg") for name in captured)
    headers = tuple(Header("", time) for time in captured.values())
    plans = [Plan(Survey(Path("a"), files, headers, (), {}), Choices())]
    for plan in plans:
        shots = [shot for own in plan.cells().values() for shot in own]
        shots += [x.shot for x in plan.left_out]
        assert sorted(shot.name for shot in shots) == sorted(file.name for file in files)
        assert all(plan.warnings)
        assert len(plans) < 500, "an answer does not settle its question"
        plans += [plan.answer(x) for question in plan.questions[:1] for x in question.answers]


def test_the_sheet_can_name_each_image_s_series(folder, shoot, tmp_path):
    trays = shoot("IMG_{count:04}.JPG")
    rows = [f"{x.lower()[:-4]},tray{at}" for at, own in enumerate(trays, 1) for x in own]
    (tmp_path / "s.csv").write_text("\n".join(["File name,Tray", *rows[1:], "IMG_0015,tray1"]))
    plan = plan_series([folder], sheet=read_sheet(tmp_path / "s.csv"))
    assert plan.by is By.SHEET
    assert files_of(plan) == [trays[0][1:], trays[1], trays[2][:-1]]
    assert [x.shot.name for x in plan.left_out] == ["IMG_0004.JPG", "IMG_0015.JPG"]


def test_fixes_are_remembered_when_the_folder_moves_and_grows(folder, shoot, tmp_path):
    trays = shoot("tray{tray}/IMG_{count}.jpg", exif=True, days=(1, 2, 3))
    plan = plan_series([folder]).rename("tray1", "dry").drop([trays[2][0]])
    plan = plan.move([trays[1][1]], "dry").retime(trays[1][1], datetime(2024, 5, 1))
    with Project(tmp_path / "p.leafseg", create=True) as project:
        save_plan(project, plan)
    one, two, three = shoot("tray{tray}/IMG_{count}.jpg", exif=True)
    copy = shutil.copytree(folder, tmp_path / "another")
    assert plan_series([copy], project=project.path).names == TRAYS
    later = plan_series([folder.rename(tmp_path / "renamed")], project=project.path)
    assert later.names == ("dry", "tray2", "tray3")
    assert files_of(later) == [[two[1], *one], [two[0], *two[2:]], three[1:]]
    restored = later.restore([two[1], three[0]]).retime(two[1], None)
    assert files_of(restored) == [one, two, three]


def test_a_new_rule_replaces_the_remembered_one(folder, shoot, tmp_path):
    trays = shoot("tray{tray}_day{day}.jpg")
    with Project(tmp_path / "p.leafseg", create=True) as project:
        save_plan(project, plan_series([folder], Choices(order=("a", "b"))))
        assert files_of(plan_series([folder], Choices(parts=(1,)), project=project)) == trays


def test_each_stack_is_a_series(folder):
    folder.mkdir()
    for name in "a.tif", "b.tif":
        tifffile.imwrite(folder / name, np.full((5, 20, 20), 21, "f4"), photometric="minisblack")
    clock = Choices(start=datetime(2024, 5, 1), interval=timedelta(hours=1))
    plan = plan_series([folder], clock).rename("b.tif", "dry")
    with plan.series[1].open() as frames:
        assert (frames.name, len(frames)) == ("dry", 5)
        assert frames.sources[2].time == "2024-05-01T02:00:00"
    with pytest.raises(LeafsegError, match="by itself"):
        plan.move(["a.tif"], "dry")


def test_impossible_fixes_are_refused(folder, shoot):
    trays = shoot("tray{tray}/{day}.jpg")
    plan = plan_series([folder])
    for fix, message in (
        (lambda: plan.rename("tray1", "tray2"), "already"),
        (lambda: plan.rename("tray9", "x"), "no series tray9"),
        (lambda: plan.move(trays[0], " "), "needs a name"),
        (lambda: plan.drop(["x.jpg"]), "none of the frames"),
        (lambda: plan.images_named("1.jpg"), "may be any of"),
        (lambda: plan.choose(by=By.SHEET), "columns image and series"),
        (lambda: plan.choose(parts=(7,)).require_answers(), "too few parts"),
    ):
        with pytest.raises(LeafsegError, match=message):
            fix()
