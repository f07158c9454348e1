import io
import re
from itertools import combinations, product
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from PIL import Image

from napari_leafseg.io.publishing.choices import Chart
from napari_leafseg.io.publishing.figures import figure_bytes, figure_files
from napari_leafseg.io.publishing.summary import summarise

SVG = "{http://www.w3.org/2000/svg}"
VERMILION, BLUE = "#d55e00", "#0072b2"


def drawing(results, chart):
    return ElementTree.fromstring(figure_bytes(summarise(results, chart), "svg"))


def texts(svg):
    return {text.text for text in svg.iter(f"{SVG}text")}


def test_points_and_error_bars_lie_at_the_numbers(results_of):
    areas = {0: (8, 12), 1: (15, 25), 2: (30, 50)}
    rows = [
        {"day": day, "plant": plant, "area_px": area}
        for day in areas
        for plant, area in enumerate(areas[day])
    ]
    svg = drawing(results_of(rows), Chart("area_px"))
    groups = {group.get("id", ""): group for group in svg.iter(f"{SVG}g")}
    ticks = [
        (float(tick.find(f".//{SVG}use").get("y")), float(tick.find(f".//{SVG}text").text))
        for name, tick in groups.items()
        if name.startswith("ytick")
    ]
    value_at = np.polynomial.Polynomial.fit(*np.transpose(ticks), 1)

    def values(path):
        return value_at(np.array(re.findall(r"[\d.]+", path.get("d"))[1::2], float))

    bars = np.array([values(path) for path in groups["LineCollection_1"]])
    assert bars == pytest.approx(np.array(list(areas.values())), abs=0.01)
    lines = [x.find(f"{SVG}path") for name, x in groups.items() if name.startswith("line2d")]
    (curve,) = (line for line in lines if line is not None)
    assert values(curve) == pytest.approx([10, 20, 40], abs=0.01)
    assert {"Rosette area (px²)", "Days since the first image"} <= texts(svg)
    assert "Mean ± SE, n = 2 plants." in texts(svg)


@pytest.mark.parametrize("days", [1, 2])
def test_names_stay_text(results_of, days):
    names = "$x^$ mutant", "_hidden", "<script>&", "野生型", "bell\a"
    rows = [
        {"day": day, "plant": plant, "genotype": name, "treatment": r"$\dry$", "area_px": 1}
        for day in range(days)
        for plant, name in enumerate(names)
    ]
    svg = drawing(results_of(rows), Chart("area_px"))
    assert {*names[:-1], "bell\ufffd", r"$\dry$"} <= texts(svg)


def test_a_group_keeps_its_colour_where_another_has_no_values(results_of):
    rows = [
        {"day": day, "plant": plant, "genotype": name, "leaf_rank": rank, "area_px": 1}
        for day in range(2)
        for plant, (name, rank) in enumerate([("a", 2), ("b", 1), ("c", 2)])
    ]
    summary = summarise(results_of(leaves=rows), Chart("area_px", "leaves", (2,)))
    svg = figure_bytes(summary, "svg").decode()
    assert BLUE in svg
    assert VERMILION not in svg


def test_a_panel_for_each_treatment_and_rank(results_of):
    rows = [
        {"plant": plant, "genotype": "a", "treatment": name, "leaf_rank": rank, "area_px": 1}
        for plant, name in enumerate(["dry", "50"])
        for rank in (0, 1)
    ]
    titles = {f"{x}, {y}" for x in ("dry", "Treatment 50") for y in ("cotyledons", "leaf 1")}
    assert titles <= texts(drawing(results_of(leaves=rows), Chart("area_px", "leaves", (0, 1))))


@pytest.mark.parametrize(
    ("genotypes", "treatments", "ranks", "days"), [(4, 1, 1, 22), (4, 2, 5, 22), (12, 3, 1, 1)]
)
def test_no_text_covers_another_or_leaves_the_page(
    results_of, monkeypatch, genotypes, treatments, ranks, days
):
    rows = [
        {"plant": f"{a}{b}{twin}", "genotype": f"mutant line {a}", "treatment": f"drought {b}"}
        | {"leaf_rank": rank + 1, "day": day, "area_px": 100 * day + twin}
        for a, b, twin, rank, day in product(*map(range, (genotypes, treatments, 2, ranks, days)))
    ]
    chart = Chart("area_px", "leaves", tuple(range(1, ranks + 1)))
    boxes = {}

    def note(renderer, gc, x, y, words, font, angle, ismath=False, mtext=None):
        boxes[mtext] = mtext.get_window_extent(renderer), renderer.get_canvas_width_height()

    monkeypatch.setattr(RendererAgg, "draw_text", note)
    figure_bytes(summarise(results_of(leaves=rows), chart), "png")
    assert len(boxes) > genotypes
    assert all((box.min >= 0).all() and (box.max <= page).all() for box, page in boxes.values())
    level = [(text, box) for text, (box, _) in boxes.items() if text.get_rotation() % 90 == 0]
    assert not [(a, b) for (a, one), (b, other) in combinations(level, 2) if one.overlaps(other)]


def test_the_same_numbers_give_the_same_files_whatever_her_matplotlib_settings(results_of):
    rows = [{"day": day, "plant": n, "area_px": day + n} for day in range(50) for n in (1, 2)]
    summary, formats = summarise(results_of(rows), Chart("area_px")), ["svg", "pdf", "png"]
    first = figure_files(summary, formats)
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        assert figure_files(summary, formats) == first
        assert mpl.rcParams["font.size"] == 30
    assert b"/FontFile2" in first["pdf"], "journals want TrueType fonts, embedded"
    assert Image.open(io.BytesIO(first["png"])).width == pytest.approx(89 / 25.4 * 200, abs=1)
