"""The Gaussian-process model of a leaf outline."""
