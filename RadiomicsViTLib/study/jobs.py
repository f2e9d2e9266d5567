"""Folds on several cores. How many there are never changes a result."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..cohort.processes import usable_cores
from ..cohort.runner import Cancelled, Progress, RunSettings

Result = TypeVar("Result")
_SECONDS_WORTH_A_POOL = 5.0  # each worker spends a second or two importing scikit-learn


def run_jobs(jobs: Sequence[Callable[[], Result]], settings: RunSettings) -> list[Result]:
    """The result of each job. The first runs here, and its time decides whether workers are worth starting."""
    results: list[Result] = []
    started = time.monotonic()

    def finish(result: Result) -> float:
        results.append(result)
        left = (time.monotonic() - started) / len(results) * (len(jobs) - len(results))
        settings.on_progress(Progress(done=len(results), total=len(jobs), seconds_left=left, stage="folds"))
        if settings.cancelled():
            raise Cancelled
        return left

    settings.on_progress(Progress(done=0, total=len(jobs), stage="folds"))
    with threadpool_limits(1):
        worthwhile = finish(jobs[0]()) > _SECONDS_WORTH_A_POOL
        workers = settings.workers if settings.workers is not None else usable_cores() if worthwhile else 1
        pool = Parallel(max(min(workers, len(jobs) - 1), 1), return_as="generator", batch_size=1)
        for result in pool(delayed(_on_one_thread)(job) for job in jobs[1:]):
            finish(result)
    return results


def _on_one_thread(job: Callable[[], Result]) -> Result:
    with threadpool_limits(1):  # sums split over threads round differently
        return job()
