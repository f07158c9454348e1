"""The set-up script, with the commands that it would run recorded instead."""

import importlib.util
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name in "run.py", ".python-version":
        (Path(__file__).parents[1] / name).copy_into(tmp_path)
    spec = importlib.util.spec_from_file_location("run", tmp_path / "run.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for path in (module.PYTHON, "pyproject.toml", "napari.yaml", "sample_data/a.png"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    module.commands, module.failing = [], []

    def record(command, **options):
        module.commands.append(" ".join(command))
        return any(text in module.commands[-1] for text in module.failing)

    monkeypatch.setattr(module.subprocess, "call", record)
    return module


@pytest.mark.parametrize("changed", ["pyproject.toml", "napari.yaml", "sample_data/a.png"])
def test_it_installs_again_only_after_a_change(run, changed):
    run.install(["gui", "test"])
    run.commands.clear()
    run.install(["gui"])
    assert run.commands == []
    (run.ROOT / changed).write_text("new")
    run.install(["gui"])
    assert run.commands[-1].endswith("pip install --editable .[gui]")


def test_a_failed_install_is_tried_again(run):
    run.failing.append("--editable")
    for _ in range(2):
        with pytest.raises(SystemExit, match="installation failed"):
            run.install(["gui"])


def test_pytorch_is_installed_even_where_no_cpu_build_is_offered(run, monkeypatch):
    monkeypatch.setattr(run.sys, "platform", "linux")
    run.failing += ["show torch", run.TORCH_CPU_INDEX]
    run.install(["thorough"])
    assert run.TORCH_CPU_INDEX in run.commands[-2]
    assert run.commands[-1].endswith("pip install --editable .[thorough]")


def test_without_rights_it_prints_the_one_command(run, monkeypatch):
    monkeypatch.setattr(run.os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(run.shutil, "which", lambda name: name)
    run.failing.append("sudo -n true")
    with pytest.raises(SystemExit, match=r"sudo sh -c 'apt-get update && .* xauth xvfb'"):
        run.install_system_packages(list(run.DISPLAY_PROGRAMS.values()))
    assert run.commands == ["sudo -n true"]


def test_another_python_hands_over_to_the_right_one(run, monkeypatch):
    monkeypatch.setattr(run.shutil, "which", lambda name: name)
    monkeypatch.setattr(run.sys, "executable", "newer-python")
    run.failing.append("newer-python")
    assert run.base_python() == [f"python{run.VERSION}"]
    run.failing.append(f"python{run.VERSION}")
    assert run.base_python() == ["py", f"-{run.VERSION}"]
    run.failing.append("py -")
    with pytest.raises(SystemExit, match=f"needs Python {run.VERSION}"):
        run.base_python()
