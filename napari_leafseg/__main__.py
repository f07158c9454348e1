"""`python -m napari_leafseg` is the `leafseg` command."""

from napari_leafseg.cli import main

main()
