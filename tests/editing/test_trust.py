"""Kills, full disks, second windows, moved and changed files, and tables that must not lag."""

import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_leafseg import batch, cli
from napari_leafseg.editing.albums import list_images
from napari_leafseg.editing.marks import accept, exclude, renumber, set_checked
from napari_leafseg.editing.review import Reason, accept_doubt, review_queue
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.stages import Stage, position_of, stages_of
from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.imaging.units import Thermal, Unit
from napari_leafseg.io.store.database import ProjectInUse
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.relocating import missing_images, relocate
from napari_leafseg.io.upkeep import tables_lag, update_tables
from napari_leafseg.leaves import Target

EDITOR = """
import sys
from itertools import count
from pathlib import Path
from napari_leafseg.editing.footage import footage_at
from napari_leafseg.editing.marks import renumber
from napari_leafseg.editing.session import Session
from napari_leafseg.editing.timelapse import TimeLapse

lapse = TimeLapse(footage_at(Path(sys.argv[1])), Session())
lapse.attach()
document = lapse.document(0)
while True:
    print(renumber(document, document.frame.leaves[-1].id, onwards=True), flush=True)
"""


def save_photo(path, seed):
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (100, 120, 3), np.uint8)).save(
        path
    )


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path.resolve() / "lab/photos"
    folder.mkdir(parents=True)
    for seed, name in enumerate("abc"):
        save_photo(folder / f"{name}.png", seed)
    return folder


@pytest.fixture
def segment(monkeypatch, frame, photos):
    """Run `leafseg segment` with a segmenter that finds `frame`."""
    monkeypatch.setattr(batch.stills, "segment", lambda *args, **kwargs: frame)
    return lambda: batch.segment_files([photos], photos.parent / "out")


@pytest.fixture
def out(segment):
    return segment().project.parent


def opened(path, session, position=0):
    return session.document(list_images(path)[position].load(session)[1])


def table(out, *columns, name="leaves.csv", image="a.png"):
    rows = csv.DictReader((out / name).read_text("utf-8").splitlines())
    return [" ".join(map(row.get, columns)).strip() for row in rows if row["image"] == image]


