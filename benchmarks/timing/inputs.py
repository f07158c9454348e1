"""What is timed. Each input is made when it is first needed."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import tifffile
from PIL import Image

from napari_leafseg.batch import segment_files, track_files
from napari_leafseg.io.experiments.grouping import plan_series
from napari_leafseg.io.experiments.sheets import read_sheet
from napari_leafseg.io.imaging.folders import PROJECT_NAME, list_pictures
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.io.store.entries import Run
from napari_leafseg.io.store.intake import add_image
from napari_leafseg.io.store.project import Project
from napari_leafseg.rosette.segment import segment
from napari_leafseg.simulate.trial import PITCH_MM, simulate_trial
from napari_leafseg.traits.scale import Pitch


@dataclass
class Inputs:
    bench: Path
    data: Path
    scratch: Path
    smoke: bool

    def size(self, usual: int, tiny: int = 2) -> int:
        return tiny if self.smoke else usual

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def folder_of(self, files: list[Path]) -> Path:
        folder = self.new_folder()
        for file in files:
            shutil.copy(file, folder)
        return folder

    def a1(self, count: int, part: str = "images") -> list[Path]:
        """Return files from all over A1's test set, whose plants grow from first to last."""
        files = list_pictures(self.bench / "a1/test" / part)
        step = len(files) // count
        return files[step // 2 :: step][:count]

    def dataset(self, count: int) -> Path:
        folder = self.new_folder()
        for part in "images", "labels":
            self.folder_of(self.a1(count, part)).rename(folder / part)
        return folder

    @cached_property
    def plant(self) -> Path:
        return self.dataset(1)

    @cached_property
    def plants(self) -> Path:
        return self.dataset(self.size(20))

    @cached_property
    def tray(self) -> Path:
        return self.folder_of(list_pictures(self.data / "tray")[:1])

    @cached_property
    def growth(self) -> Path:
        return self.folder_of(list_pictures(self.data / "growth_series")[: self.size(11)])

    @cached_property
    def komatsuna(self) -> Path:
        frames = list_pictures(self.bench / "komatsuna/plant3/images")
        return self.folder_of(frames[: self.size(30)])

    @cached_property
    def thermal(self) -> Path:
        folder = self.new_folder()
        stack = tifffile.imread(self.bench / "thermal/plant3/frames.tif")
        for position, frame in enumerate(stack[: self.size(24)]):
            tifffile.imwrite(folder / f"{position:02}.tif", frame)
        return folder

    @cached_property
    def experiment(self) -> Path:
        folder = self.new_folder()
        simulate_trial(808, trays=2, pots=(2, 3), days=self.size(4), pot_pixels=150).write(folder)
        return folder

    def results(self, dataset: Path) -> Path:
        """Return the output folder of a data set, with its true labels in `truth`."""
        segment_files([dataset / "images"], out := self.new_folder())
        shutil.copytree(dataset / "labels", out / "truth")
        return out

    @cached_property
    def experiment_results(self) -> Path:
        sheet, out = read_sheet(self.experiment / "samples.csv"), self.new_folder()
        track_files(plan_series([self.experiment]), out, sheet=sheet, scale=Pitch(PITCH_MM))
        return out

    def large_project(self, count: int) -> Path:
        """Return a project of so many stills, each with the leaves of one A1 plant."""
        (photo,), folder = self.a1(1), self.new_folder()
        image = read_image(photo)
        frame, run = segment(image, default_model()), Run("", {})
        # A plain picture keeps the folder small. A number after its end makes each file distinct.
        Image.new("L", image.shape[1::-1]).save(blank := self.new_folder() / "blank.png")
        content = blank.read_bytes()
        with Project(folder / PROJECT_NAME, create=True) as project, project.transaction() as db:
            for number in range(count):
                (file := folder / f"{number:05}.png").write_bytes(content + b"%d" % number)
                key = add_image(project, file, frame.shape).id
                project.write_frame(key, replace(frame, leaves=()) if number else frame, run)
                project.use_ids(key, frame)
            # Packing the same leaves for each image would take minutes.
            _, *names = (column[0] for column in db.execute("SELECT * FROM leaves").description)
            values = ", ".join(f"leaves.{name}" for name in names)
            db.execute(
                f"INSERT INTO leaves SELECT frames.id, {values} FROM frames CROSS JOIN leaves "
                "WHERE frames.id != leaves.frame"
            )
        return folder / PROJECT_NAME
