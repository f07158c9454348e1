import os
from pathlib import Path

import pytest
from PIL import Image
from qtpy.QtWidgets import QFileDialog

from napari_leafseg.gui.launch import open_in
from napari_leafseg.io.store.intake import add_image
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Frame, Plant


@pytest.fixture
def original(tmp_path, round_leaf, monkeypatch):
    """A project that the system calls read-only. Root would pass over real rights."""
    path = tmp_path.resolve() / "archive/project.leafseg"
    leaves = round_leaf(1, (30, 25)), round_leaf(2, (30, 55))
    frame = Frame((60, 80), (Plant(1, (30, 40)),), leaves)
    with Project(path, create=True) as project:
        Image.new("RGB", (80, 60), "brown").save(photo := path.with_name("a.png"))
        project.write_frame(add_image(project, photo, frame.shape).id, frame)
    access = os.access
    monkeypatch.setattr(os, "access", lambda at, *more: Path(at) != path and access(at, *more))
    return path


def test_a_read_only_project_is_corrected_in_a_copy(user, original, tmp_path, monkeypatch):
    panel = user.steps.images.read_only
    assert panel.isHidden()
    open_in(user.viewer, original)
    assert "read-only" in panel.notice.text()

    (taken := tmp_path / "taken").mkdir()
    (taken / original.name).write_text("another project")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(taken))
    assert "has a project already" in user.run(panel.job)
    assert (taken / original.name).read_text() == "another project"

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *args: str(tmp_path))
    user.run(panel.job)
    user.wait(lambda: user.result is not None)
    assert panel.isHidden()
    user.check_layers()
    user.result.outlines.layer.remove([0])
    for path, count in (original, 2), (tmp_path / original.name, 1):
        with Project(path, read_only=True) as project:
            assert project.leaf_count(1) == count
            assert project.entry(1).path == original.with_name("a.png")
