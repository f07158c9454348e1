from datetime import datetime, timedelta

import numpy as np
import pytest
import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.flir import Conditions
from napari_leafseg.io.imaging.units import ImpossibleImage, Thermal, Unit
from napari_leafseg.io.timelapse.loggers import read_logger
from napari_leafseg.io.timelapse.readings import read_still
from napari_leafseg.io.timelapse.sequences import open_sequence

SCENE = (20 + 0.25 * np.arange(12, dtype=np.float32)).reshape(3, 4)


@pytest.mark.parametrize(("order", "png"), [("<", False), (">", False), ("<", True)])
def test_flir_gives_the_scene_once_its_settings_are_put_right(tmp_path, write_flir, order, png):
    write_flir(path := tmp_path / "a.jpg", SCENE, order=order, png=png)
    reading, time = read_still(path, Thermal(conditions=Conditions(emissivity=0.9, reflected=40)))
    np.testing.assert_allclose(reading.celsius, SCENE, atol=0.01)
    assert time == "2020-09-13T09:26:40.250"
    assert (read_still(path, Thermal())[0].celsius > SCENE + 1).all()


@pytest.mark.parametrize(
    ("values", "thermal", "why"),
    [
        (SCENE, Thermal(), None),
        (SCENE + 273.15, Thermal(), None),
        (SCENE * 1.8 + 32, Thermal(Unit.FAHRENHEIT), None),
        (np.rint((SCENE + 273.15) * 100).astype("u2"), Thermal(scale=0.01), None),
        ((SCENE * 100).astype("i2"), Thermal(Unit.CELSIUS, 0.01), None),
        ((SCENE * 100).astype("u2"), Thermal(), "need a scale"),
        (SCENE / 28, Thermal(), "give the unit"),
        (np.rint(SCENE), Thermal(), "give the unit"),
        (np.zeros((3, 4, 3), "u1"), Thermal(scale=0.04), "false-colour"),
    ],
)
def test_the_unit_is_never_a_wild_guess(tmp_path, values, thermal, why):
    tifffile.imwrite(tmp_path / "a.tif", values)
    reading, _ = read_still(tmp_path / "a.tif", thermal)
    if why:
        assert reading.celsius is None
        assert why in reading.why
    else:
        np.testing.assert_allclose(reading.celsius, SCENE, atol=1e-3)


def test_a_stated_unit_is_obeyed(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", SCENE / 28, metadata={"unit": "°C"})
    np.testing.assert_allclose(read_still(tmp_path / "a.tif", Thermal())[0].celsius, SCENE / 28)


def text(values, separator=",", decimal=".", before="", after=""):
    rows = (separator.join(f"{v:.2f}".replace(".", decimal) for v in row) for row in values)
    return "".join(f"{before}{row}{after}\r\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        text(SCENE, ";", ","),
        text(SCENE, "  ", ","),
        text(SCENE, after=","),
        "4,3\n" + text(SCENE),
        "File:,a.jpg\n\nFrame 1" + text(SCENE, before=","),
        "[Settings]\nRange=20,00;22,75\nTempUnit=°F\n[Data]\n" + text(SCENE * 1.8 + 32, "\t", ","),
        ",0,1,2,3\n" + "".join(f"{i}," + text([row]) for i, row in enumerate(SCENE)),
    ],
)
def test_text_layouts(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode("cp1252"))
    np.testing.assert_allclose(read_still(tmp_path / "a.csv", Thermal())[0].celsius, SCENE, 1e-5)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", text(SCENE)[:-9], "line 3"),
        ("a.csv", text(SCENE).replace("21.25", "oops"), 'line 2: "oops"'),
        ("a.csv", "4,9\n" + text(SCENE), "not the size"),
        ("a.csv", "", "is empty"),
        ("a.csv", "notes", "not a matrix"),
        ("a.csq", "FFF", "export every frame"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, newline="")
    with pytest.raises(LeafsegError, match=message):
        read_still(tmp_path / name, Thermal())


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"compression": "zlib"}]
)
def test_a_stack_whose_first_frame_is_impossible(tmp_path, options):
    frames = SCENE + np.float32([15800, 1, 2, 3, 4])[:, None, None]
    tifffile.imwrite(tmp_path / "a.tif", frames, photometric="minisblack", **options)
    clock = {"start": datetime(2024, 5, 1), "interval": timedelta(minutes=10)}
    with open_sequence(tmp_path / "a.tif", **clock) as sequence:
        assert (len(sequence), sequence.sources[4].time) == (5, "2024-05-01T00:40:00")
        np.testing.assert_array_equal(sequence.read(3).celsius, frames[3])
        with pytest.raises(ImpossibleImage, match="frame 0"):
            sequence.read(0)


def test_a_colour_stack(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (3, 8, 9, 3), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", frames)
    with open_sequence(tmp_path / "a.tif") as sequence:
        np.testing.assert_array_equal(
            [sequence.read(i).image for i in range(len(sequence))], frames
        )


@pytest.mark.parametrize(
    ("seconds", "order", "warning"),
    [
        ((1.6e9, 1.6e9 + 5, 1.6e9 + 9), [2, 9, 10], None),
        ((1.6e9 + 9, 1.6e9, 1.6e9 + 5), [9, 10, 2], "runs backwards"),
        ((9.5e8 + 9, 9.5e8, 9.5e8 + 5), [2, 9, 10], "was not set"),
    ],
)
def test_order_and_clocks(tmp_path, write_flir, seconds, order, warning):
    for number, time in zip((2, 9, 10), seconds, strict=True):
        write_flir(tmp_path / f"{number}.jpg", SCENE, time)
    with open_sequence(tmp_path) as sequence:
        assert [int(source.path.stem) for source in sequence.sources] == order
        assert [warning in each for each in sequence.warnings] == [True] * bool(warning)


def test_a_logger_is_interpolated_but_not_across_gaps(tmp_path):
    rows = [
        f"13.05.2024;08:{m:02};{68 + 1.8 * m:.1f};50".replace("8.0;", "8,0;") for m in (0, 1, 2, 30)
    ]
    (tmp_path / "log.csv").write_text(
        "\n".join(["Bay 3", "Date;Time;T_wet (°F);RH", *rows]), "utf-8"
    )
    logger = read_logger(tmp_path / "log.csv")
    assert logger.at("2024-05-13T08:01:30") == pytest.approx({"wet": 21.5, "humidity": 50})
    assert logger.at("2024-05-13T08:15:00") == logger.at("2024-05-14T08:00:00") == {}


def test_a_logger_with_ambiguous_dates_needs_a_format(tmp_path):
    (path := tmp_path / "log.csv").write_text("time,T2\n01/02/2024 08:00,20\n01/02/2024 08:10,21\n")
    with pytest.raises(LeafsegError, match=r"line 2.*day or the month first"):
        read_logger(path, {"dry": "T2"})
    assert read_logger(path, {"dry": "T2"}, "%d/%m/%Y %H:%M").at("2024-02-01T08:05") == {
        "dry": 20.5
    }


def test_a_cut_off_stack_keeps_its_whole_frames(tmp_path):
    frames = np.tile(SCENE, (6, 20, 20))
    tifffile.imwrite(path := tmp_path / "a.tif", frames)
    path.write_bytes(path.read_bytes()[: frames.nbytes * 3 // 4])
    with open_sequence(path) as sequence:
        np.testing.assert_array_equal(sequence.read(3).celsius, frames[3])
        with pytest.raises(LeafsegError, match="frame 5"):
            sequence.read(5)
