"""A pool on a Dask cluster. Its workers see the same files under the same paths."""

import pickle
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib.metadata import version
from time import monotonic
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, get_worker
from threadpoolctl import threadpool_limits

from napari_leafseg.errors import LeafsegError
from napari_leafseg.workers.pools import SpreadPool
from napari_leafseg.workers.tasks import Advanced, Ended, Setup, Task, perform

_SECONDS_BETWEEN_NEWS = 2
_SPARE_TASKS = 8  # for workers that have yet to join


class ClusterPool(SpreadPool):
    """A task's results arrive together, so Dask can simply repeat that of a worker that died."""

    def __init__(
        self, setup: Setup, tick: Callable[[], None], address: str, tell: Callable[[str], None]
    ) -> None:
        super().__init__(tick)
        self._tell = tell
        self._address, self._topic = address, f"leafseg-{uuid4().hex}"
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LeafsegError(f"No Dask scheduler answers at {address}: {error}") from error
        # Unlike scattered data, a task's result is made again if its only holder dies.
        self._setup = self._client.submit(bytes, pickle.dumps(setup), pure=False)
        self._client.subscribe_topic(self._topic, self._hear)
        self._futures: dict[int, Future] = {}
        self._version = version("napari-leafseg")
        self._threads: int | None = None
        self._counted = float("-inf")

    def close(self) -> None:
        self._client.close()

    def _room(self) -> int:
        if monotonic() > self._counted + _SECONDS_BETWEEN_NEWS:
            self._counted = monotonic()
            before, self._threads = self._threads, sum(self._asked(self._client.nthreads).values())
            if self._threads == 0 != before:
                self._tell(f"Waiting for a worker to join {self._address}.")
        return 2 * (self._threads or 0) + _SPARE_TASKS

    def _submit(self, ticket: int, task: Task) -> None:
        arguments = self._version, self._setup, pickle.dumps(task), self._topic, ticket
        future = self._asked(lambda: self._client.submit(_work, *arguments, pure=False))
        self._futures[ticket] = future
        future.add_done_callback(lambda done: self._events.put((ticket, done)))

    def _hear(self, event: tuple[float, Any]) -> None:
        ticket, fraction = event[1]
        self._events.put((ticket, Advanced(fraction)))

    def _received(self, ticket: int, event: Any) -> Iterable[Any]:
        if isinstance(event, Advanced):
            return [event]
        return self._asked(self._futures.pop(ticket).result)

    def _asked(self, question: Callable[[], Any]) -> Any:
        try:
            return question()
        except KilledWorker:
            return [Ended(LeafsegError("Each worker that tried it died. Give them more memory."))]
        except Exception as error:
            raise LeafsegError(
                f"The cluster at {self._address} failed: {str(error).strip().rstrip('.')}. "
                "What was finished is saved. Run the command again to go on."
            ) from error


def _work(wanted: str, setup: bytes, task: bytes, topic: str, ticket: int) -> list[Any]:
    if (installed := version("napari-leafseg")) != wanted:
        raise LeafsegError(f"A worker has napari-leafseg {installed}, not {wanted}")
    told = monotonic()

    def tell(fraction: float) -> None:
        nonlocal told
        if monotonic() > told + _SECONDS_BETWEEN_NEWS:
            told = monotonic()
            get_worker().log_event(topic, (ticket, float(fraction)))

    return list(perform(pickle.loads(task), _shared(setup), tell))


@lru_cache(1)
def _shared(setup: bytes) -> Any:
    shared = pickle.loads(setup)()
    threadpool_limits(1, "blas")  # as on every other pool, so that sums agree to the last bit
    return shared
