"""All that lies around the tracker, whose place a scripted one takes."""

import csv
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from napari_leafseg import cli, series
from napari_leafseg.batch import resuming, track_files
from napari_leafseg.io.models import default_model
from napari_leafseg.io.output.rows import SeriesRows
from napari_leafseg.io.store.entries import State
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.timelapse.sequences import array_sequence, open_sequence
from napari_leafseg.leaves import Frame, Plant, Tracked
from napari_leafseg.progress import Cancelled

COUNT = 6


def scene(step):
    """Everything moves one column a frame. The leaves are 21.5 and 22.5 °C, on 25.25."""
    image = np.full((60, 90), 25.25, np.float32)
    image[10:30, 10:30], image[10:30, 35:55] = 21.5, 22.5
    image[45:55, 10:16], image[45:55, 30:36] = 20.5, 24.5
    return np.roll(image, step, 1)


@pytest.fixture(autouse=True)
def scripted(monkeypatch, round_leaf, tmp_path):
    """The second leaf is hidden in frame 3. Ids differ from run to run, unless there is a start."""
    runs = []

    def track(images, model, *, method, start, references):
        runs.append(None)
        ids = [leaf.id for leaf in start.leaves] if start else [len(runs) * 10, len(runs) * 10 + 1]
        origin = None
        for image in images:
            if image is None:
                yield Tracked(Frame((0, 0)), None)
                continue
            step = int(image[20].argmin()) - 10
            origin = step if origin is None else origin
            leaves = [round_leaf(i, (20, c + step), 8) for i, c in zip(ids, (20, 45), strict=False)]
            frame = Frame(
                image.shape, (Plant(1, (20, 32 + step)),), tuple(leaves[: 2 - (step == 3)])
            )
            yield Tracked(frame, np.array([[1, 0, 0], [0, 1, step - origin], [0, 0, 1.0]]))

    monkeypatch.setattr(series, "track", track)
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("day.tif", np.stack([scene(step) for step in range(COUNT)]))