def test_a_kill_at_any_moment_keeps_every_finished_edit_and_no_half_of_one(
    lapse, run, folder, session
):
    run(lapse)
    session.close()
    for delay in np.random.default_rng(0).uniform(0, 0.1, 6):
        command = [sys.executable, "-c", EDITOR, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as editor:
            first = editor.stdout.readline()
            time.sleep(delay)
            editor.kill()
            finished = int((first + editor.stdout.read()).split()[-1])
        with Project(folder / "project.leafseg") as project:
            frames = [project.read_frame(entry.id) for entry in project.entries()]
        ids = {tuple(leaf.id for leaf in frame.leaves) for frame in frames}
        assert ids in ({(1, 2, finished)}, {(1, 2, finished + 1)})


def test_a_full_disk_refuses_the_edit_and_takes_it_once_there_is_room(document):
    angles = np.linspace(0, 6, 5000)
    large = [(80, 100) + 9 * np.column_stack([np.sin(angles), np.cos(angles)])]
    store, before, last = document.project.store, document.frame, document.next_undo
    with store.transaction() as db:
        db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(LeafsegError, match=r"plant\.leafseg: the disk is full"):
        document.edit_outlines(drawn=large, deleted=[1])
    assert (document.frame, document.next_undo) == (before, last)
    np.testing.assert_array_equal(store.read_frame(document.frame_id).labels(), before.labels())
    with store.transaction() as db:
        db.execute("PRAGMA max_page_count = 100000")
    document.edit_outlines(drawn=large, deleted=[1])
    assert [leaf.id for leaf in store.read_frame(document.frame_id).leaves] == [2, 3, 4]


def test_a_read_only_folder_is_a_sentence_and_can_still_be_read(
    out, session, without_special_rights
):
    with TemporaryDirectory() as name:
        path = Path(shutil.copy(out / "project.leafseg", name))
        before = path.read_bytes()
        path.chmod(0o444)
        path.parent.chmod(0o555)
        with without_special_rights():
            with pytest.raises(LeafsegError, match="read-only"):
                session.project(path).store.update_settings(edge=1)
            with session.reading(path) as project:
                assert len(project.read_frame(1).leaves) == 3
        session.close()
        assert path.read_bytes() == before


def test_a_second_window_or_command_waits_for_the_first(out, session, segment):
    opened(out, session).edit_outlines(deleted=[1])
    second = Session()
    for attempt in segment, lambda: opened(out, second):
        with pytest.raises(ProjectInUse, match="another window"):
            attempt()
    session.close()
    assert [leaf.id for leaf in opened(out, second).frame.leaves] == [2, 3]
    second.close()


def test_a_project_that_moves_with_its_images_opens(out, session, tmp_path):
    moved = shutil.move(out.parent, tmp_path / "elsewhere") / "out"
    document = opened(moved, session)
    assert len(document.frame.leaves) == 3
    assert not (missing_images(document.project.store) or tables_lag(document.project.store))


def test_missing_images_are_found_by_their_content_alone(out, photos, session, tmp_path):
    drive = tmp_path / "drive"
    drive.mkdir()
    moved = shutil.move(photos, drive / "2024")
    (moved / "b.png").rename(moved / "renamed.png")
    save_photo(moved / "c.png", 9)
    store = session.project(out / "project.leafseg").store
    assert len(missing_images(store)) == 3
    result = relocate(store, drive)
    assert (result.found, result.different) == (["a.png", "b.png"], ["c.png"])
    assert str(result).startswith("Found 2 of 3")
    assert [entry.name for entry in missing_images(store)] == ["c.png"]
    assert len(opened(out, session, 1).frame.leaves) == 3


def test_export_looks_for_missing_images_where_it_is_told(out, photos, tmp_path, monkeypatch):
    def export(*options):
        anew = f"--out={tmp_path / 'anew'}"  # Frames that were exported before need no image.
        monkeypatch.setattr(sys, "argv", ["leafseg", "export", str(out), anew, *options])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code

    moved = shutil.move(photos, tmp_path / "drive")
    assert [export(), export(f"--images={moved}"), export()] == [1, 0, 0]


def test_corrections_of_a_changed_image_are_kept_and_flagged_until_it_is_checked(
    out, photos, session, segment
):
    document = opened(out, session)
    document.edit_outlines(deleted=[3])
    set_checked(document)
    session.close()
    save_photo(photos / "a.png", 9)
    with Project(out / "project.leafseg", read_only=True) as project:
        assert "has changed" in export_project(project, out)[0]
    assert table(out, "image_changed") == ["1", "1"]

    assert "a.png may have changed" in segment().warnings[0]
    assert table(out, "leaf", "accepted", "checked", "image_changed") == ["1 1 0 1", "2 1 0 1"]
    document, album = opened(out, session), list_images(out)
    (doubt,) = review_queue(document.project)
    assert (doubt.reasons, position_of(album, doubt.entry)) == ((Reason.IMAGE_CHANGED,), 0)
    assert stages_of(album, session)[0] is Stage.CHANGED
    accept_doubt(document, doubt)
    session.close()
    assert table(out, "checked", "image_changed") == ["1 0", "1 0"]


def test_marks_outlast_the_command_lines_next_run(out, session, segment):
    first, second, third = (opened(out, session, position) for position in range(3))
    accept(first, [1])
    renumber(first, 2, 9)
    exclude(first, Target.LEAF, [3], "=torn")
    set_checked(second)
    exclude(third, Target.FRAME, [], "blurred")
    session.close()
    assert not segment().failures
    assert table(out, "leaf", "status", "accepted", "renumbered", "excluded") == [
        "1 ok 1 0",
        "3 excluded 0 0 '=torn",
        "9 ok 0 1",
    ]
    plants = [
        table(out, "leaf_count", "checked", "excluded", name="plants.csv", image=f"{name}.png")
        for name in "abc"
    ]
    assert plants == [["2 0"], ["3 1"], ["0 blurred"]]
    assert stages_of(list_images(out), session) == ["segmented", "checked", "excluded"]


def test_a_folders_images_have_stages_before_and_after_there_is_a_project(photos, session):
    album = list_images(photos)
    assert stages_of(album, session) == ["new"] * 3
    document = opened(photos, session, 1)
    document.edit_outlines(drawn=[np.array([(5, 5), (5, 30), (30, 20.0)])])
    assert stages_of(album, session) == ["new", "segmented", "new"]
    assert position_of(album, document.project.store.entry(document.frame_id)) == 1
    document.undo()
    assert stages_of(album, session) == ["new"] * 3


def test_closing_rewrites_what_lags_as_a_full_export_would(out, session, tmp_path):
    document = opened(out, session)
    untouched = (out / "overlays/b.jpg").stat().st_mtime_ns
    assert not tables_lag(document.project.store)
    document.edit_outlines(deleted=[3])
    assert tables_lag(document.project.store)
    assert session.close() == []
    assert table(out, "leaf") == ["1", "2"]
    assert (out / "overlays/b.jpg").stat().st_mtime_ns == untouched
    with Project(out / "project.leafseg") as project:
        assert not tables_lag(project)
        export_project(project, tmp_path / "full")
    for name in "leaves.csv", "plants.csv", "labels/a.tif", "overlays/a.jpg":
        assert (out / name).read_bytes() == (tmp_path / "full" / name).read_bytes()


def test_a_table_that_another_program_holds_is_named(out, session, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "leaves.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    opened(out, session).edit_outlines(deleted=[3])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        (message,) = session.close()
    assert "leaves.csv" in message and "another program" in message
    assert table(out, "leaf") == ["1", "2", "3"]

    (out / ".~lock.leaves.csv#").touch()
    (message,) = update_tables(session.project(out / "project.leafseg").store)
    assert "leaves.csv is open in another program" in message
    assert table(out, "leaf") == ["1", "2"]


def test_temperatures_are_not_rewritten_away_while_a_frame_is_missing(lapse, run, folder):
    run(lapse)
    store = lapse.project.store
    export_project(store, folder)
    lapse.reopen(lapse.sequence.thermal, lapse.footage.clock)
    assert not tables_lag(store)
    exclude(lapse.document(0), Target.LEAF, [1], "shade", onwards=True)
    away = (folder / "3.tif").rename(folder.parent / "3.tif")
    with pytest.raises(LeafsegError, match=r"out of date.*3\.tif"):
        update_tables(store)
    away.rename(folder / "3.tif")
    assert update_tables(store) == []
    assert table(folder, "temp_mean_c", image="3.tif") == ["", "25.2500", "26.2500"]


def test_a_stills_unit_is_saved_refused_if_impossible_and_undone(tmp_path, celsius, session):
    tifffile.imwrite(tmp_path / "a.tif", celsius[0] + 30)
    (listed,) = list_images(tmp_path / "a.tif")
    document = session.document(listed.load(session)[1])
    with pytest.raises(LeafsegError, match="impossible"):
        document.configure(Thermal(Unit.KELVIN), document.measuring)
    document.configure(Thermal(Unit.FAHRENHEIT), document.measuring)
    assert listed.load(session)[0].celsius[0, 0] == pytest.approx((50.25 - 32) / 1.8, abs=1e-3)
    document.undo()
    assert listed.load(session)[0].celsius[0, 0] == 50.25
