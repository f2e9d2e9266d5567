"""Folds on several cores. How many there are never changes a result."""

import multiprocessing
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from ..cohort.processes import ONE_THREAD, usable_cores
from ..cohort.runner import Cancelled, Progress, RunSettings
from ..memory import tune_memory

Result = TypeVar("Result")
_SECONDS_WORTH_A_POOL = 5.0  # each worker spends a second or two importing scikit-learn
_POLL_SECONDS = 0.2


def run_jobs(jobs: Sequence[Callable[[], Result]], settings: RunSettings) -> list[Result]:
    """The result of each job. This process is one of the workers, and others join it if the first job is slow."""
    board = _Board(jobs)
    workers = min(usable_cores() if settings.workers is None else settings.workers, len(jobs))
    patience = _SECONDS_WORTH_A_POOL / len(jobs) if settings.workers is None else 0
    started, reported = time.monotonic(), 0
    settings.on_progress(Progress(done=0, total=len(jobs), stage="folds"))
    with _other_workers(board, workers - 1, patience) as check_workers:
        while reported < len(jobs):
            if not board.do_next(_on_one_thread):
                board.wait(_POLL_SECONDS)
            check_workers()
            while reported < len(board.results):
                reported += 1
                left = (time.monotonic() - started) / reported * (len(jobs) - reported)
                settings.on_progress(Progress(done=reported, total=len(jobs), seconds_left=left, stage="folds"))
            if settings.cancelled():
                raise Cancelled
    return [board.results[number] for number in range(len(jobs))]


class _Board(Generic[Result]):
    """The jobs that wait, and the results by their number. Any thread may take the next job."""

    def __init__(self, jobs: Sequence[Callable[[], Result]]) -> None:
        self.results: dict[int, Result] = {}
        self._waiting: queue.SimpleQueue[tuple[int, Callable[[], Result]]] = queue.SimpleQueue()
        for numbered in enumerate(jobs):
            self._waiting.put(numbered)
        self._has_news = threading.Event()

    def do_next(self, run: Callable[[Callable[[], Result]], Result]) -> bool:
        """False if no job was left."""
        try:
            number, job = self._waiting.get_nowait()
        except queue.Empty:
            return False
        self.results[number] = run(job)
        self._has_news.set()
        return True

    def wait(self, seconds: float) -> None:
        self._has_news.wait(seconds)
        self._has_news.clear()


@contextmanager
def _other_workers(board: _Board[Result], count: int, patience: float) -> Iterator[Callable[[], None]]:
    """Up to `count` processes that take jobs from `board`, unless it has a result within `patience` seconds.

    Gives a call that raises what any of their jobs has raised.
    """
    if count < 1:
        yield lambda: None
        return
    # Only this process holds the pipe's writing end, so it closes however the process ends, even by `kill -9`.
    watched, held = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(watched,), env=ONE_THREAD)
    ended, threads = threading.Event(), ThreadPoolExecutor(count)

    def hand_out() -> None:
        if ended.wait(patience) or (patience and board.results):
            return
        while board.do_next(lambda job: pool.submit(_on_one_thread, job).result()):
            pass

    handing_out: list[Future[None]] = [threads.submit(hand_out) for _ in range(count)]

    def check() -> None:
        for future in handing_out:
            if future.done():
                future.result()

    try:
        yield check
    finally:
        ended.set()
        pool.shutdown(kill_workers=True)
        threads.shutdown()
        held.close()


def _start_worker(pipe: Any) -> None:
    """It ends when `pipe` closes."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    tune_memory()


def _on_one_thread(job: Callable[[], Result]) -> Result:
    with threadpool_limits(1):  # sums split over threads round differently
        return job()
