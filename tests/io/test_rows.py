"""The exported tables of a small tray whose every value is known."""

import csv
import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from napari_leafseg.geometry import project as mapped
from napari_leafseg.geometry import rasterise
from napari_leafseg.io.experiments.sheets import Sheet, SheetRow, save_sheet
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.output.rows import project_rows
from napari_leafseg.io.output.tables import cell, original_text
from napari_leafseg.io.store.intake import add_sequence
from napari_leafseg.io.store.layouts import Layout, write_layout
from napari_leafseg.io.store.project import Project
from napari_leafseg.io.store.ranks import save_ranks, series_ranks
from napari_leafseg.io.timelapse.sequences import array_sequence
from napari_leafseg.leaves import Exclusion, Frame, Leaf, Plant, Target, Tracked
from napari_leafseg.simulate.poses import similarity
from napari_leafseg.traits.columns import FRAME_COLUMNS, LEAF_COLUMNS, PLANT_COLUMNS
from napari_leafseg.traits.pots import Grid
from napari_leafseg.traits.ranks import Rank
from napari_leafseg.traits.scale import Pitch

SHAPE, CENTRE = (400, 600), (200, 200)
GRID = Grid(1, 2, ((100, 100), (100, 500), (300, 500), (300, 100)), confirmed=True)
RATE, SWING = 0.2, 3  # a day: of each true leaf's area, and in degrees
VIEWS = [  # about the image's middle
    similarity(zoom, turn, (200, 300)) @ similarity(1, 0, (-200, -300))
    for zoom, turn in [(1, 0), (1.15, 4), (0.9, 180), (1, -3)]
]
LEAVES = {1: (0, 28, 0), 2: (180, 28, 0), 3: (90, 48, 0), 4: (260, 44, 0), 5: (35, 16, 2)}
"""By id: the bearing and the length on day 0, and the first frame that has it."""


def length_of(leaf, position):
    """The cotyledons, 1 and 2, grow no more."""
    return LEAVES[leaf][1] * np.exp(RATE * position * (leaf > 2))


def rate_of(leaves, position):
    before, now = (sum(length_of(x, at) ** 2 for x in leaves) for at in (position - 1, position))
    return pytest.approx(np.log(now / before) / 2, abs=0.01)


def tray_on(position, leaf_ids=LEAVES):
    """Frames are two days apart. Each leaf is an ellipse half as wide as long."""
    angles, leaves = np.linspace(0, 2 * np.pi, 80, endpoint=False), []
    for key in leaf_ids:
        bearing, _, first = LEAVES[key]
        along, across = 0.7 - np.cos(angles) / 2, np.sin(angles) / 4
        way = np.radians(bearing + 2 * SWING * position)
        flat = np.outer(along, (-np.cos(way), np.sin(way))) + np.outer(
            across, (np.sin(way), np.cos(way))
        )
        outline = mapped(VIEWS[position], CENTRE + flat * length_of(key, position))
        if position >= first:
            leaves.append(Leaf(key, 1, outline, outline[[0, 0, 40, 0]], rasterise(outline)))
    plant = Plant(1, tuple(mapped(VIEWS[position], np.array([CENTRE]))[0]))
    return Tracked(Frame(SHAPE, (plant,), tuple(leaves)), VIEWS[position])


@pytest.fixture
def project(tmp_path):
    photos = np.broadcast_to(np.array((40, 120, 20), np.uint8), (len(VIEWS), *SHAPE, 3))
    clock = {"start": datetime(2025, 3, 1, 9), "interval": timedelta(2)}
    with Project(tmp_path / "project.leafseg", create=True) as project:
        series = add_sequence(project, array_sequence(photos, "tray", **clock))
        for entry in project.series_entries(series):
            project.write_tracked(entry.id, tray_on(entry.position))
        write_layout(project, series, Layout(scale=Pitch(50)).with_grid(GRID, project.entry(1)))
        lines = SheetRow(2, "tray", "A1", "", ("=Col",)), SheetRow(3, "tray", "A2", "", ("Ler",))
        save_sheet(project, Sheet("samples.csv", ("genotype",), lines))
        yield project


