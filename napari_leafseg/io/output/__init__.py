"""The parts of an output folder: measures, rows, tables, overlays and `run.json`."""
