import json
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from openpyxl import Workbook

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.experiments.sheet_join import join_sheet
from napari_leafseg.io.experiments.sheets import Sheet, read_sheet
from napari_leafseg.io.questions import Unanswered

POTS = {"tray1": ["A1", "A2"], "tray2": ["A1", "A2"]}
CLEAN = """tray,pot,genotype,sown,dose
tray1,A1,Col-0,2024-04-23,0.5
tray1,A2,phyB-9,2024-04-03,1250.5
tray2,A1,Col-0,2024-04-23,
tray2,A2,phyB-9,2024-04-03,2
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [
    {"genotype": "Col-0", "sown": "2024-04-23", "dose": "0.5"},
    {"genotype": "phyB-9", "sown": "2024-04-03", "dose": "1250.5"},
    {"genotype": "Col-0", "sown": "2024-04-23", "dose": None},
    {"genotype": "phyB-9", "sown": "2024-04-03", "dose": "2"},
]


@pytest.fixture
def sheet_of(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "s.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "s.csv", **options)

    return read


def values_of(sheet):
    join = join_sheet(sheet, POTS)
    assert not join.problems
    return [join.of(series, pot) for series, pots in POTS.items() for pot in pots]


def dated(first, second):
    return CLEAN.replace("2024-04-23", first).replace("2024-04-03", second)


def workbook(path):
    book = Workbook()
    book.active.title = "Notes"
    book.active.append(["Sown by", "Ana"])
    book.active.append(["Room", 4])
    tab = book.create_sheet("Plants")
    for row in (
        ["Drought trial"],
        [],
        [None, "Tray", "Pot", "Genotype", "Sown", "Dose"],
        [None, 1, "A1", "Col-0", datetime(2024, 4, 23), 0.5],
        [None, None, "A2", "phyB-9", datetime(2024, 4, 3), 1250.5],
        [None, 2.0, "A1", "Col-0", 45405, "#N/A"],
        [None, None, "A2", "phyB-9", "3 April 2024", 2],
    ):
        tab.append(row)
    tab.merge_cells("B4:B5")
    tab.merge_cells("B6:B7")
    book.save(path)
    return book


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "stated separator": f"sep=;\n{SEMICOLONS}",
    "thousands": SEMICOLONS.replace("1250", "1.250"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "old line ends": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\r\n,,,,\r\n\r\n"),
    "title": f"Drought trial, tray 1 and 2\nTray,cold room\n\n{CLEAN}",
    "headings": CLEAN.replace("tray,pot,genotype", "Tray No.,POT ID,Genotypes"),
    "case": CLEAN.replace("tray2,A1,Col-0", "TRAY 02,a01,COL-0"),
    "invisible marks": CLEAN.replace("tray2,A1,Col-0", "tray2\ufeff,A1\u200b,Col-0\0"),
    "numbers": CLEAN.replace("tray1", "1").replace("tray2", "2.0"),
    "day first": dated("23/04/2024", "03/04/2024"),
    "month first": dated("4/23/24", "4/3/24"),
    "month names": dated("23-Apr-24", '"Wed, April 3, 2024"'),
    "serial dates": dated("45405", "45385"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_sheet_reads_the_same_however_it_is_spelled(sheet_of, spelling):
    assert values_of(sheet_of(SPELLINGS[spelling])) == VALUES


def test_unicode_is_read_and_other_encodings_are_named(sheet_of):
    for encoding in "utf-8-sig", "utf-16":
        assert values_of(sheet_of(CLEAN, encoding)) == VALUES
    with pytest.raises(LeafsegError, match="Save it as CSV UTF-8"):
        sheet_of(CLEAN.replace("Col", "Köl"), "cp1252")


def test_a_workbook_with_a_title_and_merged_cells(tmp_path):
    book = workbook(path := tmp_path / "s.xlsx")
    sheet = read_sheet(path)
    assert values_of(sheet) == VALUES
    assert Sheet.unpacked(json.loads(json.dumps(sheet.packed()))) == sheet
    book.copy_worksheet(book["Plants"]).title = "Old plan"
    book.save(path)
    with pytest.raises(Unanswered, match="--sheet-tab 'Old plan'"):
        read_sheet(path)
    assert values_of(read_sheet(path, tab="plants")) == VALUES


def test_a_workbook_s_date_just_short_of_midnight_is_the_next_day(tmp_path):
    book = workbook(path := tmp_path / "s.xlsx")
    book["Plants"]["E4"] = datetime(2024, 4, 22, 23, 59, 59, 998_000)
    book.save(path)
    assert values_of(read_sheet(path)) == VALUES


def test_an_ambiguous_date_is_asked_about(sheet_of):
    text = dated("05/04/2024", "03/04/2024")
    with pytest.raises(Unanswered, match=r"column sown of s\.csv\?\n  --sheet-date-order dmy"):
        sheet_of(text)
    assert values_of(sheet_of(text, date_order="mdy"))[0]["sown"] == "2024-05-04"


def test_unknown_headings_are_asked_about(sheet_of):
    text, options = CLEAN.replace("tray,pot", "Schale,Topf"), {}
    for option in "--sheet-series schale", "--sheet-pot topf":
        with pytest.raises(Unanswered) as raised:
            sheet_of(text, **options)
        options |= next(x for x in raised.value.questions[0].answers if x.option == option).changes
    assert values_of(sheet_of(text, **options)) == VALUES


def test_rows_that_match_nothing_or_twice_are_reported_and_give_nothing(sheet_of):
    text = CLEAN.replace("tray2,A2", "tray2,A3") + "Tray 1,a1,cry1\ntray11,A2,cry1\n"
    join = join_sheet(sheet_of(text), POTS)
    assert join.problems == (
        "s.csv: line 5: tray2 has no such pot; its pots are A1 to A2.",
        "s.csv: line 7: no series is called tray11.",
        "s.csv: These match several rows, so they get none: tray1 A1 (lines 2, 6).",
        "s.csv: No row matches tray2 A2.",
    )
    genotypes = [join.of("tray1", pot)["genotype"] for pot in ("A1", "A2", None)]
    assert genotypes == [None, "phyB-9", None]


@pytest.mark.parametrize(
    ("rows", "pots", "matched"),
    [
        ("tray,x\n1,a", {"exp_tray01_top": [], "exp_tray11_top": []}, ["exp_tray01_top"]),
        ("tray,x\n3,a", {"day3": [], "IMG_3": [], "pot3": []}, []),
        ("tray,x\ntray1,a", {"dry/tray1": [], "wet/tray1": []}, []),
        ("tray,x\ndry\\tray1,a", {"dry/tray1": [], "wet/tray1": []}, ["dry/tray1"]),
        ("series,x\nCol,a", {"Col-0": []}, []),
        ("tray,x\nTray 2,a", {"1": ["A1", "A2"], "2": ["A1", "A2"]}, ["2 A1", "2 A2"]),
        ("pot,x\nA2,a", {"one": ["A1", "A2"]}, ["one A2"]),
        ("pot,x\nA2,a", POTS, []),
        ("tray,row,col,x\n2,1,2,a", POTS, ["tray2 A2"]),
        ("tray,pot,x\ntray1,2,a", POTS, []),
        ("tray,pot,x\ntray1,A1,a", {"tray1": []}, []),
        ("tray,pot,x\n1,A1,a", {"tray1_A1": [], "tray1_A10": []}, ["tray1_A1"]),
        ("pot,x\n7,a", {"pot7": [], "pot17": []}, ["pot7"]),
        ("image,x\nIMG_1,a", {"a/IMG_1.JPG": [], "a/IMG_10.JPG": []}, ["a/IMG_1.JPG"]),
        ("image,x\nIMG_1,a", {"a/IMG_1.JPG": [], "b/IMG_1.JPG": []}, []),
        (
            "tray,pot,x\ntray1,A1,a",
            {"tray1_2024-05-13.jpg": ["A1"], "tray1_2024-05-14.jpg": ["A1"]},
            ["tray1_2024-05-13.jpg A1", "tray1_2024-05-14.jpg A1"],
        ),
    ],
)
def test_a_row_matches_only_what_it_must_mean(sheet_of, rows, pots, matched):
    join = join_sheet(sheet_of(rows), pots)
    assert [" ".join(filter(None, place)) for place in join.values] == matched
    assert matched or "line 2" in join.problems[0]


def test_values_stay_as_they_are_where_a_change_could_be_wrong(sheet_of):
    sheet = sheet_of(
        "tray;genotype;ppm;lot;leaf count\n"
        "1;phyB;1,500;20240513;=1+1\n2;PHYB;250;20240514;007\n3;null;2,000;20240515;x"
    )
    join = join_sheet(sheet, {"1": [], "2": [], "3": []})
    assert join.columns == ("genotype", "ppm", "lot", "sheet_leaf_count")
    assert [[*join.of(series, None).values()] for series in "123"] == [
        ["phyB", "1,500", "20240513", "=1+1"],
        ["PHYB", "250", "20240514", "007"],
        ["null", "2,000", "20240515", "x"],
    ]
    assert "phyB and PHYB are nearly alike" in join.problems[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a row of headings"),
        ("tray,pot\n", "needs a row of headings"),
        ("tray,pot,dose\n1,A1,0,5", "line 2: it has more values"),
        ("tray,pot,x,X\n1,A1,a,b", "two columns headed x"),
        ('tray,pot,x\n1,A1,"a\n1,A2,b', "line 2: a quotation mark"),
        ('tray,pot,x\n1,A1,"a\n1,A2,b;c', "line 2: a quotation mark"),
    ],
)
def test_a_broken_sheet_is_refused_with_its_cause(sheet_of, text, message):
    with pytest.raises(LeafsegError, match=rf"s\.csv.*{message}"):
        sheet_of(text)


@pytest.mark.parametrize(("suffix", "rounds"), [(".csv", 400), (".xlsx", 40)])
def test_a_mangled_sheet_gives_rows_or_a_plain_error(tmp_path, suffix, rounds):
    path, rng, read = tmp_path / f"s{suffix}", np.random.default_rng(0), 0
    workbook(path) if suffix == ".xlsx" else path.write_text(SPELLINGS["month names"])
    clean = path.read_bytes()
    for _ in range(rounds):
        data = bytearray(clean)
        for at in rng.integers(len(data), size=rng.integers(1, 5)):
            size = rng.integers(1, 3)
            data[at : at + size] = bytes(rng.choice([*b'\0\n\r\t",;./-09 A\xff'], size).tolist())
        path.write_bytes(data)
        with suppress(LeafsegError):
            read += join_sheet(read_sheet(path), POTS).matched > 0
    assert 0 < read < rounds
