"""Which pool a job gets."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from threadpoolctl import threadpool_limits

from napari_leafseg.errors import LeafsegError
from napari_leafseg.threads import core_count
from napari_leafseg.workers.pools import Pool
from napari_leafseg.workers.processes import ProcessPool
from napari_leafseg.workers.tasks import Setup

_IMAGES_FOR_A_PROCESS = 4  # Fewer are done before it has started.
_MEMORY_SHARE = 0.7
_FOR_A_LARGE_PHOTO = 1_400_000_000  # bytes


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """Processes on this machine. By default one for each core, as far as the memory allows."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are used instead."""
    tell: Callable[[str], None] = lambda news: None
    """Gets a sentence when the work has to wait, because the cluster has no workers."""

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise LeafsegError("The number of workers must be 1 or more.")
        if self.scheduler and self.count:
            raise LeafsegError("Give a number of workers or a scheduler, not both.")
        if self.scheduler and not find_spec("distributed"):
            raise LeafsegError('A cluster needs Dask: pip install "napari-leafseg[cluster]"')

    @contextmanager
    def pools(
        self,
        shared: Any,
        setup: Setup,
        tick: Callable[[], None],
        *,
        images: int,
        tasks: int,
        memory: int = _FOR_A_LARGE_PHOTO,
    ) -> Iterator[tuple[Pool, Pool]]:
        """Yield the pools for a job's `tasks` and for later steps on its `images`: mostly the same.

        `setup` makes `shared` in another process. `tick` may raise `Cancelled`. A task takes up to
        `memory` bytes.
        """
        here = pool = Pool(shared)
        if self.scheduler:
            from napari_leafseg.workers.cluster import ClusterPool

            pool = ClusterPool(setup, tick, self.scheduler, self.tell)
        elif (count := min(self.count or _usual_count(images, memory), images)) > 1:
            threads = max(core_count() // min(count, tasks or count), 1)
            pool = ProcessPool(setup, tick, count, threads)
        # Sums differ in their last bits with the number of threads, and workers have one.
        with closing(pool), threadpool_limits(1, "blas"):
            yield (pool if tasks > 1 or self.scheduler else here), pool


def _usual_count(images: int, memory: int) -> int:
    if (count := min(core_count(), images // _IMAGES_FOR_A_PROCESS)) < 2:
        return 1
    import psutil

    return min(count, max(int(_MEMORY_SHARE * psutil.virtual_memory().total / memory), 1))
