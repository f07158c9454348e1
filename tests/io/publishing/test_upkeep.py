"""Published files never lag behind the tables, and never replace a file that a person made."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.publishing import edition
from napari_leafseg.io.publishing.choices import NOTHING, Chart, Publication
from napari_leafseg.leaves import Exclusion, Target
from napari_leafseg.progress import Cancelled

EXCEL = replace(NOTHING, excel=True)
FIGURES = replace(NOTHING, formats=("svg",))
AREA = "figures/plant_area_mm2_by_genotype_treatment"
DIAMETER = "figures/plant_diameter_mm_by_genotype_treatment"


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    """Drawing is slow, and has its own tests."""
    monkeypatch.setattr(edition, "figure_files", lambda _, kinds: dict.fromkeys(kinds, b"<svg/>"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def exclude_a_plant(project):
    project.write_exclusions(project.entries()[0].id, [Exclusion(Target.PLANT, 1, "eaten", True)])


def published(out):
    found = (out.glob(x) for x in ("*.xlsx", "*.html", "figures/[!.]*", "movies/[!.]*"))
    return {path.relative_to(out).as_posix() for paths in found for path in paths}


def test_a_correction_reaches_all_that_the_folder_was_given(project, out):
    wanted = Publication(movies=False, charts=(Chart("diameter_mm"),))
    assert export_project(project, out, publication=wanted) == []
    before = published(out)
    exclude_a_plant(project)
    assert export_project(project, out, only_changes=True) == []
    assert published(out) == before
    for figure in AREA, DIAMETER:
        assert pd.read_csv(out / f"{figure}.csv")["n_plants"].tolist()[:4] == [1, 1, 1, 2]
    assert pd.read_excel(out / "results.xlsx", "plants")["excluded"][0] == "eaten"
    assert "<td>eaten</td>" in (out / "report.html").read_text("utf-8")


@pytest.mark.parametrize("when", [0.3, 0.61, 0.66])
def test_a_cancelled_export_leaves_nothing_old_and_the_next_one_completes_it(project, out, when):
    export_project(project, out, publication=Publication(movies=False))
    before = {name: (out / name).read_bytes() for name in published(out)}
    exclude_a_plant(project)

    def cancel(fraction):
        if fraction > when:
            raise Cancelled

    with pytest.raises(Cancelled):
        export_project(project, out, cancel)
    left = {name: (out / name).read_bytes() for name in published(out)}
    assert export_project(project, out) == []
    assert published(out) == before.keys() > left.keys()
    assert all((out / name).read_bytes() == content for name, content in left.items())


def test_a_file_that_she_edited_is_set_aside(project, out):
    export_project(project, out, publication=FIGURES)
    for attempt in "", " 2":
        (out / f"{AREA}.svg").write_text(f"with arrows{attempt}")
        assert export_project(project, out) == []
        kept = out / f"{AREA} (edited, not updated{attempt}).svg"
        assert kept.read_text() == f"with arrows{attempt}"
        assert (out / f"{AREA}.svg").read_bytes() == b"<svg/>"
        assert kept.name in json.loads((out / "run.json").read_bytes())["warnings"][-1]


def test_her_own_files_stay_and_the_rest_is_written(project, out):
    (out / "figures").mkdir(parents=True)
    for name in "results.xlsx", "figures/mine.svg":
        (out / name).write_text("hers")
    (problem,) = export_project(project, out, publication=replace(FIGURES, excel=True))
    assert "results.xlsx is not a result of LeafSeg" in problem
    assert f"{AREA}.svg" in published(out)
    export_project(project, out, publication=NOTHING)
    assert {(out / name).read_text() for name in published(out)} == {"hers"}
    assert len(published(out)) == 2


def test_figures_add_up_until_their_files_are_deleted(project, out):
    for trait in "diameter_mm", "compactness":
        export_project(project, out, publication=replace(FIGURES, charts=(Chart(trait),)))
    (out / f"{DIAMETER}.svg").unlink()
    export_project(project, out)
    assert not any(name.startswith(DIAMETER) for name in published(out))
    assert "figures/plant_compactness_by_genotype_treatment.svg" in published(out)


def test_a_wrong_request_is_reported_once_and_costs_no_other_file(project, out):
    wrong = replace(FIGURES, charts=(Chart("height_mm"),), by=("line",))
    assert len(export_project(project, out, publication=wrong)) == 2
    assert f"{AREA}.svg" in published(out)
    assert export_project(project, out) == []


def test_a_workbook_is_made_again_only_if_the_tables_changed(project, out, monkeypatch):
    export_project(project, out, publication=EXCEL)
    before = (out / "results.xlsx").read_bytes()
    monkeypatch.setattr(edition, "write_workbook", lambda path, **_: path.write_bytes(b"new"))
    export_project(project, out)
    assert (out / "results.xlsx").read_bytes() == before
    exclude_a_plant(project)
    export_project(project, out)
    assert (out / "results.xlsx").read_bytes() == b"new"
    assert not list(out.glob("*.withdrawn"))


@pytest.mark.parametrize("content", ["", "[]", '{"publication": {"charts": [7]}}'])
def test_a_damaged_list_stops_the_export_before_a_table_changes(project, out, content):
    export_project(project, out, publication=EXCEL)
    before = (out / "plants.csv").read_bytes()
    (out / "published.json").write_text(content)
    exclude_a_plant(project)
    with pytest.raises(LeafsegError, match=r"published\.json is damaged"):
        export_project(project, out)
    assert (out / "plants.csv").read_bytes() == before


def test_a_workbook_that_excel_holds_open_keeps_the_tables_as_they_are(project, out, monkeypatch):
    export_project(project, out, publication=EXCEL)
    before, move = (out / "plants.csv").read_bytes(), Path.replace

    def as_on_windows(path, target):
        if path.name == "results.xlsx":
            raise PermissionError(13, "Permission denied")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    exclude_a_plant(project)
    with pytest.raises(LeafsegError, match=r"results\.xlsx.*close it there"):
        export_project(project, out)
    assert (out / "plants.csv").read_bytes() == before


def test_the_list_cannot_name_other_files(project, out):
    export_project(project, out, publication=EXCEL)
    saved = json.loads((out / "published.json").read_bytes())
    saved["files"] |= dict.fromkeys(["../samples.csv", "figures/../../samples.csv"], "")
    (out / "published.json").write_text(json.dumps(saved))
    export_project(project, out)
    assert (out.parent / "samples.csv").exists()
