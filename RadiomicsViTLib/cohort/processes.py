"""Workers on this machine.

In the pools of `concurrent.futures` and joblib, one crash fails every case in flight and names none. Here each worker
has one case at a time, so that a crash has one owner.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import RadiomicsViTError
from ..optional import require
from . import worker
from .case import Case
from .task import Reply

Work = Callable[[Case], Reply]
Start = Callable[[Case, Callable[[Reply], None]], object]  # begins a case, whose reply later goes to the callback
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)
ONE_THREAD = dict.fromkeys(_THREAD_LIMITS, "1")
"""The environment of a worker, in which no library starts threads of its own."""


def usable_cores() -> int:
    """The cores that this process may use, which under SLURM or in a container are fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # joblib knows a container's quota too. On a small machine, that is not worth the time that it takes to import.
    return cores if cores <= 4 else require("joblib", "Running a cohort").cpu_count()


@contextmanager
def local_workers(task: Work, count: int, timeout: float | None) -> Iterator[Start]:
    """`count` worker processes, which all end with the block."""
    workers = [Worker() for _ in range(count)]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for each in workers:
        idle.put(each)

    def run(case: Case, done: Callable[[Reply], None]) -> None:
        chosen = idle.get()
        try:
            reply = chosen.run(task, case, timeout)
        except Exception as error:  # nothing else would tell the waiting runner
            reply = Reply(stops=RadiomicsViTError(f"Cannot start a worker process: {error}"))
        idle.put(chosen)
        done(reply)

    threads = ThreadPoolExecutor(count)
    try:
        yield lambda case, done: threads.submit(run, case, done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for each in workers:
            each.retire()
        threads.shutdown()
        for each in workers:
            each.reap()


class Worker:
    """One process, started on first use and again after a crash."""

    def __init__(self) -> None:
        self._task: Work | None = None  # the one that the process holds
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._retired = self._late = False

    def run(self, task: Work, case: Case, timeout: float | None) -> Reply:
        ready, self._late = self._process is not None, False
        alarm = threading.Timer(timeout, self._time_out) if timeout else None
        try:
            if not ready:
                self._start()
            if not ready or task is not self._task:
                ready, self._task = bool(self._ask(task)), task
            if alarm:
                alarm.start()
            return self._ask(case)  # type: ignore[return-value]
        except (EOFError, pickle.UnpicklingError, OSError, ValueError) as error:
            if self._process is None:
                raise
            status = self.reap()
            if self._late:
                return Reply(error=f"It was stopped after {timeout:g} s.")
            if not ready and status > 0:
                raise OSError(f"it ended with status {status}") from error
            how = f"signal {-status}" if status < 0 else f"status {status}"
            return Reply(crashed=True, error=f"Its worker ended with {how}: a crash, or too little memory.")
        finally:
            if alarm:
                alarm.cancel()

    def retire(self) -> None:
        with self._lock:
            self._retired = True
        self._kill()

    def reap(self) -> int:
        """Wait for the process, which has ended or been killed, and give its exit status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        with suppress(OSError), process:  # closes its pipes and waits
            pass
        return process.wait()

    def _start(self) -> None:
        library = str(Path(__file__).parents[2])
        paths = os.pathsep.join([*map(str, filter(None, sys.path)), library])
        with self._lock:
            if self._retired:
                raise OSError("the run has ended")
            # Ctrl-C is for the parent alone, which then ends the workers. -P keeps the current folder off the path.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": paths},
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _ask(self, message: object) -> object:
        assert self._process and self._process.stdin and self._process.stdout
        worker.send(self._process.stdin, message)
        return worker.receive(self._process.stdout)

    def _time_out(self) -> None:
        self._late = True
        self._kill()

    def _kill(self) -> None:
        if (process := self._process) and process.stdin:
            process.kill()
            with suppress(OSError):  # behind a launcher, such as Slicer's, only the closed pipe ends the real worker
                process.stdin.close()
