"""A real Dask scheduler and worker processes, which these tests start on loopback."""

import os
import socket
import threading

import psutil
import pytest

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.cli.main import main
from RadiomicsViTLib.cohort.runner import RunSettings, run_cases
from Testing.cohort.cohorts import write_cohort
from Testing.cohort.jobs import is_working, numbers, obey, runs, text_cases, wait_until

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


def local_cluster(**options):
    return distributed.LocalCluster(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1, silence_logs=60, **options
    )


@pytest.fixture(scope="module")
def cluster():
    # With no failure allowed, Dask gives up at once on every case that a dead worker held: the hardest setting.
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(n_workers=2) as cluster:
        yield cluster


def test_the_output_is_that_of_one_machine(tmp_path, cluster):
    command = ["extract", "--manifest", str(write_cohort(tmp_path, 4)), "--no-cache", "-o"]
    assert main([*command, str(tmp_path / "here.csv"), "--workers", "0"]) == 0
    assert main([*command, str(tmp_path / "there.csv"), "--scheduler", cluster.scheduler_address]) == 0
    for ending in (".csv", ".csv.json"):
        assert (tmp_path / f"here{ending}").read_bytes() == (tmp_path / f"there{ending}").read_bytes()


def test_a_crashing_or_hanging_case_takes_no_worker_and_no_other_case_with_it(tmp_path, cluster):
    cases = text_cases(tmp_path, ["ok", "crash", "ok", "crash", "wait", "crash once", "crash", "ok"])
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        before = client.run(os.getpid)
        results = list(run_cases(obey, cases, RunSettings(scheduler=cluster.scheduler_address, timeout=3)))
        assert client.run(os.getpid) == before
    assert numbers(results) == [0, None, 2, None, None, 5, None, 7]
    assert "status 70" in results[1].error and results[4].error == "It was stopped after 3 s."
    assert [runs(case) for case in cases] == [1, 2, 1, 2, 1, 2, 2, 1]


def test_a_killed_worker_loses_no_case_and_leaves_no_process(tmp_path, cluster):
    cases, orphans = text_cases(tmp_path, ["ok", "wait", "ok", "ok", "crash", "ok", "ok", "ok"]), []

    def kill_the_waiting_worker():
        wait_until(lambda: runs(cases[1]))
        orphans.append(psutil.Process(int(cases[1].image.with_suffix(".runs").read_text().split()[0])))
        orphans[0].parent().kill()
        wait_until(lambda: runs(cases[1]) > 1)
        (tmp_path / "go").touch()

    killer = threading.Thread(target=kill_the_waiting_worker)
    killer.start()
    results = list(run_cases(obey, cases, RunSettings(scheduler=cluster.scheduler_address, cache=tmp_path / "cache")))
    killer.join()
    assert numbers(results) == [0, 1, 2, 3, None, 5, 6, 7]
    wait_until(lambda: not is_working(orphans[0]))


def test_a_scheduler_that_goes_away_stops_the_run_with_a_message(tmp_path):
    with dask.config.set({"distributed.comm.timeouts.connect": "8s"}), local_cluster(n_workers=0) as empty:
        closer = threading.Thread(target=lambda: (wait_until(lambda: empty.scheduler.tasks), empty.close()))
        closer.start()
        with pytest.raises(RadiomicsViTError, match=r"The cluster at .* failed"):
            list(run_cases(obey, text_cases(tmp_path, ["ok"]), RunSettings(scheduler=empty.scheduler_address)))
        closer.join()


def test_an_address_without_a_scheduler_is_refused(tmp_path):
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        settings = RunSettings(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(RadiomicsViTError, match="Cannot reach a Dask scheduler"):
            list(run_cases(obey, text_cases(tmp_path, ["ok"]), settings))
