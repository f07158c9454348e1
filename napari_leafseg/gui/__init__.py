"""Widgets and layer views: the only package that imports napari or Qt."""

import os

# Without a name for its X11 windows, PyQt5 5.15.12 and 5.15.13 may crash on opening one.
os.environ.setdefault("RESOURCE_NAME", "napari")
