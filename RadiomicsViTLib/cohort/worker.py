"""A worker process: reads tasks and their cases from its standard input, and answers on its standard output."""

import os
import pickle
import queue
import threading
from typing import IO, Any

from ..memory import tune_memory


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(pickle.dumps(message), stream)  # twice, so that the receiver chooses the thread that imports for it
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    return pickle.loads(pickle.load(stream))


def serve() -> None:
    # The pipes move to descriptors of their own, where nothing that a library prints or reads can disturb them.
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    task = pickle.loads(inbox.get())
    os.dup2(nowhere, 2)  # from here on errors are replies, and libpng's warnings would only break the progress bar
    tune_memory()
    send(replies, "ready")
    while True:
        message = pickle.loads(inbox.get())
        if callable(message):
            task = message
        send(replies, "ready" if message is task else task(message))


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, however it ends. So no worker outlives it, even in the middle of a case."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
