"""Loggers, matrices and folders as labs save them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.imaging.units import ImpossibleImage, Thermal
from napari_leafseg.io.timelapse.loggers import read_logger
from napari_leafseg.io.timelapse.readings import read_still
from napari_leafseg.io.timelapse.sequences import open_sequence

SCENE = 20 + 0.25 * np.arange(30, dtype=np.float32).reshape(5, 6)
CLOCK = {"start": datetime(2024, 5, 13, 8), "interval": timedelta(minutes=10)}


@pytest.fixture
def logger(tmp_path):
    def read(content, time_format=None):
        (tmp_path / "log.csv").write_text(content, "utf-8")
        return read_logger(tmp_path / "log.csv", time_format=time_format)

    return read


@pytest.mark.parametrize(
    ("content", "time_format"),
    [
        ("time,air\n45425.33333,20\n45425.34028,22", None),
        ("Bay 3\nDate;Time;air\n45425;0,333333;20\n45425;0,340278;22", None),
        ("Date,Time,air\n45425,08:00,20\n45425,08:10,22", None),
        ("Time (s),air\n0,20\n600,22", "seconds since 2024-05-13 08:00"),
        ("Elapsed,air\n60,20\n70,22", "min since 2024-05-13T07:00"),
        ("time,air\n0:00:00,20\n0:10:00,22", "since 2024-05-13 08:00"),
        ("timestamp,air\n1715580000,20\n1715580600,22", "s since 1970-01-01 02:00"),
        ("elapsed,time,air\n0,2024-05-13 08:00,20\n600,2024-05-13 08:10,22", None),
        ("time,T_air_F\n2024-05-13 08:00,68\n2024-05-13 08:10,71.6", None),
        ("time,AirTempK\n2024-05-13 08:00,293.15\n2024-05-13 08:10,295.15", None),
        (
            '#,"Date Time, GMT-05:00",air\n1,05/13/24 08:00:00 AM,20\n2,05/13/24 08:10:00 AM,22',
            None,
        ),
        ("time,air\n5/12/24 11:05 PM,12\n5/13/24 9:05 AM,22", None),
        ("time,n,air\n-,-,°F\n2024-05-13 08:00,1,68\n2024-05-13 08:10,2,71.6", None),
        ("Date,Time,air\n5/13/2024,8:00 AM,20\n5/13/2024,8:10 AM,22", None),
    ],
)
def test_a_logger_s_times_and_units(logger, content, time_format):
    assert logger(content, time_format).at("2024-05-13T08:05") == pytest.approx({"air": 21})


@pytest.mark.parametrize(
    ("content", "time_format", "message"),
    [
        ("time,air\n0,20\n600,22", None, "line 2.*seconds since"),
        ("time,air\n08:00,20\n08:10,22", None, "line 2.*has no date"),
        ("time,air\n45425.33,20\n45425.34,22", None, "too few decimals"),
        ("time,air\n23:50,20\n00:00,22", "since 2024-05-13", "line 3.*starts again"),
        ("time,RH\n2024-05-13 08:00,0.55\n2024-05-13 08:10,0.6", None, "fraction"),
    ],
)
def test_a_logger_is_not_guessed_at(logger, content, time_format, message):
    with pytest.raises(LeafsegError, match=message):
        logger(content, time_format)


HOBO = """\ufeff"Plot Title: Bay 3"
"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)","RH, % (LGR S/N: 1)","Stopped"
1,05/13/24 08:00:00 AM,68.000,50.0,
2,05/13/24 08:10:00 AM,71.600,60.0,
3,05/13/24 08:12:31 AM,,,Logged
"""
CAMPBELL = """"TOA5","Bay3","CR1000","1234","CR1000.Std.32","CPU:bay.CR1","4321","Min10"
"TIMESTAMP","RECORD","AirTC_Avg","RH","TC_Avg(1)","Temp"
"TS","RN","Deg C","%","Deg C","Deg F"
"","","Avg","Smp","Avg","Smp"
"2024-05-13 08:00:00",0,20,50,"NAN",68
"2024-05-13 08:10:00",1,22,60,"NAN",71.6
"""


@pytest.mark.parametrize(
    ("content", "columns"), [(HOBO, {"air": "Temp"}), (CAMPBELL, {}), (CAMPBELL, {"air": "temp"})]
)
def test_files_as_loggers_write_them(tmp_path, content, columns):
    (path := tmp_path / "log.dat").write_text(content, "utf-8")
    found = read_logger(path, columns).at("2024-05-13T08:05")
    assert found == pytest.approx({"air": 21, "humidity": 55})


def test_a_heading_that_two_columns_have_is_not_guessed_at(tmp_path):
    (path := tmp_path / "log.csv").write_text("time,T (a),T (b)\n2024-05-13 08:00,1,2", "utf-8")
    assert read_logger(path, {"wet": "T (b)"}).at("2024-05-13T08:00") == {"wet": 2}
    with pytest.raises(LeafsegError, match="several columns T"):
        read_logger(path, {"wet": "T"})


def spelled(values, spell, separator):
    return "".join(separator.join(map(spell, row)) + "\r\n" for row in values.tolist())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("spell", "separator"),
    [
        ("{:.3f}".format, "\t"),
        ("{:.2E}".format, ";"),
        (lambda value: f"{value:.3f}".replace(".", ","), ";"),
        (lambda value: f'"{value:g}"'.replace(".", ","), ","),
    ],
)
def test_a_matrix_as_spreadsheets_save_it(tmp_path, spell, separator, encoding):
    values = SCENE * 2 + 30  # three digits each
    text = f"Bäckström, °F{separator * 5}\r\n" + spelled(values, spell, separator)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    reading, _ = read_still(tmp_path / "a.csv", Thermal())
    np.testing.assert_allclose(reading.celsius, (values - 32) / 1.8, atol=1e-4)


def test_counts_with_thousands_commas_are_not_degrees(tmp_path):
    counts = np.rint((SCENE + 273.15) * 100)
    (path := tmp_path / "a.csv").write_text(spelled(counts, '"{:,.0f}"'.format, ","), newline="")
    assert read_still(path, Thermal())[0].celsius is None
    np.testing.assert_allclose(read_still(path, Thermal(scale=0.01))[0].celsius, SCENE, atol=0.01)


def test_a_spelling_that_is_not_read_is_quoted(tmp_path):
    (tmp_path / "a.csv").write_text(spelled(SCENE, "({:.2f})".format, ","), newline="")
    with pytest.raises(LeafsegError, match=r'Line 3 has "\(23.00\)"'):
        read_image(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("empty", "header", "ending"),
    [
        (np.s_[2, 3], "", ","),
        (np.s_[:, 2], "", ""),
        (np.s_[:, -1], "6,5\n", ""),
        (np.s_[:, -1], "6,5\n", ","),
        (np.s_[:, 0], "ImageWidth=6\nImageHeight=5\n", ""),
        (np.hypot(*np.ogrid[-2:3, -2:4]) > 2, "", ""),
    ],
)
def test_empty_cells_move_no_pixel(tmp_path, empty, header, ending):
    values = SCENE.copy()
    values[empty] = np.nan
    lines = (",".join(map(str, row)).replace("nan", "") + ending for row in values)
    (tmp_path / "a.csv").write_text(header + "\n".join(lines))
    np.testing.assert_array_equal(read_image(tmp_path / "a.csv"), values)


def test_a_dropped_frame_is_not_freezing(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", SCENE * 0, metadata={"unit": "°C"})
    with pytest.raises(ImpossibleImage, match="no pixel with a temperature"):
        read_still(tmp_path / "a.tif", Thermal())


def folder_of(folder, names):
    for name in names.split():
        if name == "genotypes.csv":
            (folder / name).write_text("plant,genotype\n1,Col-0\n")
        elif name.endswith(".csv"):
            np.savetxt(folder / name, SCENE, delimiter=",")
        elif name.endswith(".tif"):
            tifffile.imwrite(folder / name, SCENE)
        else:
            Image.new("RGB", (6, 5)).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("names", "clock", "count", "warning"),
    [
        ("genotypes.csv r1.csv r2.csv r3.csv", CLOCK, 3, None),
        ("1.tif 1.jpg 2.tif 2.jpg", CLOCK, 2, "left out, such as 1.jpg"),
        ("a_mask.png f1.tif f2.tif", CLOCK, 3, "a_mask.png is named unlike"),
        ("c1_8.tif c1_9.tif c1_11.tif", CLOCK, 3, "missing between c1_9.tif and c1_11.tif"),
        ("20240530.tif 20240531.tif 20240601.tif", CLOCK, 3, None),
        ("IR_2.tif IR_4.tif IR_6.tif", CLOCK, 3, None),
        ("20240513_0001.tif 20240513_0002.tif", {}, 2, "read as a time of day"),
        ("20240513_1.tif 20240513_2.tif 20240514_1.tif", {}, 3, "have the same time"),
        ("20240513_0850.tif 20240513_0900.tif 20240513_0910.tif", CLOCK, 3, None),
    ],
)
def test_what_would_put_the_times_out_is_reported(tmp_path, names, clock, count, warning):
    with open_sequence(folder_of(tmp_path, names), **clock) as sequence:
        assert len(sequence) == count
        assert [warning in each for each in sequence.warnings] == [True] * bool(warning)


def test_flir_s_settings_are_not_ignored_in_silence(tmp_path):
    thermal = Thermal(conditions=Conditions(emissivity=0.96))
    with open_sequence(folder_of(tmp_path, "1.tif 2.tif"), thermal) as sequence:
        assert "no effect: emissivity" in sequence.warnings[0]
    with pytest.raises(LeafsegError, match="fraction"):
        Thermal(conditions=Conditions(humidity=0.5))
