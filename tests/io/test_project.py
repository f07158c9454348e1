import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.store.database import ProjectInUse
from napari_leafseg.io.store.entries import Run, State
from napari_leafseg.io.store.intake import add_array, add_image
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.relocating import editable_copy, read_only_project
from napari_leafseg.leaves import Frame, Plant

IMAGE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


@pytest.fixture
def frame(round_leaf):
    leaves = round_leaf(2, (20, 20), confidence=0.25), round_leaf(5, (30, 50), depth=2, manual=True)
    plants = (Plant(1, (25.5, 35.25), manual=True),)
    return Frame((60, 80), plants, leaves, round_leaf(0, (50, 10), 4).pixels)


@pytest.fixture
def path(tmp_path, frame):
    """A closed project whose frame 1 shows photo.png."""
    folder = tmp_path / "lab #1"
    with Project(folder / "a.leafseg", create=True) as project:
        Image.fromarray(IMAGE).save(folder / "photo.png")
        entry = add_image(project, folder / "photo.png", IMAGE.shape)
        run = Run(project.store_model(b"model", "mine"), {"method": "full"})
        project.write_frame(entry.id, frame, run)
        project.update_settings(edge=2)
    return project.path


def test_everything_reopens_equal(path, frame):
    with Project(path) as project:
        saved, (entry,) = project.read_frame(1), project.entries()
        assert project.read_model(entry.run.model) == b"model"
        assert (entry.run.settings, project.settings()) == ({"method": "full"}, {"edge": 2})
    assert saved.plants == frame.plants
    np.testing.assert_array_equal(saved.labels(), frame.labels())
    np.testing.assert_array_equal(saved.rejected.points, frame.rejected.points)
    for ours, theirs in zip(saved.leaves, frame.leaves, strict=True):
        for name in ("id", "plant", "outline", "landmarks", "depth", "confidence", "manual"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_ids_of_deleted_leaves_stay_used(path):
    with Project(path) as project:
        project.write_frame(1, Frame((60, 80)))
        assert project.read_frame(1).leaves == ()
        assert project.next_ids(1) == (2, 6)


def test_an_array_is_stored_inside_once(path):
    image = IMAGE[::2, :, 0] / np.float32(7)
    with Project(path) as project:
        entry = add_array(project, image, "photo.png")
        assert add_array(project, image.copy(), "renamed") == entry
        assert entry.name == "photo (2).png"
        np.testing.assert_array_equal(project.read_image(entry.id), image)


def test_project_moves_with_its_images_and_copies_find_them(path, tmp_path):
    moved = shutil.move(path.parent, tmp_path / "moved")
    with Project(moved / path.name) as project:
        project.copy_to(tmp_path / "deep/er/copy.leafseg")
    with Project(tmp_path / "deep/er/copy.leafseg") as copy:
        np.testing.assert_array_equal(copy.read_image(1), IMAGE)


def test_a_renamed_image_keeps_its_leaves(path):
    renamed = path.with_name("photo.png").rename(path.with_name("better.png"))
    with Project(path) as project:
        entry = add_image(project, renamed, IMAGE.shape)
        assert (entry.id, entry.name, entry.state) == (1, "better.png", State.SEGMENTED)


def test_a_copied_image_is_the_same_one_only_under_the_same_name(path, tmp_path):
    photo = path.with_name("photo.png")
    with Project(path) as project:
        assert add_image(project, shutil.copy(photo, tmp_path), IMAGE.shape).id == 1
        assert add_image(project, shutil.copy(photo, tmp_path / "twin.png"), IMAGE.shape).id == 2


def test_a_changed_image_is_stale_and_keeps_its_corrections(path):
    photo = path.with_name("photo.png")
    Image.fromarray(IMAGE[::-1]).save(photo)
    with Project(path) as project:
        with pytest.raises(LeafsegError, match=r"photo\.png has changed"):
            project.read_image(1)
        assert add_image(project, photo, IMAGE.shape).state is State.STALE
        Image.fromarray(IMAGE[:30]).save(photo)
        with pytest.raises(LeafsegError, match="another size"):
            add_image(project, photo, (30, 80))
        assert len(project.read_frame(1).leaves) == 2


def test_a_failed_transaction_leaves_no_trace(path, frame):
    edited = replace(frame, leaves=(replace(frame.leaves[0], depth=9),))
    with Project(path) as project:
        with pytest.raises(KeyError), project.transaction():
            project.write_frame(1, edited)
            raise KeyError
        assert [leaf.depth for leaf in project.read_frame(1).leaves] == [0, 2]
        project.write_frame(1, edited)
        assert [leaf.depth for leaf in project.read_frame(1).leaves] == [9]


def test_a_full_disk_is_a_sentence_and_loses_nothing(path):
    with Project(path) as project:
        with project.transaction() as db:
            db.execute("PRAGMA max_page_count = 1")  # no more pages than it has
        with pytest.raises(LeafsegError, match="disk is full"):
            add_array(project, np.tile(np.random.default_rng(0).random(9000), (2, 1)), "big")
        assert len(project.entries()) == 1
        assert len(project.read_frame(1).leaves) == 2


def test_threads_share_a_project(path):
    with Project(path) as project, ThreadPoolExecutor(3) as pool:
        added = list(pool.map(lambda i: add_array(project, IMAGE + i, "a").id, range(9)))
        assert sorted(added) == list(range(2, 11))


def test_one_writer_and_any_readers(path):
    with Project(path):
        with pytest.raises(ProjectInUse):
            Project(path)
        with Project(path, read_only=True) as reader, pytest.raises(LeafsegError):
            reader.update_settings(edge=3)
    with Project(path) as project:
        assert project.settings() == {"edge": 2}


def test_a_kill_frees_the_lock_and_keeps_finished_edits(path):
    script = """
import sys
from napari_leafseg.io.store.project import Project
project = Project(sys.argv[1])
project.update_settings(edge=3)
with project.transaction():
    project.update_settings(edge=4, large="x" * 9_000_000)  # spills into the file
    print("writing", flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        assert writer.stdout.readline() == "writing\n"
        with pytest.raises(ProjectInUse):
            Project(path)
        writer.kill()
        writer.wait()
    for read_only in (True, False):
        with Project(path, read_only=read_only) as project:
            assert project.settings() == {"edge": 3}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("PRAGMA user_version = 2", "newer"),
        ("PRAGMA application_id = 7", "not a LeafSeg project"),
        (lambda data: b"", "not a LeafSeg project"),
        (lambda data: data[:9000], "damaged"),
        (lambda data: data[:8192] + b"\xff" * (len(data) - 8192), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_untouched(path, spoil, message):
    if isinstance(spoil, str):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(spoil)
    else:
        path.write_bytes(spoil(path.read_bytes()))
    before = path.read_bytes()
    with pytest.raises(LeafsegError, match=message):
        Project(path, create=True)
    assert path.read_bytes() == before


def test_a_read_only_project_is_copied_to_where_it_can_change(path, without_special_rights):
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        archive, desk = Path(first).resolve(), Path(second)
        shutil.copy(path.with_name("photo.png"), archive)
        original = shutil.copy(path, archive / "project.leafseg")
        assert read_only_project(archive) is None
        original.chmod(0o444)
        archive.chmod(0o555)
        desk.chmod(0o777)
        with without_special_rights():
            assert read_only_project(archive) == read_only_project(archive / "a.png") == original
            copy = editable_copy(original, desk)
        with Project(copy) as project:
            project.update_settings(edge=5)
            np.testing.assert_array_equal(project.read_image(1), IMAGE)
        assert original.read_bytes() == path.read_bytes()


def test_damage_in_a_large_project_shows_when_it_is_read(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE models SET data = zeroblob(21000000)")
        connection.execute("UPDATE leaves SET pixels = substr(pixels, 1, 30)")
    with Project(path) as project, pytest.raises(LeafsegError, match=r"a\.leafseg is damaged"):
        project.read_frame(1)


def test_opening_a_missing_project_creates_nothing(tmp_path):
    with pytest.raises(LeafsegError, match=r"typo\.leafseg"):
        Project(tmp_path / "typo.leafseg")
    assert not list(tmp_path.iterdir())
