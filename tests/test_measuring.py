import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from napari_leafseg.io.experiments.sheets import Sheet, SheetRow
from napari_leafseg.measuring import measure_files
from napari_leafseg.traits.scale import PixelSize


def cross(labels, row, column, first_id):
    """Paint a plant of four leaves of 10 x 24 pixels."""
    labels[row - 29 : row - 5, column - 5 : column + 5] = first_id
    labels[row - 5 : row + 5, column + 5 : column + 29] = first_id + 1
    labels[row + 5 : row + 29, column - 5 : column + 5] = first_id + 2
    labels[row - 5 : row + 5, column - 29 : column - 5] = first_id + 3
    return labels


def photo_of(labels):
    return np.where(labels[..., None], (40, 120, 20), (90, 60, 40)).astype(np.uint8)


def test_given_labels_get_millimetres_colours_and_the_sheet(tmp_path):
    labels = cross(np.zeros((100, 100), np.uint16), 50, 50, 300)
    Image.fromarray(photo_of(labels)).save(tmp_path / "a.png", dpi=(300, 300))
    tifffile.imwrite(tmp_path / "ids.tif", labels)
    sheet = Sheet("samples.csv", ("genotype",), (SheetRow(2, "a.png", "", "", ("Ler",)),))
    arguments = [tmp_path / "a.png"], tmp_path / "ids.tif", tmp_path / "out"
    assert not measure_files(*arguments).failures
    assert pd.read_csv(tmp_path / "out/leaves.csv").area_mm2.isna().all(), "DPI is not trusted"

    measure_files(*arguments, sheet=sheet, scale=PixelSize(0.5))
    leaves = pd.read_csv(tmp_path / "out/leaves.csv")
    assert list(leaves.leaf) == [300, 301, 302, 303]
    assert {*zip(leaves.genotype, leaves.area_mm2, leaves.greenness, strict=True)} == {
        ("Ler", 60, 0.6)
    }
    assert list(leaves.length_mm) == pytest.approx([12] * 4, abs=0.5)
    assert leaves.hidden_fraction.isna().all(), "labels do not say what is hidden"


def test_a_plant_keeps_its_id_when_another_appears_before_it(tmp_path):
    labels = np.zeros((2, 100, 300), np.uint16)
    for frame in labels:
        cross(frame, 50, 240, 1)
    cross(labels[1], 50, 50, 5)
    tifffile.imwrite(tmp_path / "days.tif", photo_of(labels), photometric="rgb")
    tifffile.imwrite(tmp_path / "ids.tif", labels, photometric="minisblack")
    assert not measure_files(
        [tmp_path / "days.tif"], tmp_path / "ids.tif", tmp_path / "out"
    ).failures
    leaves = pd.read_csv(tmp_path / "out/leaves.csv")
    assert leaves.groupby("plant").leaf.agg(set).to_dict() == {1: {1, 2, 3, 4}, 2: {5, 6, 7, 8}}