@pytest.fixture
def leafseg(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["leafseg", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def column(name, table="out/leaves.csv", **where):
    rows = csv.DictReader(Path(table).read_text("utf-8").splitlines())
    return [row[name] for row in rows if all(row[k] == str(v) for k, v in where.items())]


def test_a_stack_with_moving_references_and_a_logger(leafseg):
    Path("log.csv").write_text("time,air\n2024-05-01 08:00,20\n2024-05-01 09:00,26\n")
    regions = "--reference wet=45,10,54,15 --reference dry=45,30,54,35"
    clock = "--start 2024-05-01T08:00 --interval 10min --logger log.csv"
    assert leafseg(f"track day.tif --out out {regions} {clock}")[0] == 0
    assert column("cwsi", leaf=1) == ["0.2500"] * COUNT
    assert column("temp_minus_air_c", leaf=1, frame=2) == ["-0.5000"]
    assert column("status", leaf=2) == ["ok", "ok", "ok", "lost", "ok", "ok"]
    assert column("temp_mean_c", leaf=2, frame=3) == column("area_px", leaf=2, frame=3) == [""]
    assert tifffile.imread("out/labels/day.tif")[:, 20, 48].tolist() == [2, 2, 2, 0, 2, 2]
    assert len(list(Path("out/overlays/day").iterdir())) == COUNT
    assert json.loads(Path("out/run.json").read_bytes())["series"][0]["unit"] == "celsius"
    assert leafseg("export out --out again")[0] == 0
    assert Path("again/leaves.csv").read_bytes() == Path("out/leaves.csv").read_bytes()
    assert '"track_dice": 100.0' in leafseg("evaluate again out/labels/day.tif --tracks")[1]


def test_a_corrupt_frame_is_named_and_is_no_empty_pot(leafseg):
    Path("day").mkdir()
    for step in range(3):
        tifffile.imwrite(f"day/{step + 9}.tif", scene(step))
    Path("day/10.tif").write_text("?")
    status, said = leafseg("track day --out out")
    assert (status, said.count("10.tif")) == (1, 1)
    assert column("leaf_count", "out/plants.csv") == ["2", "", "2"]
    assert column("note", leaf=1) == ["", "unreadable image", ""]
    np.testing.assert_array_equal(tifffile.imread("out/labels/10.tif"), np.zeros((60, 90)))
    Path("day/10.tif").unlink()
    Path("day").rename("moved")
    assert leafseg("track moved --out out")[0] == 0
    assert column("image", leaf=1) == ["9.tif", "11.tif"]


def test_tracking_again_keeps_ids_and_corrections(leafseg, round_leaf):
    leafseg("track day.tif --out out")
    with Project(Path("out/project.leafseg")) as project:
        entry = project.entries()[4]
        frame = project.read_frame(entry.id)
        hers = round_leaf(1, (20, 24), 5, manual=True)
        project.write_frame(
            entry.id, replace(frame, leaves=(hers,), rejected=frame.leaves[1].pixels)
        )
    assert leafseg("track day.tif --out out")[0] == 0
    assert column("leaf") == ["1", "2"] * COUNT
    assert column("area_px", frame=4) == [str(hers.pixels.area), ""]


def test_the_ids_of_init_are_kept(leafseg):
    tifffile.imwrite(
        "init.tif", np.select([scene(2) == 21.5, scene(2) == 22.5], [7, 300]).astype("u2")
    )
    assert leafseg("track day.tif --out out --init init.tif --first 2 --last 4")[0] == 0
    assert column("leaf") == ["7", "300"] * 3
    assert tifffile.imread("out/labels/day.tif")[:, 20, 22].tolist() == [0, 0, 7, 7, 7, 0]


def test_a_cancelled_run_keeps_its_frames_and_the_next_goes_on_from_them():
    def cancel(entry, frame):
        if entry.position == 1:
            raise Cancelled

    sequence = array_sequence(tifffile.imread("day.tif"), "layer")
    with Project(Path("a.leafseg"), create=True) as project:
        arguments = project, (key := add_sequence(project, sequence)), sequence, default_model()
        with pytest.raises(Cancelled):
            series.track_series(*arguments, on_frame=cancel)
        assert [e.state for e in project.entries()] == [State.SEGMENTED] * 2 + [State.NEW] * 4
        assert add_sequence(project, sequence) == key
        series.track_series(*arguments, frames=range(2, COUNT))
        assert project.entries()[5].matrix[1, 2] == 5
        last = list(SeriesRows(project, key))[-1]
        assert [(row["leaf"], row["temp_mean_c"]) for row in last.leaves] == [(1, 21.5), (2, 22.5)]


@pytest.mark.parametrize(("longest", "first_read"), [(5, 0), (4, 2)])
def test_a_long_series_goes_on_from_its_saved_leaves(monkeypatch, longest, first_read):
    monkeypatch.setattr(resuming, "LONGEST_REPLAY", 2)
    monkeypatch.setattr(resuming, "LONGEST_FOR_ONE_PLANT", longest)
    monkeypatch.setattr(resuming, "RUN_UP", 3)
    track, read, saved = series.track, [], []

    def cancel(entry, frame):
        if entry.position == 4:
            raise Cancelled

    def watched(images, model, **options):
        return track((read.append(image) or image for image in images), model, **options)

    with open_sequence(Path("day.tif")) as sequence:
        track_files(sequence, Path("unbroken"))
        with pytest.raises(Cancelled):
            track_files(sequence, Path("out"), on_frame=cancel)
        monkeypatch.setattr(series, "track", watched)
        track_files(sequence, Path("out"), on_frame=lambda entry, _: saved.append(entry.position))
    assert (len(read), saved) == (COUNT - first_read, [5])
    assert Path("out/leaves.csv").read_bytes() == Path("unbroken/leaves.csv").read_bytes()


def test_a_changed_stack_is_not_measured_with_old_leaves(leafseg):
    with open_sequence(Path("day.tif")) as sequence:
        track_files(sequence, Path("out"))
    tifffile.imwrite("day.tif", np.stack([scene(0)] * COUNT))
    status, said = leafseg("export out --out out")
    assert (status, said.count("has changed")) == (1, 1)


def test_settings_that_a_second_run_drops_are_named(leafseg):
    options = "--unit celsius --start 2024-05-01T08:00 --interval 1h"
    assert "Warning" not in leafseg(f"track day.tif --out out {options}")[1]
    assert "Warning" not in leafseg(f"track day.tif --out out {options} --first 3")[1]
    assert "has them now: unit." in leafseg("track day.tif --out out --first 3")[1]
    assert column("time", leaf=1, frame=5) == ["2024-05-01T13:00:00"]


def test_a_zoom_and_a_lack_of_leaves_are_reported(leafseg, monkeypatch):
    def track(images, model, **options):
        for index, image in enumerate(images):
            yield Tracked(Frame(image.shape), np.diag([1, 1, 1 / 1.2 if index > 3 else 1]))

    monkeypatch.setattr(series, "track", track)
    said = leafseg("track day.tif --out out")[1]
    assert "areas in frame 4 look 1.44 times" in said
    assert "No leaves were found" in said


def test_measure_takes_labels_as_given(leafseg):
    labels = np.zeros((60, 90), np.uint16)
    labels[12:28, 16:28], labels[0, 89], labels[59, 0], labels[40, 40] = 5, 9, 9, 700
    tifffile.imwrite("mask.tif", labels)
    np.savetxt("still.csv", scene(0), delimiter=";")
    assert leafseg("measure day.tif still.csv --labels mask.tif --out out")[0] == 0
    assert column("temp_mean_c", leaf=5) == ["21.5000"] * (COUNT + 1)
    assert column("area_px", leaf=9, image="still.csv") == ["2"]
    np.testing.assert_array_equal(tifffile.imread("out/labels/day.tif"), [labels] * COUNT)


def test_measure_gives_a_folder_the_times_that_are_typed(leafseg):
    Path("day").mkdir()
    for number in 9, 10, 11:
        np.savetxt(f"day/{number}.csv", scene(0), delimiter=";")
    Path("day/genotypes.csv").write_text("plant,genotype\n1,Col-0\n")
    tifffile.imwrite("mask.tif", (scene(0) == 21.5).astype("u2"))
    for hour in "07", "08":
        clock = f"--start 2024-05-01T{hour}:00 --interval 10min"
        assert leafseg(f"measure day --labels mask.tif --out out {clock}")[0] == 0
    assert column("time") == [f"2024-05-01T08:{minute}0:00" for minute in range(3)]


def test_measure_reports_an_unset_clock_and_a_recording(leafseg):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2000:01:01 00:05:00"
    Image.new("RGB", (90, 60)).save("a.jpg", exif=exif)
    tifffile.imwrite("mask.tif", (scene(0) == 21.5).astype("u2"))
    assert "not set for a.jpg" in leafseg("measure a.jpg --labels mask.tif --out out")[1]
    Path("films").mkdir()
    Path("films/a.seq").write_text("FFF")
    assert "export every frame" in leafseg("measure films --labels mask.tif --out out")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--last 6", "from 0 to 5"),
        ("--interval 10min", "time of the first frame"),
        ("--interval 10", "with its unit"),
        ("--emissivity 95", "from 0.01 to 1"),
        ("--scale 0.04", "Check the scale"),
        ("--reference wet=1,2,3", "rows and columns"),
        ("--init day.tif", "labels of frame 0 alone"),
        ("--workers 0", "1 or more"),
        ("--logger gone.csv", "gone.csv"),
    ],
)
def test_mistakes_get_a_sentence(leafseg, options, message):
    status, said = leafseg(f"track day.tif --out out {options}")
    assert (status != 0, message in said, Path("out").exists()) == (True, True, False), said
