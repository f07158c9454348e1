import re
from dataclasses import replace
from html import unescape
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from napari_leafseg.io.exports import export_project
from napari_leafseg.io.publishing import edition, report
from napari_leafseg.io.publishing.choices import NOTHING
from napari_leafseg.io.publishing.pictures import close_up
from napari_leafseg.io.store.intake import add_array
from napari_leafseg.io.store.layouts import Layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Exclusion, Frame, Target, Tracked


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    monkeypatch.setattr(edition, "figure_files", lambda *_: {"svg": b"<svg/>"})

    def export(project):
        export_project(project, tmp_path / "out", publication=replace(NOTHING, report=True))
        return (tmp_path / "out/report.html").read_text("utf-8")

    return export


def words(page):
    return " ".join(unescape(re.sub(r"(?s)<style.*</style>|<[^>]+>", " ", page)).split())


def test_it_has_the_totals_curves_doubts_and_settings(project, page_of):
    page = page_of(project)
    for expected in (
        "Images of 2025-03-17 to 2025-03-19",
        "2 series 6 images 8 plants 16 leaves 2 doubtful leaves 0 corrected leaves",
        "Col-0 control 2 Col-0 drought 2 abi1 control 2 abi1 drought 2",
        "Figure 1. Rosette area (mm²), by genotype and treatment. Mean ± SE, n = 2 plants.",
        "Leaf id 8, pot B2 tray2, frame 0 Confidence 0.20",
        f"napari-leafseg {version('napari-leafseg')}",
        "Model my model",
        "Method full",
        "Pots 2 × 2, confirmed Scale 0.5 mm per pixel",
    ):
        assert expected in words(page)
    assert page.count('src="data:image/jpeg') == 6 + 2
    assert all(x.startswith(("data:", "#")) for x in re.findall(r'(?:src|href)="(.*?)"', page))


@pytest.mark.parametrize("centre", [(50, 120), (3, 195)])
def test_a_close_up_has_its_line_on_the_edge_of_the_leaf(round_leaf, centre):
    rows, columns = np.ogrid[:100, :200]
    image = (np.hypot(rows - centre[0], columns - centre[1]) < 20)[..., None] * [0, 200, 0]
    picture = np.array(close_up(image.astype(np.uint8), round_leaf(1, centre, 20)), int)
    line, leaf = picture.min(2) > 150, picture[..., 1] - picture[..., 0] > 150
    on_line, in_leaf = (np.hypot(*(np.argwhere(x) - 119.5).T) for x in (line, leaf))
    pixel = 240 / 88
    assert on_line == pytest.approx(20 * pixel, abs=1.2 * pixel)
    assert in_leaf.max() == pytest.approx(20 * pixel, abs=pixel)


def test_it_warns_of_what_the_numbers_do_not_show(project, page_of):
    first, second, *_, last = project.entries()
    nearer = Tracked(project.read_frame(second.id), np.diag([1.2, 1.2, 1]))
    project.write_tracked(second.id, nearer)
    project.mark_new(last.id)
    assert "zoom or distance" not in page_of(project)
    write_layout(project, first.series_id, Layout())
    text = words(page_of(project))
    assert "tray1: The zoom or distance seems to change: areas in frame 1 look 1.44 times" in text
    assert "1 image has no results yet: tray2_c.png." in text


def test_it_lists_odd_frames_and_exclusions(project, page_of):
    first, second, *_ = project.entries()
    project.write_exclusions(first.id, [Exclusion(Target.PLANT, 2, "aphids", True)])
    project.write_tracked(second.id, Tracked(project.read_frame(second.id), None, "It is blurred."))
    text = words(page_of(project))
    assert "tray1_b.png 1 It is blurred." in text
    assert text.count("aphids") == 1
    assert "tray1 2 aphids A2 3 0 2" in text
    assert "Col-0 control 2 Col-0 drought 2 abi1 control 2" in text


def test_a_missing_photo_is_named_but_not_her_home_folder(project, page_of, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    project.entries()[0].path.unlink()
    page = page_of(project)
    assert "No picture" in page
    assert str(Path("photos/tray1/tray1_a.png")) in page
    assert str(tmp_path) not in page


def test_the_title_is_the_folder_but_never_her_name(project, page_of, monkeypatch):
    assert "<h1>tray1</h1>" in page_of(project)
    monkeypatch.setattr(Path, "home", lambda: project.entries()[0].path.parent)
    assert "<h1>Leaves</h1>" in page_of(project)


def test_a_long_experiment_shows_its_first_and_last_images(project, page_of, monkeypatch):
    monkeypatch.setattr(report, "MOST_THUMBNAILS", 4)
    text = words(page_of(project))
    assert "4 of 6 images are shown" in text
    assert re.findall(r"Frame (\d)", text) == ["0", "2", "0", "2"]


@pytest.mark.parametrize("images", [0, 1])
def test_a_project_with_no_plant_has_a_report(tmp_path, page_of, images):
    with Project(tmp_path / "empty.leafseg", create=True) as project:
        for _ in range(images):
            entry = add_array(project, np.zeros((20, 30), np.uint8), "soil.png")
            project.write_frame(entry.id, Frame(entry.shape))
        assert "There are no measured plants to draw." in page_of(project)
