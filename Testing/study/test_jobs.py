"""Folds on several cores."""

import functools
import os
import time

import pytest

from RadiomicsViTLib.cohort.runner import Cancelled, RunSettings
from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.study import jobs
from RadiomicsViTLib.study.jobs import run_jobs


def meet(folder, number):
    """It ends only once two processes have each begun a job."""
    (folder / str(os.getpid())).touch()
    give_up = time.monotonic() + 120
    while len(list(folder.iterdir())) < 2 and time.monotonic() < give_up:
        time.sleep(0.01)
    return number, os.getpid()


def fail_in_a_worker(folder, parent):
    if meet(folder, 0)[1] != parent:
        raise RadiomicsViTError("No feature is left.")


def hang_in_a_worker(folder, parent):
    if meet(folder, 0)[1] != parent:
        time.sleep(600)


@pytest.mark.parametrize("workers", [2, None])
def test_this_process_shares_slow_jobs_with_a_worker_and_the_results_keep_their_order(tmp_path, monkeypatch, workers):
    monkeypatch.setattr(jobs, "usable_cores", lambda: 2)
    monkeypatch.setattr(jobs, "_SECONDS_WORTH_A_POOL", 0.1)
    seen = []
    settings = RunSettings(workers=workers, on_progress=seen.append)
    numbers, processes = zip(*run_jobs([functools.partial(meet, tmp_path, n) for n in range(6)], settings), strict=True)
    assert numbers == tuple(range(6))
    assert len(set(processes)) == 2 and os.getpid() in processes
    assert [each.done for each in seen] == list(range(7))


def test_quick_jobs_start_no_worker(monkeypatch):
    monkeypatch.setattr(jobs, "usable_cores", lambda: 2)
    monkeypatch.setattr(jobs, "_SECONDS_WORTH_A_POOL", 600)
    assert run_jobs([os.getpid] * 5, RunSettings()) == [os.getpid()] * 5


def test_an_error_in_a_worker_ends_the_run(tmp_path):
    with pytest.raises(RadiomicsViTError, match="No feature is left"):
        run_jobs([functools.partial(fail_in_a_worker, tmp_path, os.getpid())] * 4, RunSettings(workers=2))


def test_cancelling_does_not_wait_for_a_workers_job(tmp_path):
    hanging = [functools.partial(hang_in_a_worker, tmp_path, os.getpid())] * 4
    with pytest.raises(Cancelled):
        run_jobs(hanging, RunSettings(workers=2, cancelled=lambda: True))
