import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from napari_leafseg import cli
from napari_leafseg.io.samples import sample_image, sample_labels
from napari_leafseg.simulate.trial import simulate_trial


@pytest.fixture
def leafseg(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder with a data set of one image; give status, stdout, stderr."""
    monkeypatch.chdir(tmp_path)
    for folder, sample in (("images", sample_image), ("labels", sample_labels)):
        Path("data", folder).mkdir(parents=True)
        shutil.copy(sample("rosette"), f"data/{folder}/a.png")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["leafseg", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "napari_leafseg", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "segment" in done.stdout
    assert not any(name in done.stderr for name in ("numpy", "qtpy", "onnx"))


def test_segmenting_imports_neither_the_tracker_nor_what_publishes(leafseg):
    words = "-X", "importtime", "-m", "napari_leafseg", "segment", "data/images", "--out", "out"
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    modules = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in modules
    assert not modules & {"napari_leafseg.tracking.tracker", "pandas", "matplotlib", "qtpy", "dask"}


@pytest.mark.parametrize("method", ["mask-only", "full"])
def test_train_segment_export_evaluate(leafseg, method):
    assert leafseg(f"train data --out m/mine.leafmodel --method {method} --minutes 0.05")[0] == 0
    segment = f"segment data/images --out out --model m/mine.leafmodel --method {method}"
    assert leafseg(segment)[0] == 0
    assert leafseg("export out --out again")[0] == 0
    assert Path("again/leaves.csv").read_bytes() == Path("out/leaves.csv").read_bytes()
    status, printed, _ = leafseg("evaluate again/labels data/labels")
    assert status == 0
    assert json.loads(printed)["sbd"] > 50


def test_bad_files_are_named_and_the_others_are_done(leafseg):
    Path("data/images/0 broken.jpg").write_text("not a picture")
    status, _, said = leafseg("segment data/images gone.png --out out")
    assert status == 1
    assert "0 broken.jpg" in said
    assert "gone.png" in said
    assert Path("out/labels/a.tif").exists()


def test_an_empty_pot_is_no_error(leafseg):
    Image.new("RGB", (200, 200), (70, 50, 30)).save("pot.png")
    assert leafseg("segment pot.png --out out")[0] == 0
    assert len(Path("out/leaves.csv").read_text().splitlines()) == 1
    (row,) = csv.DictReader(Path("out/plants.csv").read_text().splitlines())
    assert (row["image"], row["leaf_count"], row["area_px"], row["plant"]) == (
        "pot.png",
        "0",
        "0",
        "",
    )


def test_ctrl_c_says_how_to_go_on(leafseg, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("napari_leafseg.batch.stills.segment", interrupt)
    status, _, said = leafseg("segment data/images --out out")
    assert (status, "Run the same command again" in said) == (130, True)


def test_an_experiment_from_folder_to_figure(leafseg):
    trial = simulate_trial(1, trays=1, pots=(2, 2), days=2, pot_pixels=180, genotypes=2)
    trial.write(Path("trial"))
    (tray,) = trial.trays
    assert leafseg("track trial --out trial/out --sheet trial/samples.csv --pitch 60")[0] == 0
    rows = list(csv.DictReader(Path("trial/out/plants.csv").read_text().splitlines()))
    assert len(rows) == 8
    for row in rows:
        assert row["genotype"] == tray.plants[row["pot"]].genotype
        area = sum(tray.areas_mm2(int(row["frame"]), row["pot"]).values())
        assert float(row["area_mm2"]) == pytest.approx(area, rel=0.1)
    tables = Path("trial/out/leaves.csv").read_bytes()
    assert "2 were up to date" in leafseg("track trial --out trial/out --publish")[2]
    assert Path("trial/out/leaves.csv").read_bytes() == tables
    assert Path("trial/out/report.html").exists()
    assert any(Path("trial/out/figures").glob("plant_area_mm2_by_genotype*.svg"))


def test_demo_writes_its_results_when_there_is_no_display(leafseg, monkeypatch):
    monkeypatch.setattr(cli.window, "_has_display", lambda: False)
    assert leafseg("demo")[0] == 0
    overlays = {path.stem for path in Path("leafseg-demo/overlays").iterdir()}
    assert overlays == {"rosette", "tray", "thermal"}
    assert "temp_mean_c" in Path("leafseg-demo/leaves.csv").read_text()
    assert "no display" in leafseg("gui")[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment data/images --out data", "would be overwritten"),
        ("segment data/images --out data/images/a.png", "is a file"),
        ("segment data/images --out out --centre 5", "not a row and a column"),
        ("segment data/images --out out --centre 5,9999", "is outside"),
        ("segment data/images --out out --masks nowhere", "nowhere"),
        ("segment data/images --out out --model data/images/a.png", "a.png"),
        ("train data --out data/images/a.png", "ends in .leafmodel"),
        ("train data --out m.leafmodel --minutes 0", "above 0"),
        ("export data/images/a.png --out out", "not a LeafSeg project"),
        ("evaluate data/labels nowhere", "does not exist"),
    ],
)
def test_mistakes_get_a_sentence(leafseg, line, message):
    status, _, said = leafseg(line)
    assert status != 0
    assert message in said
    assert "nexpected" not in said
