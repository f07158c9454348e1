import shlex
import sys
from datetime import datetime

import pytest

from napari_leafseg import cli
from napari_leafseg.cli.experiment import GroupingOptions, TrayOptions
from napari_leafseg.io.experiments.grouping import save_plan
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.choices import Choices
from napari_leafseg.traits.scale import Line, Pitch, PixelSize


@pytest.fixture
def leafseg(folder, monkeypatch, capsys):
    def run(options="", command="plan"):
        monkeypatch.setattr(sys, "argv", ["leafseg", command, str(folder), *shlex.split(options)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, " ".join(" ".join(capsys.readouterr()).split())

    return run


def test_each_question_names_the_option_that_answers_it(shoot, leafseg):
    shoot("{time:%d-%m-%Y}/IMG_{count}.jpg", days=(3, 4, 5, 6), skip=[(2, 4)])
    options = ""
    for option in "--date-order dmy", "--order 3", "--leave-out 02-06-2024/IMG_13.jpg..":
        status, said = leafseg(options)
        assert status == 1
        options += " " + " ".join(said[said.index(option) :].split()[:2])
    status, said = leafseg(options)
    assert status == 0
    assert "3 series, by shooting order 1 3 images 2024-06-01 to 2024-06-04" in said


def test_fixes_name_an_image_by_the_end_of_its_path(shoot, leafseg):
    shoot("tray{tray}/IMG_{count}.jpg", exif=True, days=(1, 2))
    fixes = "--rename tray1=dry --move IMG_5=dry --taken img_5.jpg=2024-05-01 --leave-out IMG_9"
    status, said = leafseg(f"{fixes} --all")
    assert status == 0
    assert "dry 3 images 2024-05-01 to 2024-05-31 tray2/IMG_5.jpg to tray1/IMG_7.jpg" in said
    assert "Left out: tray3/IMG_9.jpg" in said


@pytest.mark.parametrize("pattern", ["tray{tray}/{day}.jpg", "tray{tray}_A1/{day}.jpg"])
def test_the_sheet_is_checked_against_the_series_before_a_run(shoot, leafseg, tmp_path, pattern):
    shoot(pattern, exif=True)
    (sheet := tmp_path / "s.csv").write_text("tray,pot,genotype\n1,A1,a\n2,A1,b\n2,a1,c\n7,A2,d")
    status, said = leafseg(f"--sheet {shlex.quote(str(sheet))}")
    assert status == 0
    assert "line 5: no series is called 7." in said
    assert "A1 (lines 3, 4)" in said
    assert "No row matches tray3" in said


def test_the_same_options_can_be_given_again_and_undone(folder, shoot, tmp_path):
    shoot("tray{tray}/IMG_{count}.jpg", exif=True)
    options = GroupingOptions("one", rename=["trial=all"], taken=["IMG_4=2024-07-01"])
    with Project(tmp_path / "p.leafseg", create=True) as project:
        save_plan(project, options.plan([folder], Choices()))
    assert options.plan([folder], Choices(), project=project.path).names == ("all",)
    undone = GroupingOptions("auto", restore=["IMG_4"]).plan(
        [folder], Choices(), project=project.path
    )
    assert undone.names == ("tray1", "tray2", "tray3")
    assert undone.series[0].shots[0].time == datetime(2024, 5, 30, 9, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--order a,a", "--order: 'a,a' is neither"),
        ("--order 3 --group-by folder", "only one of"),
        ("--move IMG_4", "--move: IMG_4 is not of the form IMAGE=SERIES"),
        ("--leave-out IMG_99", "IMG_99 is none of the frames"),
        ("--taken IMG_4=noon", "--taken: noon is not a time"),
        ("--sheet-tab Plants", "give the sample sheet too"),
        ("--pots 4", "--pots: '4' is no size"),
        ("--pitch 50 --mm-per-pixel 0.1", "only one of"),
        ("--pitch 50 --pots none", "needs a pot grid"),
        ("--mm-per-pixel 0", "above 0"),
        ("--mm-per-pixel small", "'small' is no length"),
    ],
)
def test_a_bad_option_is_named_before_anything_is_written(
    shoot, leafseg, tmp_path, options, message
):
    shoot("tray{tray}/IMG_{count}.jpg", days=[1])
    status, said = leafseg(f"{options} --out {shlex.quote(str(tmp_path / 'out'))}", "track")
    assert (status, message in said) == (2, True), said
    assert not (tmp_path / "out").exists()


def test_each_way_to_give_a_scale():
    assert TrayOptions("4x5").scale() is None
    assert TrayOptions(pitch="50x60").scale() == Pitch(50, 60)
    assert TrayOptions(mm_per_pixel="0,2").scale() == PixelSize(0.2)
    assert TrayOptions(scale_line="1,2,1,102,30").scale() == Line((1, 2), (1, 102), 30)
