import napari
import pytest
from napari.settings import get_settings

from napari_leafseg.gui.launch import launch


@pytest.mark.parametrize("is_first", [True, False])
def test_only_the_first_window_fills_the_screen(make_napari_viewer, monkeypatch, is_first):
    viewer = make_napari_viewer(show=True)
    monkeypatch.setattr(napari, "Viewer", lambda title: viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    get_settings().application.first_time = is_first
    launch()
    assert viewer.window.main_menu.window().isMaximized() == is_first
