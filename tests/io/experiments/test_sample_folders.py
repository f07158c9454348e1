import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io import sample_folders
from napari_leafseg.io.sample_folders import sample_folder
from napari_leafseg.progress import Cancelled


def test_a_cancelled_sample_leaves_nothing_and_a_whole_one_is_never_rewritten(
    tmp_path, monkeypatch
):
    def cancel(fraction):
        if fraction:
            raise Cancelled

    monkeypatch.setattr(sample_folders, "THERMAL_FRAMES", 2)
    with pytest.raises(Cancelled):
        sample_folder("thermal", tmp_path, cancel)
    assert not any(tmp_path.iterdir())
    first, _ = sorted(sample_folder("thermal", tmp_path).iterdir())
    first.write_text("hers")
    assert sample_folder("thermal", tmp_path) == first.parent
    assert first.read_text() == "hers"


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(LeafsegError, match=r"Cannot write .*thermal"):
        sample_folder("thermal", tmp_path / "file")
