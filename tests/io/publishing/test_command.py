import shlex
import sys

import numpy as np
import pandas as pd
import pytest

from napari_leafseg import cli


@pytest.fixture
def export(write_trial, tmp_path, monkeypatch, capsys):
    """Run `leafseg export` on the small trial, into `out`; give its status and messages."""
    monkeypatch.chdir(write_trial(tmp_path).parent)

    def run(options):
        line = f"leafseg export trial.leafseg --out out {options}"
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, capsys.readouterr().err

    return run


def test_from_a_project_to_a_figure_with_the_true_areas(export, tmp_path):
    assert export("--leaf-trait area_mm2 --by Genotype --since 2025-03-07")[0] == 0
    out, stem = tmp_path / "out", "figures/leaf_area_mm2_by_genotype_since_2025-03-07"
    means, plants = (pd.read_csv(out / f"{stem}{end}.csv") for end in ("", "_plants"))
    assert means["genotype"].tolist() == ["Col-0"] * 3 + ["abi1"] * 3
    assert means["time_days"].tolist() == [10, 11, 12] * 2
    radii = 0.5 * np.array([6, 8, 10, 6, 7, 8])
    assert means["area_mm2_mean"].to_numpy() == pytest.approx(np.pi * radii**2, rel=0.06)
    assert (set(means["n_plants"]), len(plants)) == ({4}, 24)
    assert "n = 4 plants" in (out / f"{stem}.txt").read_text("utf-8")
    assert (out / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
    assert all((out / x).exists() for x in (f"{stem}.svg", "report.html", "movies/tray1.mp4"))
    for name, sheet in pd.read_excel(out / "results.xlsx", None).items():
        table = pd.read_csv(out / f"{name}.csv", parse_dates=["time"]).dropna(axis=1, how="all")
        table = table.drop(columns="emergence_time", errors="ignore")
        pd.testing.assert_frame_equal(sheet[table.columns], table, check_dtype=False)


def test_a_sheet_and_a_scale_given_now_reach_the_numbers(export, tmp_path):
    (tmp_path / "new.csv").write_text("series,line\ntray1,007\ntray2,-/-\n")
    options = "--sheet new.csv --mm-per-pixel 1 --no-excel --no-movies --no-report --format SVG"
    assert export(options)[0] == 0
    means = pd.read_csv(tmp_path / "out/figures/plant_area_mm2_by_line.csv", dtype={"line": str})
    assert set(means["line"]) == {"007", "'-/-"}
    assert means["area_mm2_mean"][0] == pytest.approx(2 * np.pi * 6**2, rel=0.05)
    assert not [x for end in ("xlsx", "mp4", "html", "pdf") for x in tmp_path.rglob(f"*.{end}")]


def test_a_figure_that_cannot_be_drawn_fails_the_command_but_not_the_rest(export, tmp_path):
    status, said = export("--trait length_mm --no-movies --format none")
    assert (status, "That is a trait of leaves" in said) == (1, True)
    assert "That is a trait of leaves" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rank 6", "give a --leaf-trait"),
        ("--format png", "SVG or PDF"),
        ("--since yesterday", "a date such as"),
        ("--trait area_px --format none --no-report", "needs a format or the report"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_written(export, tmp_path, options, message):
    status, said = export(options)
    assert status
    assert message in said
    assert not (tmp_path / "out").exists()
