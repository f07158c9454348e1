from dataclasses import replace

import numpy as np
import pytest
from imageio_ffmpeg import read_frames
from PIL import Image

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.exports import export_project
from napari_leafseg.io.publishing.choices import NOTHING
from napari_leafseg.io.publishing.movies import write_movie
from napari_leafseg.io.publishing.pictures import Picture
from napari_leafseg.io.publishing.words import FileNames


def played(path):
    about, *frames = read_frames(path)
    shape = *about["size"][::-1], 3
    return about, [np.frombuffer(frame, np.uint8).reshape(shape).astype(int) for frame in frames]


@pytest.fixture
def pictures(project, tmp_path):
    """A red overlay with odd sides, none, and a blue one of another size."""
    Image.new("RGB", (501, 301), "red").save(tmp_path / "0.jpg")
    Image.new("RGB", (90, 200), "blue").save(tmp_path / "2.jpg")
    return [Picture(entry, tmp_path / f"{entry.position}.jpg") for entry in project.entries()[:3]]


def test_each_series_has_a_movie_of_its_overlays_in_order(project, tmp_path):
    out = tmp_path / "out"
    assert export_project(project, out, publication=replace(NOTHING, movies=True, fps=5)) == []
    assert sorted(path.name for path in (out / "movies").iterdir()) == ["tray1.mp4", "tray2.mp4"]
    about, frames = played(out / "movies/tray2.mp4")
    assert (about["codec"], about["fps"], about["pix_fmt"][:7]) == ("h264", 5, "yuv420p")
    overlays = [np.array(Image.open(path)) for path in sorted(out.glob("overlays/**/tray2_*"))]
    gaps = [[np.abs(x[: len(y)] - y).mean() for y in overlays] for x in frames]
    assert np.argmin(gaps, 1).tolist() == [0, 1, 2]
    assert np.diag(gaps).max() < 4


def test_frames_of_other_sizes_fit_and_a_missing_one_is_black(pictures, tmp_path):
    write_movie(tmp_path / "a.mp4", pictures)
    _, frames = played(tmp_path / "a.mp4")
    middles = np.array([frame[150, 250] for frame in frames])
    assert middles == pytest.approx(np.array([(255, 0, 0), (0, 0, 0), (0, 0, 255)]), abs=6)
    assert frames[1][300:].max() > 200, "it still has its caption"


def test_a_failure_says_why(pictures, tmp_path):
    with pytest.raises(LeafsegError, match=r"Cannot write a movie .*No such file"):
        write_movie(tmp_path / "absent/a.mp4", pictures)


def test_any_series_name_gives_a_file_name_of_its_own():
    texts = "a/b", "A:b", "con", "../up", "葉" * 200
    assert list(map(FileNames().free, texts)) == ["a_b", "A_b (2)", "con_", "_up", "葉" * 50]
