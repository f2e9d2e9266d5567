"""The folder of a run. It is checked before the work, and its files are replaced together or not at all.

The folder may hold other files, which are never touched. results.json says which files are the run's own.
"""

import hashlib
import json
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import RadiomicsViTError
from ..files import PathLike, probe_folder, refuse_overwriting_any
from ..optional import require
from ..study.request import SOURCES

REPORT, RESULTS, MODEL, EXHIBITS = "report.html", "results.json", "model.rvit", "figures-and-tables"
MANUSCRIPT = "manuscript.docx"
_OWN_CHECKSUM = "checksum"
_TABLES = (
    "predictions", "left_out", "out_of_domain", "univariate", "pipelines", "selection", "signature", "paper_protocol",
    "slices_train", "slices_test", "warnings", "training_predictions", "training_curves",
)  # fmt: skip
_STAGE, _NEW, _OLD, _PLAN = ".radiomicsvit-writing", "new", "old", "plan.json"
_LONGEST_WRITE = 20.0  # seconds. A stage that has not changed for longer was left by a run that was killed


def check_folder(folder: PathLike, inputs: Iterable[PathLike], command: str) -> None:
    """Raise now, and not after the work, if `command` could not leave its report in `folder` without a loss."""
    for library in ("jinja2", "matplotlib", "docx"):
        require(library, "Writing a report")
    folder, sources = Path(folder), list(inputs)
    names = [REPORT, RESULTS, MANUSCRIPT, SOURCES, *(f"{table}.csv" for table in _TABLES)]
    if command in ("study", "train"):
        names.append(MODEL)
    with _writing_to(folder):
        for target in (folder, folder / EXHIBITS):
            nearest = next(path for path in (target.absolute(), *target.absolute().parents) if path.exists())
            if not nearest.is_dir():
                raise RadiomicsViTError(f"The output must be a folder, but {nearest} is a file. Choose another name.")
            probe_folder(nearest)
        refuse_overwriting_any([folder / name for name in names], sources)
        _wait_for_stage(folder)
        refuse_overwriting_any([folder / name for name in _replaceable(folder, command, names)], sources)


def write_folder(folder: PathLike, files: Mapping[str, bytes], results: Mapping[str, Any]) -> None:
    """Put `files`, and `results` as results.json, in the place of all that an earlier run of the command left."""
    folder, stage = Path(folder), Path(folder, _STAGE)
    listing = {
        "files": [RESULTS, *(name for name in files if name != REPORT)],
        "checksums": {name: _checksum(content) for name, content in files.items()},
    }
    stored = json.loads(json.dumps({**results, **listing}, default=str, allow_nan=False))
    stored[_OWN_CHECKSUM] = _results_checksum(stored)
    files = {**files, RESULTS: f"{json.dumps(stored, indent=2)}\n".encode()}
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        while not _claim(stage):
            _wait_for_stage(folder)
        try:
            new = [name for name in files if not _holds(folder / name, files[name])]
            old = [name for name in _replaceable(folder, results["command"], new) if name in new or name not in files]
            for name in new:
                _with_parent(stage / _NEW / name).write_bytes(files[name])
            (stage / _PLAN).write_text(json.dumps(new))
            # The page is the first to go and the last to come, so it never stands beside another run's files.
            for name in sorted(old, key=lambda name: name != REPORT):
                (folder / name).replace(_with_parent(stage / _OLD / name))
            for name in sorted(new, key=lambda name: name == REPORT):
                (stage / _NEW / name).replace(_with_parent(folder / name))
            (stage / _PLAN).unlink()
        finally:
            _clear_stage(folder)


