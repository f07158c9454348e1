"""What is made from the exported tables and overlays: a workbook, figures, movies and a report."""
