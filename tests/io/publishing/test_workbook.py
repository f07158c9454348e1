import csv
import zipfile
from datetime import datetime

import pytest
from openpyxl import load_workbook

from napari_leafseg.io.output.tables import cell
from napari_leafseg.io.publishing import workbook
from napari_leafseg.progress import Cancelled


@pytest.fixture
def convert(tmp_path):
    def convert(rows, **options):
        with (tmp_path / "leaves.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(cell("", name) for name in rows[0])
            table.writerows([cell(*pair) for pair in row.items()] for row in rows)
        workbook.write_workbook(tmp_path / "book.xlsx", [tmp_path / "leaves.csv"], **options)
        return load_workbook(tmp_path / "book.xlsx")

    return convert


def test_numbers_times_and_gaps(convert):
    row = {"leaf": 3, "area_mm2": 1.25, "rgr_per_day": -0.5, "length_mm": "", "line": "007"}
    header, cells = convert([row | {"time": "2025-03-17T09:30:00"}])["leaves"].values
    assert header == (*row, "time")
    assert cells == (3, 1.25, -0.5, None, "007", datetime(2025, 3, 17, 9, 30))


def test_her_text_is_never_a_formula_a_number_or_an_error(convert):
    texts = [
        "=1+1",
        "+/-",
        "-/-",
        "@home",
        "#N/A",
        "-5",
        "1e3",
        "SEPT2",
        "'t",
        'a,"b"\nc',
        "野生型",
    ]
    sheet = convert([{"image": text, "=heading": text} for text in texts])["leaves"]
    assert list(sheet.values) == [("image", "=heading"), *zip(texts, texts, strict=True)]
    assert {each.data_type for row in sheet for each in row} == {"s"}


def test_what_xml_or_excel_would_change_is_escaped(convert, tmp_path):
    convert([{"image": "well_x0001_y0002.png", "genotype": "a\x0bb"}])
    with zipfile.ZipFile(tmp_path / "book.xlsx") as book:
        xml = book.read("xl/worksheets/sheet1.xml").decode()
    assert "well_x005F_x0001_y0002.png" in xml
    assert load_workbook(tmp_path / "book.xlsx")["leaves"]["B2"].value == "a\ufffdb"


@pytest.mark.parametrize(
    ("rows", "names"), [(4, "leaves,leaves 2"), (5, "leaves,leaves 2,leaves 3")]
)
def test_a_table_past_the_limit_goes_on_in_further_sheets(convert, monkeypatch, rows, names):
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    book = convert([{"leaf": n} for n in range(rows)])
    assert book.sheetnames == names.split(",")
    assert {sheet["A1"].value for sheet in book} == {"leaf"}
    assert [x for sheet in book for (x,) in list(sheet.values)[1:]] == list(range(rows))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_it_can_be_cancelled(convert, tmp_path):
    def cancel(fraction):
        if fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        convert([{"leaf": n} for n in range(1200)], progress=cancel)
    assert not (tmp_path / "book.xlsx").exists()
