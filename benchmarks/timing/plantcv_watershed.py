"""Prints PlantCV's mean seconds from a photo's file to its leaf labels, for the files given.

It imports nothing of LeafSeg, so that it can run in PlantCV's own environment.
"""

import sys
import time

from plantcv import plantcv


def leaves(path: str) -> object:
    image, _, _ = plantcv.readimage(path)
    mask = plantcv.threshold.otsu(plantcv.rgb2gray_lab(image, "a"), object_type="dark")
    return plantcv.watershed_segmentation(image, plantcv.fill(mask, 50), distance=10)


if __name__ == "__main__":
    first, *paths = sys.argv[1:]
    leaves(first)
    began = time.perf_counter()
    for path in paths:
        leaves(path)
    print((time.perf_counter() - began) / len(paths))
