"""Find, correct and measure the leaves of rosette plants in top-view images."""
