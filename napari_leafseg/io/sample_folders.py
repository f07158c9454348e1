"""The simulated folders of the tutorials. They are made on request, and the same each time."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import tifffile

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Progress, silent
from napari_leafseg.simulate import simulate_sequence
from napari_leafseg.simulate.trial import simulate_trial

TRIAL_DAYS = 6
THERMAL_FRAMES = 12

_FIRST_FRAME = datetime(2025, 6, 1, 8)
_INTERVAL = timedelta(minutes=30)


def sample_folder(name: str, parent: Path, progress: Progress = silent) -> Path:
    """Return the folder `name`, one of `FOLDERS`, in `parent`.

    One that is there already may hold a person's work, so it is left as it is.
    """
    folder = parent / name
    if not folder.exists():
        try:
            parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=parent, prefix=".") as hidden:
                (unfinished := Path(hidden, name)).mkdir()
                FOLDERS[name](unfinished, progress)
                unfinished.rename(folder)
        except OSError as error:
            raise LeafsegError(f"Cannot write {folder}: {error.strerror or error}.") from error
    return folder


def _write_trial(folder: Path, progress: Progress) -> None:
    trial = simulate_trial(7, trays=2, pots=(2, 4), days=TRIAL_DAYS, pot_pixels=240, genotypes=2)
    for done, tray in enumerate(trial.trays):
        progress(done / len(trial.trays))
        tray.write(folder)
    trial.write_sheet(folder / "samples.csv")


def _write_thermal(folder: Path, progress: Progress) -> None:
    times = [_FIRST_FRAME + index * _INTERVAL for index in range(THERMAL_FRAMES)]
    first, last = (time.hour + time.minute / 60 for time in (times[0], times[-1]))
    frames = simulate_sequence(
        3,
        frames=len(times),
        size=192,
        thermal=True,
        diameter=150,
        leaf_count=8,
        growth=1.05,
        hours=(first, last),
        references=True,
    )
    for done, (time, frame) in enumerate(zip(times, frames, strict=True)):
        progress(done / len(times))
        # Upside down, or the window's colour bar would hide the dry reference.
        tifffile.imwrite(folder / f"{time:%Y-%m-%d_%H-%M}.tif", frame.image[::-1])


FOLDERS: dict[str, Callable[[Path, Progress], None]] = {
    "trial": _write_trial,
    "thermal": _write_thermal,
}
