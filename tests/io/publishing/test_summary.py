import statistics
from itertools import product

import numpy as np
import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.publishing.charts import usual_charts
from napari_leafseg.io.publishing.choices import Chart, Publication
from napari_leafseg.io.publishing.summary import summarise

AREA = Chart("area_px")


@pytest.mark.parametrize("seed", range(3))
def test_each_plant_counts_once_however_many_leaves_it_has(results_of, seed):
    rng, rows, expected = np.random.default_rng(seed), [], {}
    for tray, plant, day in product(range(4), range(1, 5), range(2)):
        genotype, treatment = "ab"[plant % 2], ("control", "drought")[tray % 2]
        areas = rng.uniform(10, 100, rng.integers(1, 9)).tolist()
        expected.setdefault((genotype, treatment, day), []).append(statistics.mean(areas))
        place = {"series": f"t{tray}", "plant": plant, "day": day}
        place |= {"genotype": genotype, "treatment": treatment}
        rows += [place | {"leaf": n, "area_px": area} for n, area in enumerate(areas)]
    means = summarise(results_of(leaves=rows), Chart("area_px", "leaves")).means
    assert len(means) == len(expected)
    for genotype, treatment, day, mean, error, count in means.itertuples(index=False):
        plants = expected[genotype, treatment, day]
        assert (mean, error, count) == pytest.approx(
            (statistics.mean(plants), statistics.stdev(plants) / 2, 4)
        )


def test_a_second_photo_on_one_day_is_no_second_plant(results_of):
    again = {"frame": 9, "time": "2025-03-17T09:40:00", "area_px": 30}
    days = [{"day": day, "area_px": 10} for day in range(5)]
    summary = summarise(results_of([*days, again]), AREA)
    assert summary.means.loc[0, ["area_px_mean", "n_plants"]].tolist() == [20, 1]
    assert summary.means["area_px_se"].isna().all()


def test_a_rank_is_one_leaf_and_rank_0_is_both_cotyledons(results_of):
    leaves = [(0, 1, 10), (0, 1, 20), (1, 0, 50), (2, 0, 70), (None, None, 900)]
    rows = [
        {"leaf": n, "leaf_rank": rank, "cotyledon": cotyledon, "area_px": area, "rank_estimated": 1}
        for n, (rank, cotyledon, area) in enumerate(leaves)
    ]
    summary = summarise(results_of(leaves=rows), Chart("area_px", "leaves", (2, 0)))
    assert summary.means[["leaf_rank", "area_px_mean"]].to_numpy().tolist() == [[0, 15], [2, 70]]
    assert "The rank of 3 of 3 leaves is estimated." in summary.caption


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ({"excluded": "eaten"}, "excluded by a person"),
        ({"pot": None}, "outside the pot grid"),
        ({"genotype": None}, "with no genotype"),
        ({"status": "lost", "area_px": None, "area_mm2": None}, "where the leaf was lost"),
        ({"time": None, "frame": 1}, "with no time"),
        ({"area_mm2": None}, "with no scale"),
        ({"cut_by_edge": 1}, "cut by the image's edge"),
    ],
)
def test_what_would_mislead_is_left_out_and_counted(results_of, odd, reason):
    good = {"pot": "A1", "genotype": "a", "area_px": 40, "area_mm2": 10}
    other = good | {"plant": 2, "leaf": 2, "pot": "A2", "area_mm2": 999} | odd
    summary = summarise(results_of(leaves=[good, other]), Chart("area_mm2", "leaves"))
    assert summary.means[["area_mm2_mean", "n_plants"]].to_numpy().tolist() == [[10, 1]]
    assert f"Left out: 1 value of 1 plant {reason}" in summary.caption


def test_a_cut_leaf_still_has_a_temperature(results_of):
    rows = [{"temp_mean_c": 21.5, "cut_by_edge": 1}]
    means = summarise(results_of(leaves=rows), Chart("temp_mean_c", "leaves")).means
    assert means["temp_mean_c_mean"].tolist() == [21.5]


@pytest.mark.parametrize(
    ("trait", "label"),
    [("length_px", "Length of leaf 6 (px)"), ("temp_minus_air_c", "Leaf 6 − air (K)")],
)
def test_the_label_names_the_leaf_and_the_unit(results_of, trait, label):
    results = results_of(leaves=[{trait: 1, "leaf_rank": 6}])
    assert summarise(results, Chart(trait, "leaves", (6,))).label == label


