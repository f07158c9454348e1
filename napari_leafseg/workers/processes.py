"""A pool of processes on this machine.

`multiprocessing` would run the caller's script again in each worker, leave workers behind when the
parent is killed, and lose every task when one of them crashes.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from napari_leafseg.errors import LeafsegError
from napari_leafseg.workers import child
from napari_leafseg.workers.pools import SpreadPool
from napari_leafseg.workers.tasks import Advanced, Ended, Setup, Task

_ATTEMPTS = 2
_DIED = "Its worker process ended twice, perhaps for lack of memory. Try with fewer workers."
_BLAS_THREADS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


class ProcessPool(SpreadPool):
    """Up to `count` processes of `threads` threads. Each starts when it gets its first task."""

    def __init__(self, setup: Setup, tick: Callable[[], None], count: int, threads: int) -> None:
        super().__init__(tick)
        self._setup, self._threads = setup, threads
        self._tasks: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed, self._starting = False, Lock()
        self._servers = [Thread(target=self._serve, daemon=True) for _ in range(count)]
        for server in self._servers:
            server.start()

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for process in self._processes:
            process.kill()
        for _ in self._servers:
            self._tasks.put(None)
        for server in self._servers:
            server.join()

    def _room(self) -> int:
        return 2 * len(self._servers)

    def _submit(self, ticket: int, task: Task) -> None:
        self._tasks.put((ticket, pickle.dumps(task)))

    def _serve(self) -> None:
        """Feed one process, and give a task whose process died to a new one."""
        process = None
        for ticket, task in iter(self._tasks.get, None):
            passed = 0
            for _ in range(_ATTEMPTS):
                try:
                    process, results = process or self._start(), 0
                    for event in _events_of(process, task):
                        is_result = not isinstance(event, Advanced | Ended)
                        results += is_result
                        if not is_result or results > passed:  # A second attempt repeats some.
                            self._events.put((ticket, event))
                        passed = max(passed, results)
                    break
                except Exception:  # A pipe that breaks can cut a pickle anywhere.
                    _bury(process)
                    process = None
            else:
                self._events.put((ticket, Ended(LeafsegError(_DIED))))
        _bury(process)

    def _start(self) -> subprocess.Popen[bytes]:
        settings = dict.fromkeys(_BLAS_THREADS, "1") | {
            "OMP_NUM_THREADS": str(self._threads),
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        }
        with self._starting:
            if self._closed:
                raise BrokenPipeError
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | settings,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            self._processes.append(process)
        assert process.stdin
        with suppress(OSError):  # The first task finds that it has died.
            child.send(process.stdin, pickle.dumps(self._setup))
        return process


def _events_of(process: subprocess.Popen[bytes], task: bytes) -> Iterator[Any]:
    assert process.stdin and process.stdout
    child.send(process.stdin, task)
    event = None
    while not isinstance(event, Ended):
        yield (event := pickle.load(process.stdout))


def _bury(process: subprocess.Popen[bytes] | None) -> None:
    if process:
        process.kill()
        with suppress(OSError), process:  # closes the pipes
            pass
        process.wait()
