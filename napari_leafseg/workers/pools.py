"""Handing out tasks, and collecting their results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from queue import Empty, SimpleQueue
from typing import Any

from napari_leafseg.workers.tasks import Advanced, Ended, Task, call, perform

type Advance = Callable[[int, float], None]
"""Called with a task's index and the fraction of it that is done."""

_TICK_SECONDS = 0.1


class Pool:
    """Does one task after another in this process, with `shared` as it is."""

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def run(self, tasks: Iterable[Task], advance: Advance) -> Iterator[tuple[int, Any]]:
        """Yield each task's index with each of its results, in order, and then with `Ended`."""
        for index, task in enumerate(tasks):
            for result in perform(task, self._shared, partial(advance, index)):
                yield index, result

    def map(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
        """Like the built-in, which takes only a few arguments ahead of its results."""
        return map(function, arguments)

    def close(self) -> None:
        """Stop all work at once."""


class SpreadPool(Pool, ABC):
    """Does tasks side by side. While it waits it calls `tick`, which may raise `Cancelled`."""

    def __init__(self, tick: Callable[[], None]) -> None:
        self._tick = tick
        self._events: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        # Never used twice: tasks of a run that was left early still report during the next.
        self._tickets = count()

    @abstractmethod
    def _room(self) -> int:
        """Return how many tasks to keep under way, so that no worker waits for its next."""

    @abstractmethod
    def _submit(self, ticket: int, task: Task) -> None:
        """Start a task. What it has to say goes into `_events`, with its `ticket`."""

    def _received(self, ticket: int, event: Any) -> Iterable[Any]:
        """Return the results that an event stands for."""
        return [event]

    def run(self, tasks: Iterable[Task], advance: Advance) -> Iterator[tuple[int, Any]]:
        waiting, running = enumerate(tasks), dict[int, int]()
        while True:
            for index, task in islice(waiting, max(self._room() - len(running), 0)):
                running[ticket := next(self._tickets)] = index
                self._submit(ticket, task)
            if not running:
                return
            self._tick()
            try:
                ticket, event = self._events.get(timeout=_TICK_SECONDS)
            except Empty:
                continue
            if ticket not in running:
                continue
            index = running[ticket]
            for result in self._received(ticket, event):
                if isinstance(result, Advanced):
                    advance(index, result.fraction)
                    continue
                if isinstance(result, Ended):
                    del running[ticket]
                yield index, result

    def map(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
        tasks = (partial(call, function, argument) for argument in arguments)
        early, due = dict[int, Any](), 0
        for index, result in self.run(tasks, lambda index, fraction: None):
            if not isinstance(result, Ended):
                early[index] = result
            elif result.error:
                raise result.error
            while due in early:
                yield early.pop(due)
                due += 1
