"""Writing output files safely."""

import codecs
import csv
import glob
import io
import itertools
import math
import mmap
import os
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import RadiomicsViTError

PathLike = str | os.PathLike[str]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d*[.,]?\d+([eE][+-]?\d+)?)?")  # or a sign alone, as in a test result


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` only if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("xb") as held:
                _claim(held)
                yield scratch
                if sys.platform == "win32":  # it renames no open file
                    held.close()
                scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
        for other in target.parent.glob(f".{'[0-9a-f]' * 12}-{glob.escape(target.name)}"):
            with suppress(OSError):
                with other.open("r+b") as stream:
                    left_by_a_killed_run = _claim(stream)
                if left_by_a_killed_run:
                    other.unlink()
    except OSError as error:
        raise RadiomicsViTError(f"Cannot write {target}: {error.strerror or error}.") from error


def _claim(stream: IO[bytes]) -> bool:
    """Mark a file as in use until it is closed or its process ends. False if it already is, or if that is unknown."""
    if sys.platform != "win32":  # there, a file that is open cannot be deleted anyway
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def probe_folder(folder: Path) -> None:
    """Raise `OSError` if no file can be made in `folder`.

    Only trying tells: on Windows, `os.access` allows every folder, and `tempfile` therefore retries for hours.
    """
    probe = folder / f".{uuid.uuid4().hex}"
    probe.touch()
    probe.unlink()


def _check_writable(path: Path) -> None:
    nearest = next((folder for folder in path.absolute().parents if os.path.exists(folder)), path.parent)
    try:
        probe_folder(nearest)
    except OSError as error:
        raise RadiomicsViTError(f"Cannot write {path}: {nearest} is not a folder that you may write to.") from error
    try:
        if path.is_file():  # on Windows, a file that is open in Excel can neither be written to nor replaced
            path.open("r+b").close()
    except OSError as error:
        raise RadiomicsViTError(
            f"Cannot replace {path}: it is read-only, or open in a program. Close it, or choose another name."
        ) from error


def refuse_overwriting(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise if `output` is one of `inputs`, under any name."""
    refuse_overwriting_any([output], inputs)


def refuse_overwriting_any(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """As `refuse_overwriting` for each of `outputs`. It looks at each input only once."""
    existing = [(output, os.stat(output)) for output in outputs if os.path.exists(output)]
    for source in filter(os.path.exists, inputs) if existing else ():
        source_status = os.stat(source)
        for output, status in existing:
            if os.path.samestat(status, source_status):
                raise RadiomicsViTError(f"The output {output} is also an input. Choose another name for the output.")


def refuse_losing(output: PathLike, *, unless: Callable[[Path], bool], expected: str) -> None:
    """Raise if `output` cannot be written, or would lose a file. A job may replace only what the same job wrote.

    Args:
        unless: tells whether an existing file is such an earlier output.
        expected: the words for one, such as "a case report".
    """
    path = Path(output)
    if path.is_dir():
        raise RadiomicsViTError(f"The output {path} is a folder. Expected the name of a file.")
    _check_writable(path)
    try:
        replaceable = not path.is_file() or path.stat().st_size == 0 or unless(path)
    except (OSError, RadiomicsViTError):
        replaceable = False
    if not replaceable:
        raise RadiomicsViTError(
            f"{path} exists and is not {expected}, so it would be lost. Move or delete it, or choose another name."
        )


def csv_cell(value: object) -> object:
    """`value` as a CSV cell: empty if missing, and with an apostrophe where a spreadsheet would run the text."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(value) else value
    return "" if isinstance(value, float) and math.isnan(value) else value


def csv_line(cells: Iterable[object]) -> str:
    """One row of a CSV file, with its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(map(csv_cell, cells))
    return line.getvalue()


def write_csv(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 table atomically, one row at a time. A row is its cells, or the text that `csv_line` gave.

    Excel takes a file for UTF-8 only by its byte-order mark. Plain ASCII needs none, which spares scripts.
    """
    is_ascii = True
    with atomic_path(path) as scratch, scratch.open("r+b") as stream:
        for row in itertools.chain([header], rows):
            line = row if isinstance(row, str) else csv_line(row)
            is_ascii &= line.isascii()
            stream.write(line.encode())
        if not is_ascii:
            _prepend(codecs.BOM_UTF8, stream)


def _prepend(start: bytes, stream: IO[bytes]) -> None:
    """Put `start` before all that has been written to `stream`, without reading that into memory."""
    length = stream.tell()
    stream.write(start)  # only to make room
    stream.flush()
    with mmap.mmap(stream.fileno(), 0) as content:
        content.move(len(start), 0, length)
        content[: len(start)] = start
