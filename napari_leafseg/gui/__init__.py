"""Widgets and layer views: the only package that imports napari or Qt."""
