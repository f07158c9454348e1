"""However a batch is stopped, the same call ends with the results of an unbroken one."""

import sys
import time

import psutil
import pytest

from napari_leafseg.batch import Workers
from napari_leafseg.io.store.database import ProjectInUse
from napari_leafseg.io.store.project import Project
from napari_leafseg.progress import Cancelled

KINDS = pytest.mark.parametrize(("command", "out"), [("segment", "stills"), ("track", "tracked")])


@KINDS
def test_cancelled_after_every_second_image(lab, command, out):
    saved, fractions = [], []

    def note(entry, frame):
        saved.append(entry.name)
        if len(saved) % 2 == 0:
            raise Cancelled

    def cancel_the_export(fraction):
        if any((lab.folder / "broken").glob("overlays/*/*.jpg")):
            raise Cancelled

    run = getattr(lab, command)
    images = {row["image"] for row in lab.rows(f"{out}/plants.csv")}
    for _ in range(len(images) // 2 + 1):
        with pytest.raises(Cancelled):
            run("broken", on_frame=note, progress=cancel_the_export)
    assert run("broken", on_frame=note, progress=fractions.append).kept == len(images)
    assert sorted(saved) == sorted(images)
    assert lab.results("broken") == lab.results(out)
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


def test_two_processes_track_as_one_does(lab):
    lab.track("spread", workers=Workers(2))
    assert lab.results("spread") == lab.results("tracked")


def test_a_kill_loses_no_image(lab):
    out = lab.folder / "broken"
    words = "segment", lab.photos, "--out", out, "--workers", "2"
    with psutil.Popen([sys.executable, "-m", "napari_leafseg", *words]) as command:
        while not saved_in(out / "project.leafseg"):
            assert command.poll() is None
            time.sleep(0.02)
        workers = command.children()
        command.kill()
    assert len(workers) == 2
    (out / ".leafseg-0123456789ab.csv").write_text("what a kill leaves of a table")
    assert lab.segment("broken").kept > 0
    assert lab.results("broken") == lab.results("stills")


def test_a_second_batch_into_one_folder_is_refused(lab):
    with Project(lab.folder / "stills/project.leafseg"), pytest.raises(ProjectInUse):
        lab.segment()


def saved_in(path):
    if not path.exists():
        return False
    with Project(path, read_only=True) as project:
        return any(entry.run for entry in project.entries())
