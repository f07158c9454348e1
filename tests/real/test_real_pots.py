import numpy as np
import pandas as pd

from napari_leafseg.batch import segment_files
from napari_leafseg.traits.scale import Pitch


def test_the_next_trays_row_gets_no_names(real_data, tmp_path):
    segment_files([real_data / "tray"], tmp_path, scale=Pitch(50))
    plants = pd.read_csv(tmp_path / "plants.csv").sort_values("centre_column")
    above, own = plants[plants.centre_row < 500], plants[plants.centre_row > 500]
    assert len(above) == 4 and above.pot.isna().all()
    for letter, (_, row) in zip("ABC", own.groupby((own.centre_row - 520) // 455), strict=True):
        assert list(row.pot) == [f"{letter}{column}" for column in range(1, 6)]
    np.testing.assert_allclose(np.sqrt(own.area_mm2 / own.area_px), 50 / 456, rtol=0.02)
