"""Loads the network and the compiled code ahead of her first click."""

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from threading import Thread, main_thread

from napari_leafseg.errors import LeafsegError
from napari_leafseg.io.imaging.images import read_image
from napari_leafseg.io.models import default_model
from napari_leafseg.io.samples import sample_image
from napari_leafseg.leaves import Frame, TrackMethod
from napari_leafseg.model import Model
from napari_leafseg.progress import Cancelled, Progress, silent

_SHRINK = 3


@cache
def warm_up() -> Thread:
    """Begin, once in a process. The thread ends when all is loaded, or the program does."""
    thread = Thread(target=_warm_up, name="leafseg warm-up")
    thread.start()
    return thread


def _warm_up() -> None:
    from napari_leafseg.workers.processes import ProcessPool

    # After installing, numba compiles for seconds. Done here, that would make the window stutter.
    pool = ProcessPool(default_model, _stop_at_exit, count=1, threads=1)
    with suppress(Cancelled, LeafsegError), closing(pool):
        for _, done in pool.run([_rehearse], lambda index, fraction: None):
            if isinstance(done, Frame):  # Segmenting is in numba's cache now.
                next(_rehearse(default_model()))


def _rehearse(model: Model, progress: Progress = silent) -> Iterator[object]:
    from napari_leafseg.rosette.segment import segment
    from napari_leafseg.tracking.track import track

    photo = read_image(sample_image("rosette"))
    days = [photo[shift::_SHRINK, shift::_SHRINK] for shift in range(2)]
    yield segment(days[0], model)
    for method in TrackMethod.FULL, TrackMethod.PROBABILISTIC_SNAKE:
        yield list(track(days, model, method=method))


def _stop_at_exit() -> None:
    if not main_thread().is_alive():
        raise Cancelled