def test_an_empty_pot_is_no_plant_of_size_0(results_of):
    empty = {"plant": None, "pot": "A2", "leaf_count": 0, "area_px": 0}
    means = summarise(results_of([{"pot": "A1", "area_px": 50}, empty]), AREA).means
    assert means[["area_px_mean", "n_plants"]].to_numpy().tolist() == [[50, 1]]


def test_emergence_is_one_value_for_each_plant(results_of):
    rows = [
        {"plant": plant, "leaf_rank": 6, "day": day, "emergence_days": born}
        for plant, born in [(1, 2), (2, 4)]
        for day in range(born, 6)
    ]
    rows.append({"plant": 3, "leaf_rank": 6})
    summary = summarise(results_of(leaves=rows), Chart("emergence_days", "leaves", (6,)))
    assert not summary.is_over_time
    assert "seen to emerge counts: 2 of 3 plants" in summary.caption
    assert summary.means.to_dict("records") == [
        {"leaf_rank": 6, "emergence_days_mean": 3, "emergence_days_se": 1, "n_plants": 2}
    ]


def test_controls_come_first_and_numbers_go_by_value(results_of):
    doses = "100 mM", "25 mM", "Mock", "0.5 mM"
    rows = [{"plant": n, "dose": dose, "area_px": 1} for n, dose in enumerate(doses)]
    means = summarise(results_of(rows), Chart("area_px", by=("Dose",))).means
    assert means["dose"].tolist() == ["Mock", "0.5 mM", "25 mM", "100 mM"]


@pytest.mark.parametrize(
    ("sheet", "by"),
    [
        (lambda n: {"treatment": "x", "block": str(n % 2), "genotype": "a"}, "genotype treatment"),
        (lambda n: {"barcode": str(n), "line": str(n % 3)}, "line"),
        (lambda n: {"genotype": str(n), "treatment": str(n % 2)}, "treatment"),
        (lambda n: {"n_plants": str(n % 2), "time_days": str(n % 3)}, "series"),
    ],
)
def test_the_usual_groups(results_of, sheet, by):
    rows = [{"series": f"t{n % 2}", "plant": n, "area_px": 1} | sheet(n) for n in range(30)]
    assert summarise(results_of(rows), AREA).by == tuple(by.split())


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        (Chart("area_mm2"), "Give a scale first"),
        (Chart("length_px"), "That is a trait of leaves"),
        (Chart("size"), "It has area_px and leaf_count"),
        (Chart("angle_deg", "leaves"), "Draw angle_change_deg"),
        (Chart("emergence_days", "leaves"), "needs the rank"),
        (Chart("length_px", "leaves", (9,)), "go up to 3"),
        (Chart("area_px", by=("line",)), "group by are genotype, treatment and series"),
        (Chart("area_px", by=("genotype",)), "30 groups by genotype"),
        (Chart("length_px", "leaves", (1, 2, 3), ("series", "treatment")), "60 panels"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(results_of, chart, message):
    plants = [{"plant": n, "genotype": str(n), "treatment": str(n % 20)} for n in range(30)]
    leaf = {"leaf_rank": 3, "length_px": 5, "angle_deg": 10, "emergence_days": 1}
    results = results_of([x | {"area_px": 1} for x in plants], [x | leaf for x in plants])
    with pytest.raises(LeafsegError, match=message):
        summarise(results, chart)


def test_thermal_images_add_temperature_and_stress(results_of):
    results = results_of([{"area_px": 9, "temp_mean_c": 21, "cwsi": 0.4}])
    charts = usual_charts(results, None, "experiment", pytest.fail)
    assert [x.chart.trait for x in charts] == ["area_px", "leaf_count", "temp_mean_c", "cwsi"]


def test_the_usual_figure_of_leaves_has_as_many_ranks_as_fit(results_of):
    plants = [{"plant": n, "genotype": "a", "treatment": str(n), "area_px": 1} for n in range(20)]
    leaves = [x | {"leaf": rank, "leaf_rank": rank} for x in plants for rank in range(1, 7)]
    *_, last = usual_charts(results_of(plants, leaves), None, "experiment", pytest.fail)
    assert last.chart.ranks == (1, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Chart("area_px", ranks=(1,)),
        lambda: Chart("area_px", "leaves", tuple(range(13))),
        lambda: Chart("area_px", since="03/04/2025"),
        lambda: Publication(since="2025-W10"),
        lambda: Publication(formats=("png",)),
        lambda: Publication(fps=float("nan")),
    ],
)
def test_senseless_choices_are_refused(make):
    with pytest.raises(LeafsegError):
        make()
