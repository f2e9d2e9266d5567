"""Workers on a Dask cluster. They must see the images and the cache under the same paths as this machine.

When one of its workers dies, Dask blames every case that was queued there. So a Dask worker hands each case to a
process of its own, and a crash ends only that.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..errors import RadiomicsViTError
from ..optional import require
from .cache import code_digest
from .case import Case
from .processes import Start, Work, Worker
from .task import Reply, Task

_own = threading.local()  # each thread of a Dask worker keeps its process, which ends when the worker does


@contextmanager
def dask_workers(task: Task, address: str, timeout: float | None) -> Iterator[Start]:
    """The workers of the scheduler at `address`. Dask itself moves the cases of a lost worker to another."""
    distributed = require("distributed", "Running on a cluster")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RadiomicsViTError(
            f"Cannot reach a Dask scheduler at {address}: {error!r}. Expected what `dask scheduler` prints."
        ) from error
    work = partial(_run_if_same_code, task, code_digest())
    running: set[Any] = set()  # Dask drops the work of a future that nobody holds

    def finish(done: Callable[[Reply], None], future: Any) -> None:
        try:
            reply = future.result()
        except distributed.KilledWorker:
            reply = Reply(crashed=True, error="It ended every worker that ran it: a crash, or too little memory.")
        except BaseException as error:  # a lost scheduler cancels its futures, which is not an Exception
            advice = "Check that its workers have RadiomicsViT. The same command then goes on from here."
            reply = Reply(stops=RadiomicsViTError(f"The cluster at {address} failed: {error!r}. {advice}"))
        running.discard(future)
        done(reply)

    def start(case: Case, done: Callable[[Reply], None]) -> None:
        future = client.submit(partial(_delegate, work, case, timeout), pure=False)
        running.add(future)
        future.add_done_callback(partial(finish, done))

    with client:
        yield start


def _delegate(work: Work, case: Case, timeout: float | None) -> Reply:
    if not hasattr(_own, "worker"):
        _own.worker = Worker()
    worker: Worker = _own.worker
    return worker.run(work, case, timeout)


def _run_if_same_code(task: Task, clients_code: str, case: Case) -> Reply:
    if code_digest() != clients_code:
        advice = "A Dask worker has another version of RadiomicsViT. Install the same one everywhere, and restart them."
        return Reply(stops=RadiomicsViTError(advice))
    return task(case)
