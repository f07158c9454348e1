"""A worker process. It reads tasks from its parent, and ends as soon as the parent does."""

import os
import pickle
import signal
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from napari_leafseg.workers.tasks import Advanced, perform


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to answer.
    inbound, outbound = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in 0, 1:  # A library that prints must not write into the pipe.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    inbox: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(inbound))
        finally:  # The system closes the pipe however the parent ended.
            os._exit(0)

    def tell(message: Any) -> None:
        try:
            send(outbound, message)
        except OSError:
            os._exit(0)

    Thread(target=listen, daemon=True).start()
    shared = pickle.loads(inbox.get())()
    while True:
        task = pickle.loads(inbox.get())
        for result in perform(task, shared, lambda fraction: tell(Advanced(fraction))):
            tell(result)


if __name__ == "__main__":
    main()
