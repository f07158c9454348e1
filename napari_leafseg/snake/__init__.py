"""Active contours: learned densities, gradient vector flow and contour evolution."""
