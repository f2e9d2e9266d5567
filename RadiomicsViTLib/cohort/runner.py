"""One job over all the cases of a cohort: parallel, cached, resumable, and proof against a crashing case."""

import pickle
import queue
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ..errors import RadiomicsViTError
from . import cache
from .case import Case
from .processes import Start, local_workers, usable_cores
from .task import Reply, Task

Value = TypeVar("Value")
_POLL_SECONDS = 0.1
_LOOK_AHEAD = 32  # cases for each worker that may finish while an earlier one is still running: all that is held
_CLUSTER_LOOK_AHEAD = 1024


class Cancelled(KeyboardInterrupt):
    """The run was stopped on request. As after Ctrl-C, the same run goes on from where it was."""


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Where a run stands. `stage` says what is counted. `case`, if any, has just ended, with `error` if it failed."""

    done: int
    total: int
    stage: str = "cases"
    failed: int = 0
    cached: int = 0
    seconds_left: float | None = None
    case: Case | None = None
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """How a cohort is run. None of it changes a result.

    Attributes:
        workers: processes; None for one on each core; 0 to work in this process, which a crash then ends.
        scheduler: the address of a Dask scheduler, whose workers are used instead.
        cache: the folder that keeps each finished case, or None to keep nothing.
        timeout: seconds after which a case is given up.
        on_progress: called in the caller's thread, at the start and after each case.
        on_reading: called before a study's work starts, with a few lines that say how its tables were read.
        cancelled: asked several times a second while images are measured, and after each fold of a study.
            True ends the run with `Cancelled`.
    """

    workers: int | None = None
    scheduler: str | None = None
    cache: Path | None = None
    timeout: float | None = None
    on_progress: Callable[[Progress], object] = lambda progress: None
    on_reading: Callable[[list[str]], object] = lambda lines: None
    cancelled: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 0:
            raise RadiomicsViTError(f"The number of workers is {self.workers}. Expected 0 or more.")
        if self.timeout is not None and not (0 < self.timeout < 1e6 and (self.workers != 0 or self.scheduler)):
            raise RadiomicsViTError("A timeout must be a positive number of seconds, and needs worker processes.")


@dataclass(frozen=True)
class Result(Generic[Value]):
    """What a case gave: a `value`, or None and the `error` that says why."""

    case: Case
    value: Value | None
    error: str = ""


def run_cases(
    job: Callable[[Case], Value], cases: Sequence[Case], settings: RunSettings | None = None
) -> Generator[Result[Value], None, None]:
    """Yield `job(case)` for each of `cases`, in their order, holding only a few at a time.

    Args:
        job: a function of an importable module, or a `functools.partial` of one whose settings can be pickled. It
            sees a case without its ids, and returns plain data, arrays or this library's dataclasses.

    Raises:
        RadiomicsViTError: for what is no single case's fault, such as a full disk or a missing library.
        Cancelled: if `settings.cancelled()` turns true.
    """
    settings = settings or RunSettings()
    folder = None if settings.cache is None else Path(settings.cache).absolute()
    task = Task(job, folder, cache.job_digest(job) if folder else "")
    workers, look_ahead = _workers(task, settings, len(cases))
    replies: queue.SimpleQueue[tuple[int, Reply]] = queue.SimpleQueue()
    finished: dict[int, Result[Value]] = {}
    suspects: list[int] = []  # these crashed beside other cases, whose memory may have been the cause
    tally = _Tally(len(cases))
    settings.on_progress(Progress(done=0, total=len(cases)))

    with workers as start:

        def begin(index: int) -> None:
            if cases[index].problem:
                replies.put((index, Reply(error=cases[index].problem)))
            else:
                start(cases[index], lambda reply: replies.put((index, reply)))

        begun = running = 0
        for wanted in range(len(cases)):
            while wanted not in finished:
                while not suspects and begun < min(wanted + look_ahead, len(cases)):
                    begin(begun)
                    begun, running = begun + 1, running + 1
                if last_try := not running:  # the others have ended, so a suspect can run alone
                    begin(suspects.pop(0))
                    running = 1
                index, reply = _next_reply(replies, settings)
                running -= 1
                if reply.crashed and not last_try:
                    suspects.append(index)
                    continue
                finished[index] = _result(cases[index], reply, folder)
                settings.on_progress(tally.after(cases[index], reply))
            yield finished.pop(wanted)


def _workers(task: Task, settings: RunSettings, cases: int) -> tuple[AbstractContextManager[Start], int]:
    """The workers, and how many cases they may be given at once."""
    if settings.scheduler:
        from .cluster import dask_workers

        return dask_workers(task, settings.scheduler, settings.timeout), _CLUSTER_LOOK_AHEAD
    if settings.workers == 0:
        return nullcontext(lambda case, done: done(task(case))), 1
    count = max(min(settings.workers or usable_cores(), cases), 1)
    return local_workers(task, count, settings.timeout), _LOOK_AHEAD * count


def _next_reply(replies: "queue.SimpleQueue[tuple[int, Reply]]", settings: RunSettings) -> tuple[int, Reply]:
    while not settings.cancelled():
        try:
            index, reply = replies.get(timeout=_POLL_SECONDS)  # on Windows, a wait without a limit ignores Ctrl-C
        except queue.Empty:
            continue
        if reply.stops:  # pickling dropped the cause, which tells Slicer what to install
            raise reply.stops from ModuleNotFoundError(name=reply.missing_module) if reply.missing_module else None
        return index, reply
    raise Cancelled


def _result(case: Case, reply: Reply, folder: Path | None) -> Result[Value]:
    try:
        return Result(case, cache.decode(reply.content)) if reply.content else Result(case, None, reply.error)
    except pickle.UnpicklingError as error:
        advice = f"The cache {folder} was altered. Delete it." if reply.cached else "The job must return plain data."
        raise RadiomicsViTError(f"{case.title}: {error}. {advice}") from error


class _Tally:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = self._failed = self._cached = self._computed = 0
        self._since = time.monotonic()

    def after(self, case: Case, reply: Reply) -> Progress:
        self._done += 1
        self._failed += not reply.content
        self._cached += reply.cached
        if not reply.cached and not case.problem:
            self._computed += 1
        elif not self._computed:  # the cached start of a resumed run says nothing of its pace
            self._since = time.monotonic()
        pace = (time.monotonic() - self._since) / self._computed if self._computed else None
        return Progress(
            done=self._done,
            total=self._total,
            failed=self._failed,
            cached=self._cached,
            seconds_left=None if pace is None else pace * (self._total - self._done),
            case=case,
            error=reply.error,
        )