def tables(project):
    frames = list(project_rows(project, with_images=True))
    return [x for rows in frames for x in rows.leaves], [x for rows in frames for x in rows.plants]


def column(rows, name, **where):
    return [row[name] for row in rows if where.items() <= row.items()]


def exported(project, name, **options):
    assert export_project(project, project.path.parent, **options) == []
    return list(csv.DictReader((project.path.parent / name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize("has_scale", [True, False])
def test_growth_and_movement_are_free_of_the_camera(project, has_scale):
    if not has_scale:
        write_layout(project, 1, Layout())
    leaves, plants = tables(project)
    assert column(leaves, "elapsed_days", leaf=3) == [0, 2, 4, 6]
    assert column(leaves, "rgr_per_day", leaf=3) == pytest.approx([None, *[RATE] * 3], abs=0.01)
    assert column(leaves, "angle_deg", leaf=3) == pytest.approx([90, 96, 102, 108])
    assert column(leaves, "angle_change_deg", leaf=3) == pytest.approx([None, 6, 6, 6])
    assert column(leaves, "angular_speed_deg_per_h", leaf=3)[1] == pytest.approx(SWING / 24)
    assert column(plants, "rgr_per_day", plant=1)[1] == rate_of([1, 2, 3, 4], 1)


def test_millimetres_follow_each_frame(project):
    leaves, _ = tables(project)
    lengths = 48 / 4 * np.exp(RATE * np.arange(4))
    assert column(leaves, "length_mm", leaf=3) == pytest.approx(lengths)
    assert column(leaves, "area_mm2", leaf=3) == pytest.approx(np.pi / 8 * lengths**2, rel=0.02)


def test_ranks_emergence_and_age(project):
    leaves, plants = tables(project)
    assert column(leaves, "leaf_rank", frame=3) == [0, 0, 1, 2, 3]
    assert column(leaves, "cotyledon", frame=3) == [1, 1, 0, 0, 0]
    assert column(leaves, "rank_estimated", frame=3) == [1, 1, 1, 1, 0]
    assert column(leaves, "emergence_time", frame=3) == [*[None] * 4, "2025-03-05T09:00:00"]
    assert column(leaves, "emergence_days", leaf=5) == [4, 4]
    assert column(leaves, "age_days", leaf=5) == [0, 2]
    assert column(leaves, "divergence_deg", frame=3) == pytest.approx([*[None] * 3, 170, 135])
    assert column(plants, "divergence_mean_deg", plant=1)[3] == pytest.approx(152.5)


def test_the_csv_is_tidy(project):
    plants = exported(project, "plants.csv")
    assert list(plants[0])[:8] == [*FRAME_COLUMNS, "plant", "pot", "genotype"]
    assert [(x["pot"], x["genotype"], x["leaf_count"]) for x in plants if x["frame"] == "2"] == [
        ("A1", "'=Col", "5"),
        ("A2", "Ler", "0"),
    ]
    full, empty = plants[:2]
    assert (full["green_mean"], full["greenness"], full["rgr_per_day"]) == (
        "120.0000",
        "0.6000",
        "",
    )
    assert (empty["plant"], empty["area_mm2"], empty["greenness"]) == ("", "0.0000", "")


def test_an_export_of_changes_alone_has_the_new_scale_sheet_and_ranks(project):
    before = exported(project, "leaves.csv")[-1]
    write_layout(project, 1, Layout(scale=Pitch(100)).with_grid(GRID, project.entry(1)))
    save_sheet(project, Sheet("b.csv", ("genotype",), (SheetRow(2, "tray", "A1", "", ("Ws",)),)))
    save_ranks(project, 1, series_ranks(project, 1) | {5: Rank(7, corrected=True)})
    after = exported(project, "leaves.csv", only_changes=True)[-1]
    assert float(after["length_mm"]) == pytest.approx(2 * float(before["length_mm"]), abs=1e-3)
    assert (after["genotype"], after["leaf_rank"], after["rank_corrected"]) == ("Ws", "7", "1")
    assert after["emergence_frame"] == "2"


def test_a_lost_leaf_keeps_its_row_and_its_rate_spans_the_gap(project):
    project.write_tracked(2, tray_on(1, [1, 2, 4]))
    leaves, _ = tables(project)
    (lost,) = (row for row in leaves if row["status"] == "lost")
    assert [lost[x] for x in ("frame", "leaf", "leaf_rank", "genotype")] == [1, 3, 1, "=Col"]
    assert lost["area_px"] is None
    assert column(leaves, "rgr_per_day", leaf=3)[2] == pytest.approx(RATE, abs=0.01)


def test_an_unregistered_frame_has_no_pot_genotype_millimetres_or_rates(project):
    project.write_tracked(3, replace(tray_on(2), transform=None, note="no match"))
    leaves, plants = tables(project)
    for rows in leaves, plants:
        for name in "pot", "genotype", "area_mm2", "rgr_per_day":
            assert set(column(rows, name, frame=2)) == {None}
        assert all(column(rows, "area_px", frame=2))
    assert column(leaves, "leaf_rank", frame=3) == [0, 0, 1, 2, 3]
    assert column(leaves, "angle_change_deg", leaf=3)[3] == pytest.approx(12)


def test_the_leaves_of_a_stray_photo_are_not_lost_ever_after(project, round_leaf):
    stray = Frame(SHAPE, (Plant(9, (50, 30)),), (round_leaf(90, (50, 50), plant=9),))
    project.write_tracked(2, Tracked(stray, None, "no match"))
    assert column(tables(project)[0], "frame", leaf=90) == [1]


def test_a_blank_frame_is_no_empty_pot(project):
    project.write_tracked(2, Tracked(Frame(SHAPE), None, "blank"))
    (row,) = (x for x in tables(project)[1] if x["frame"] == 1)
    assert (row["plant"], row["leaf_count"], row["note"]) == (1, None, "blank")


def test_a_cut_leaf_has_no_growth_rate(project):
    last = tray_on(3)
    narrow = replace(last.frame, shape=(400, 280))
    leaves = tuple(replace(x, pixels=rasterise(x.outline, narrow.shape)) for x in narrow.leaves)
    project.write_tracked(4, replace(last, frame=replace(narrow, leaves=leaves)))
    leaves, plants = tables(project)
    assert column(leaves, "cut_by_edge", frame=3) == [0, 0, 1, 0, 0]
    assert column(leaves, "rgr_per_day", leaf=3)[3] is column(plants, "rgr_per_day", plant=1)[3]
    assert column(leaves, "rgr_per_day", leaf=3)[3] is None


def test_excluding_a_leaf_is_no_loss_of_plant_area(project):
    project.write_exclusions(2, [Exclusion(Target.LEAF, 3, "eaten", onwards=True)])
    leaves, plants = tables(project)
    assert column(leaves, "leaf_rank", frame=3) == [0, 0, 1, 2, 3]
    assert column(plants, "rgr_per_day", plant=1)[1] is None
    assert column(plants, "rgr_per_day", plant=1)[3] == rate_of([1, 2, 4, 5], 3)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        *((x, f"'{x}") for x in ("=1+1", "+ABA", "-N", "@x", "\t=1", "'=1", "-1+1")),
        *((x, x) for x in ("Col-0", "-5", "-.5", "'tis", "")),
    ],
)
def test_text_is_guarded_against_formulas_and_can_be_had_back(text, written):
    assert cell("treatment", text) == written
    assert original_text("treatment", written) == text


def test_the_manual_defines_every_column():
    page = (Path(__file__).parents[2] / "docs/traits.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\|([^|]*)\|", page, re.MULTILINE))
    assert {*FRAME_COLUMNS, *LEAF_COLUMNS, *PLANT_COLUMNS} <= {*re.findall(r"`(\w+)`", first_cells)}
