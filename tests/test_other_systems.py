"""What differs on Windows and macOS, as far as it can be brought about on any system."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.models import default_model, load_model, save_model
from napari_leafseg.io.samples import sample_image

ROOT = Path(__file__).resolve().parents[1]


def test_a_plan_is_written_to_a_file_whose_code_page_lacks_a_name(tmp_path):
    for series in "Šárka", "植物":
        (tmp_path / series).mkdir()
        shutil.copy(sample_image("rosette"), tmp_path / series)
    done = subprocess.run(
        [sys.executable, "-m", "napari_leafseg", "plan", tmp_path],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert done.returncode == 0, done.stderr
    assert "Šárka" in done.stdout and r"\u690d\u7269" in done.stdout


def test_a_runtime_that_cannot_be_loaded_is_not_blamed_on_the_model(tmp_path, monkeypatch):
    save_model(default_model(), path := tmp_path / "sound.leafmodel")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(LeafsegError, match=r"ONNX Runtime cannot be loaded.*PyQt6"):
        load_model(path)


@pytest.mark.parametrize(
    ("system", "machine", "qt"),
    [
        ("win32", "AMD64", "pyqt6"),
        ("darwin", "arm64", "pyqt5"),
        ("linux", "x86_64", "pyqt5"),
        ("linux", "aarch64", "pyqt6"),
    ],
)
def test_each_system_gets_one_qt_that_works_there(system, machine, qt):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [
        name.lower()
        for needed in map(Requirement, project["optional-dependencies"]["gui"])
        if needed.marker.evaluate({"sys_platform": system, "platform_machine": machine})
        for name in (needed.name, *needed.extras)
    ]
    assert {"pyqt5", "pyqt6"}.intersection(wanted) == {qt}
