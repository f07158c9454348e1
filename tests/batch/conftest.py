import csv
import shutil
from pathlib import Path

import pytest
from PIL import Image

from napari_leafseg.batch import Workers, segment_files, track_files
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.simulate import simulate_plant
from napari_leafseg.simulate.trial import simulate_trial
from napari_leafseg.traits.scale import Pitch

PLANT = {"size": 112, "diameter": 90, "form": "arabidopsis", "leaf_count": 5, "neighbours": 0}


class Lab:
    """A folder with `photos/` of eight stills and a `trial/` of two trays on three days."""

    def __init__(self, folder):
        self.folder, self.photos, self.trial = folder, folder / "photos", folder / "trial"

    def segment(self, out="stills", **options):
        return segment_files([self.photos], self.folder / out, **{"workers": Workers(1)} | options)

    def track(self, out="tracked", **options):
        usual = {
            "workers": Workers(1),
            "sheet": read_sheet(self.trial / "samples.csv"),
            "scale": Pitch(60),
        }
        plan = plan_series([self.trial], project=self.folder / out / "project.leafseg")
        return track_files(plan, self.folder / out, **usual | options)

    def rows(self, table):
        return list(csv.DictReader((self.folder / table).read_text("utf-8").splitlines()))

    def results(self, out):
        """Return the content of the tables, labels and overlays, by name."""
        folder = self.folder / out
        files = [*folder.glob("*.csv"), *folder.glob("labels/**/*"), *folder.glob("overlays/**/*")]
        return {x.relative_to(folder).as_posix(): x.read_bytes() for x in files if x.is_file()}


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """A lab whose `stills/` and `tracked/` were each made in one go, by one process."""
    lab = Lab(tmp_path_factory.mktemp("unbroken"))
    for seed in range(8):
        path = lab.photos / f"shelf {seed // 4}" / f"{seed % 4}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(simulate_plant(seed, modality="colour", ground="soil", **PLANT).image).save(
            path
        )
    simulate_trial(1, trays=2, pots=(2, 2), days=3, pot_pixels=100, genotypes=2).write(lab.trial)
    assert all(lab.segment().leaf_counts.values())
    assert all(lab.track().leaf_counts.values())
    return lab


@pytest.fixture
def lab(unbroken, tmp_path):
    """A copy of `unbroken`, with its results."""
    return Lab(Path(shutil.copytree(unbroken.folder, tmp_path / "lab")))
