"""What a task is, and what a worker says about one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from napari_leafseg.errors import LeafsegError, plain_error
from napari_leafseg.progress import Cancelled, Progress

type Setup = Callable[[], Any]
"""Makes what all tasks share, such as the model. Each worker calls it once."""

type Task = Callable[[Any, Progress], Iterable[Any]]
"""Takes what is shared, and yields results. It can be pickled, and always yields the same."""


class Advanced(NamedTuple):
    fraction: float


class Ended(NamedTuple):
    error: LeafsegError | None = None


def perform(task: Task, shared: Any, progress: Progress) -> Iterator[Any]:
    """Yield a task's results, and then how it `Ended`."""
    try:
        yield from task(shared, progress)
    except Cancelled:
        raise
    except Exception as error:  # whatever is wrong with one task, the others are done
        yield Ended(plain_error(error))
    else:
        yield Ended()


def call(function: Callable[[Any], Any], argument: Any, *unused: object) -> list[Any]:
    """With its first two arguments bound, this is the task of calling a function."""
    return [function(argument)]
