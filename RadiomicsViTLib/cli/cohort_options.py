"""The options that all cohort commands share, and the progress that they show."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files import PathLike
from .case_options import case_options
from .table_options import add_table_options, table_options

if TYPE_CHECKING:  # a single case does not pay for these imports
    from ..cohort.manifest import Manifest
    from ..cohort.runner import Progress, RunSettings

CACHE_NAME = ".radiomicsvit-cache"
SOME_FAILED = 1


def add_cohort_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    group = parser.add_argument_group("cohorts")
    add = group.add_argument
    add("--manifest", type=Path, required=required, metavar="CSV", help="a table with patient_id, image and mask")
    add("--mask-column", default="mask", metavar="COLUMN", help="the manifest's column of masks (default: mask)")
    add("--check", action="store_true", help="only list the manifest's missing files and bad cells")
    add_run_options(group)
    add_table_options(parser)


def add_run_options(parser: "argparse._ActionsContainer") -> None:
    add = parser.add_argument
    add("--workers", type=int, metavar="N", help="the number of processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on a cluster, through this Dask scheduler")
    add("--timeout", type=float, metavar="SECONDS", help="give up a case after this long")
    add(
        "--cache", type=Path, metavar="DIR", help=f"where finished cases are kept (default: {CACHE_NAME} by the output)"
    )
    add("--no-cache", action="store_true", help="keep nothing, so that a stopped run starts again")
    add(
        "--progress",
        choices=("bar", "json", "none"),
        default="bar",
        help="how to show progress; json is for another program",
    )
    add("--stop-file", type=Path, metavar="FILE", help="stop once this file exists; a study first ends its fold")


def load_manifest(
    arguments: argparse.Namespace,
    *,
    need_patients: bool = False,
    views: list[str] | None = None,
    further_checks: "Callable[[Manifest], Manifest]" = lambda manifest: manifest,
) -> "Manifest":
    """Read --manifest, and list all that is wrong with it before any work starts. With --check, exit there."""
    from ..cohort.manifest import read_manifest

    manifest = read_manifest(
        arguments.manifest,
        mask_column=arguments.mask_column,
        patient=arguments.patient if need_patients else None,
        need_patients=need_patients,
        views=views,
        **table_options(arguments),
        **case_options(arguments),
    )
    manifest = further_checks(manifest)
    for note in manifest.notes:
        print(f"Warning: {note}", file=sys.stderr)
    if problems := manifest.problems:
        heading = f"{len(problems)} of the {len(manifest.cases)} rows of {manifest.path} cannot be run:"
        print(heading, *problems, sep="\n  ", file=sys.stderr)
    if set_aside := manifest.set_aside:
        print(f"{len(set_aside)} rows are excluded or not outlined yet:", *set_aside, sep="\n  ", file=sys.stderr)
    if arguments.check:
        print(f"{len(manifest.cases) - len(problems) - len(set_aside)} of {len(manifest.cases)} rows are ready to run.")
        raise SystemExit(SOME_FAILED if problems else 0)
    return manifest


def run_settings(arguments: argparse.Namespace, output: PathLike | None) -> "RunSettings":
    """The runner's settings for a command that writes the file or folder `output`.

    The cache holds patients' features, so by default it stays beside the output; without one, nothing is kept.
    """
    from ..cohort.runner import RunSettings

    beside = None if output is None else Path(os.path.abspath(output)).parent / CACHE_NAME
    stop_file = arguments.stop_file
    shows: dict[str, Callable[[Progress], object]] = {"bar": _Bar(), "json": _print_json, "none": lambda _: None}
    return RunSettings(
        workers=arguments.workers,
        scheduler=arguments.scheduler,
        cache=None if arguments.no_cache else arguments.cache or beside,
        timeout=arguments.timeout,
        on_progress=shows[arguments.progress],
        on_reading=partial(_print_reading, beside_json=arguments.progress == "json"),
        cancelled=lambda: stop_file is not None and os.path.exists(stop_file),
    )


def report_failures(failures: list[str], total: int) -> int:
    """List `failures`, each a case's title and reason, and give the command's exit status."""
    if failures:
        print(f"{len(failures)} of {total} cases failed:", *failures, sep="\n  ", file=sys.stderr)
    return SOME_FAILED if failures else 0


def _print_reading(lines: list[str], *, beside_json: bool) -> None:
    from ..prediction.text import printable

    print(printable("\n".join(lines)), end="\n\n", file=sys.stderr if beside_json else sys.stdout, flush=True)


def _print_json(progress: "Progress") -> None:
    counts = {name: getattr(progress, name) for name in ("done", "total", "failed", "cached", "seconds_left", "error")}
    case = {"row": progress.case.row, "patient_id": progress.case.patient_id} if progress.case else {}
    print(json.dumps({"event": "progress", "stage": progress.stage, **counts, **case}), flush=True)


class _Bar:
    """A progress bar with the time left. In a log file, it is redrawn only now and then."""

    _bar: Any = None

    def __call__(self, progress: "Progress") -> None:
        from ..optional import require

        tqdm = require("tqdm", "Showing progress").tqdm
        if progress.done == 0 or self._bar is None:
            layout = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} {unit} in {elapsed}{postfix}"
            interval = 0.1 if sys.stderr.isatty() else 10
            self._bar = tqdm(
                total=progress.total, unit=progress.stage, bar_format=layout, mininterval=interval, miniters=1
            )
        if progress.done:
            left = [f"{tqdm.format_interval(progress.seconds_left)} left"] if progress.seconds_left else []
            counts = [
                f"{n} {word}" for n, word in ((progress.cached, "from the cache"), (progress.failed, "failed")) if n
            ]
            self._bar.set_postfix_str(", ".join(left + counts), refresh=False)
            self._bar.update(progress.done - self._bar.n)
        if progress.done == progress.total:
            self._bar.close()
            self._bar = None