def _replaceable(folder: Path, command: str, wanted: Iterable[str]) -> list[str]:
    """The files of the earlier run. Raises if one of them cannot go, or if a `wanted` name is taken by another file."""
    earlier_command, checksums = _earlier_run(folder)
    if earlier_command not in (None, command):
        raise RadiomicsViTError(
            f"{folder} holds the report of `{earlier_command}`, which would be lost. Choose another folder."
        )
    for name in wanted:
        if name not in checksums and (folder / name).exists():
            raise RadiomicsViTError(
                f"{folder / name} is not from an earlier `{command}` in this folder, and the report needs its name. "
                "Move it, or choose another folder."
            )
    for name in checksums:
        try:
            with (folder / name).open("r+b") as stream:
                content = stream.read()
        except PermissionError as error:
            raise RadiomicsViTError(
                f"Cannot replace {folder / name}: it is read-only, or open in a program such as Excel or Word. "
                "Close it, or choose another folder."
            ) from error
        if checksums[name] is None:
            raise RadiomicsViTError(
                f"{folder} is from release 1.0.0, which kept no checksums, so changes to {name} could be lost. "
                "Move or delete its files, or choose another folder."
            )
        if checksums[name] != (_results_checksum(json.loads(content)) if name == RESULTS else _checksum(content)):
            raise RadiomicsViTError(
                f"{folder / name} has been changed since `{command}` wrote it, and would be lost. "
                "Move or delete it, or choose another folder."
            )
    return list(checksums)


def _earlier_run(folder: Path) -> tuple[str | None, dict[str, str | None]]:
    """The command whose results `folder` holds, and its files with their checksums. Release 1.0.0 kept none."""
    try:
        results = json.loads((folder / RESULTS).read_bytes())
        listed, checksums = {REPORT, *results["files"]}, dict(results.get("checksums", {}))
        checksums[RESULTS] = results.get(_OWN_CHECKSUM, _results_checksum(results))  # earlier releases kept none of it
        return results["command"], {name: checksums.get(name) for name in _present(folder) if name in listed}
    except (FileNotFoundError, IsADirectoryError, ValueError, LookupError, TypeError, AttributeError):
        return None, {}


def _present(folder: Path) -> list[str]:
    """The files that a run could have written. A list in a file is only held against these, and never followed."""
    paths = (*folder.glob("*"), *folder.glob(f"{EXHIBITS}/*"))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _claim(stage: Path) -> bool:
    """Only one run at a time can make the stage, and only that run changes the folder."""
    with suppress(FileExistsError):
        stage.mkdir()
        return True
    return False


def _wait_for_stage(folder: Path) -> None:
    """Let a run that is writing finish, or undo what a killed one began."""
    give_up = time.monotonic() + _LONGEST_WRITE  # a file server's clock may be ahead of ours
    with suppress(FileNotFoundError):
        while time.time() - (folder / _STAGE).stat().st_mtime < _LONGEST_WRITE and time.monotonic() < give_up:
            time.sleep(0.05)
        _clear_stage(folder)


def _clear_stage(folder: Path) -> None:
    """Remove the stage. If its plan is still there the exchange was not finished, so the earlier files go back."""
    stage = folder / _STAGE
    with suppress(FileNotFoundError, ValueError):  # without a whole plan, nothing has moved yet or everything has
        planned = json.loads((stage / _PLAN).read_bytes())
        for name in _present(folder):
            if name in planned and not (stage / _NEW / name).exists():
                (folder / name).replace(stage / _NEW / name)
        for name in _present(stage / _OLD):
            (stage / _OLD / name).replace(folder / name)
        (stage / _PLAN).unlink()
    shutil.rmtree(stage)
    with suppress(OSError):
        (folder / EXHIBITS).rmdir()


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RadiomicsViTError(
            f"Cannot write to {folder}: {error.strerror or error}. Its files are as they were. Choose another folder."
        ) from error


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _results_checksum(results: Mapping[str, Any]) -> str:
    """Of all that results.json holds, but for this checksum itself."""
    return _checksum(json.dumps({key: value for key, value in results.items() if key != _OWN_CHECKSUM}).encode())


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
