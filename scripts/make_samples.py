"""Write the simulated images in sample_data/, with their true labels.

The seeds were chosen by eye: look at the images again after changing the simulator.
"""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from napari_leafseg.simulate import simulate_plant, simulate_sequence, simulate_tray

FOLDER = Path(__file__).resolve().parent.parent / "sample_data"


def main() -> None:
    rosette = simulate_plant(
        19,
        size=448,
        diameter=340,
        modality="colour",
        form="arabidopsis",
        stress=0,
        ground="pot",
        neighbours=0,
        leaf_count=15,
    )
    tray = simulate_tray(
        4, pitch=260, diameter=195, modality="colour", form="arabidopsis", stress=0, empty=1
    )
    FOLDER.mkdir(exist_ok=True)
    Image.fromarray(rosette.image).save(FOLDER / "rosette.png", optimize=True)
    Image.fromarray(rosette.labels).save(FOLDER / "rosette_labels.png", optimize=True)
    Image.fromarray(tray.image).save(FOLDER / "tray.jpg", quality=92)
    Image.fromarray(tray.labels).save(FOLDER / "tray_labels.png", optimize=True)
    write_thermal_day()


def write_thermal_day() -> None:
    day = simulate_sequence(
        3, frames=24, size=192, thermal=True, diameter=165, leaf_count=8, growth=1.2, hours=(9, 32)
    )[:]
    stacks = {
        # Steps of 1/128 K are far under the noise, and compress well.
        "thermal.tif": np.round(np.array([frame.image for frame in day]) * 128) / 128,
        "thermal_labels.tif": np.array([frame.labels for frame in day]),
    }
    for name, stack in stacks.items():
        tifffile.imwrite(FOLDER / name, stack, compression="zlib", metadata={"axes": "TYX"})


if __name__ == "__main__":
    main()
