"""Tables as people save them, read into text cells. `numbers.py` turns the cells into numbers."""

from __future__ import annotations

import csv
import gzip
import itertools
import os
import re
import zlib
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from ..arrays import Array
from ..errors import RadiomicsViTError
from ..files import FORMULA_STARTS, PathLike
from ..optional import require
from ..records import unknown_name

if TYPE_CHECKING:
    from pandas import DataFrame

_MISSING = frozenset(
    {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "missing"}
    | {"unknown", "not available", "not applicable", "not reported", "#n/a", "#div/0!", "#num!", "#value!"}
)
_FOOTERS = frozenset(
    {"total", "totals", "sum", "mean", "average", "median", "sd", "std", "min", "max", "minimum", "maximum", "count"}
)
_DELIMITERS = ",;\t|"
_HEADER_ROWS = 50  # how far down the header may be


def read_table(source: PathLike | DataFrame, *, expect: Sequence[str] = (), head: bool = False) -> DataFrame:
    """A CSV, TSV (either may be gzipped), xlsx or Parquet file, or a data frame, as stripped text cells.

    The index is the row number that a spreadsheet shows. An empty cell is "". Titles above the header, empty rows,
    repeats of the header and a last row of totals are dropped. `expect` names likely columns, which settle which row
    is the header. With `head`, only the first rows of a file are read.

    Raises:
        RadiomicsViTError: if the file cannot be read, has no rows, or has a row that does not fit the header.
    """
    require("pandas", "Reading a table")
    if not isinstance(source, str | os.PathLike):
        return _as_table(_frame_rows(source), expect, "the table")
    path = Path(source)
    try:
        with closing(_file_rows(path, expect)) as rows:
            return _as_table(itertools.islice(rows, _HEADER_ROWS if head else None), expect, str(path))
    except UnicodeDecodeError as error:
        raise RadiomicsViTError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or as .xlsx.") from error
    except (OSError, EOFError, ValueError, KeyError, SyntaxError, csv.Error, zlib.error, BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise RadiomicsViTError(f"Cannot read {path} as a table: {reason}. Expected CSV, xlsx or Parquet.") from error


def column_key(name: str) -> str:
    """What is left of a column's name without case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", name).casefold()


def name_words(name: str) -> str:
    """The words of a column's name, in lower case and without digits: "os months" for `OS_Months`."""
    return " ".join(re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def find_column(table: DataFrame, *names: str) -> str | None:
    """The table's own spelling of the first of `names` that it has, or None.

    Raises:
        RadiomicsViTError: if several columns answer to that name.
    """
    for name in names:
        if name in table.attrs.get("repeated", ()):
            raise RadiomicsViTError(f"{source_of(table)} has more than one column {name!r}. Rename all but one.")
        if name in table.columns:
            return name
        key = column_key(name)
        matches = [column for column in table.columns if column_key(column) == key]
        if len(matches) > 1:
            raise RadiomicsViTError(f"In {source_of(table)}, {name!r} could be any of {matches}. Rename all but one.")
        if matches:
            return find_column(table, matches[0])
    return None


def require_column(table: DataFrame, name: str, purpose: str = "") -> str:
    """Like `find_column`, for a column that must be there. `purpose` is such as "the outcome"."""
    column = find_column(table, name)
    if column is None:
        hint = unknown_name("column", name, table.columns if table.shape[1] <= 40 else _label_columns(table))
        raise RadiomicsViTError(f"{source_of(table)} lacks a column{f' for {purpose}' if purpose else ''}. {hint}")
    return column


def source_of(table: DataFrame) -> str:
    """The table's name, for messages."""
    return table.attrs.get("source", "the table")


def is_missing(text: str) -> bool:
    """Whether a cell is one of the usual ways to write that there is no value."""
    return text.casefold() in _MISSING


def texts(table: DataFrame, column: str) -> list[str]:
    """The cells of a column, without the apostrophe that keeps a spreadsheet from running them."""
    return [_unescaped(cell) for cell in table[column]]


def answers(table: DataFrame, column: str) -> list[str]:
    """`texts`, with "" for each missing value. Beside a plus sign, a dash is a result and no blank."""
    cells = texts(table, column)
    signs = "+" in cells
    return ["" if is_missing(cell) and not (signs and cell == "-") else cell for cell in cells]


def portable_path(cell: str) -> Path:
    """A path typed on any system, or pasted with its quotes."""
    return Path(cell.strip('"').replace("\\", "/"))


def list_cells(table: DataFrame, column: str, positions: Iterable[int]) -> str:
    """Some cells for a message: "row 3 has 'x', row 9 has 'y' and 2 more"."""
    rows = list(positions)
    shown = ", ".join(f"row {table.index[row]} has {table[column].iloc[row][:40]!r}" for row in rows[:5])
    return shown if len(rows) <= 5 else f"{shown} and {len(rows) - 5} more"


def _unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def _label_columns(table: DataFrame) -> list[str]:
    """The columns of a wide table that do not look like measurements, which are the ones that people look up."""
    names = [str(name) for name, cell in table.iloc[0].items() if not re.search(r"\d[.,]\d", cell)]
    return names if len(names) <= 40 else [*names[:20], *names[-20:]]


def _file_rows(path: Path, expect: Sequence[str]) -> Generator[list[str], None, None]:
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xlsm"):
        yield from _sheet_rows(path, expect)
    elif ending == ".parquet":
        require("pyarrow", "Reading a Parquet file")
        yield from _frame_rows(require("pandas", "Reading a table").read_parquet(path))
    elif ending in (".xls", ".ods", ".numbers"):
        raise RadiomicsViTError(f"{path} is in a format that is not read. Save it as .xlsx or CSV UTF-8.")
    else:
        with (gzip.open if ending == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as stream:
            head = list(itertools.islice(stream, _HEADER_ROWS))
            delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(head, candidate))
            yield from csv.reader(itertools.chain(head, stream), delimiter=delimiter, skipinitialspace=True)


def _regularity(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many lines split into the same number of cells, and that number. Decimal commas fail on the header."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
    except csv.Error:  # a wide table is one huge cell under the wrong delimiter
        return 0, 0
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _sheet_rows(path: Path, expect: Sequence[str]) -> Iterator[list[str]]:
    """The visible sheet with most of the expected columns, or else the first with any content."""
    with path.open("rb") as stream:
        book = require("openpyxl", "Reading an xlsx file").load_workbook(stream, read_only=True, data_only=True)
        heads = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            head = [[_sheet_text(cell) for cell in row] for row in sheet.iter_rows(max_row=_HEADER_ROWS)]
            if sheet.sheet_state == "visible" and any(map(any, head)):
                heads[sheet] = max(_expected_count(row, expect) for row in head)
        most = max(heads.values(), default=0)
        best = [sheet for sheet, count in heads.items() if count == most]
        if most and len(best) > 1:
            raise RadiomicsViTError(
                f"{path} has several sheets with the expected columns: {', '.join(repr(each.title) for each in best)}. "
                "Put their rows on one sheet, or hide all but one."
            )
        for row in best[0].iter_rows() if best else ():
            yield [_sheet_text(cell) for cell in row]


def _sheet_text(cell: Any) -> str:
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # 7, shown as 007
    return _text(cell.value)


def _frame_rows(frame: DataFrame) -> Iterator[list[str]]:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    yield [str(name) for name in frame.columns]
    for row in frame.astype(object).where(frame.notna(), None).to_numpy():
        yield [_text(value) for value in row]


def _text(value: object) -> str:
    if isinstance(value, float):
        text = str(value).removesuffix(".0")
        return f"{text}0" if text[-4:-3] == "." else text  # a stored 1.234 must not look like a thousand
    return "" if value is None else str(value)


def _expected_count(row: Sequence[str], expect: Sequence[str]) -> int:
    words = {column_key(cell) for cell in row if not cell.lstrip("-")[:1].isdigit()}  # most cells are numbers
    return len(words & set(map(column_key, expect)))


def _header_position(rows: list[list[str]], expect: Sequence[str]) -> int:
    """The first row with most of the expected names. A title is much narrower than the table under it."""
    filled = [len(row) - row.count("") for row in rows]
    wide = [position for position, count in enumerate(filled) if count > max(filled) / 2]
    return max(
        wide, key=lambda position: (_expected_count(rows[position], expect), filled[position] >= 0.75 * max(filled))
    )


def _as_table(lines: Iterable[list[str]], expect: Sequence[str], source: str) -> DataFrame:
    stripped = ((number, list(map(str.strip, line))) for number, line in enumerate(lines, start=1))
    rows = [(number, row) for number, row in stripped if any(row)]
    if not rows:
        raise RadiomicsViTError(f"{source} is empty. Expected a header, then one row for each case.")
    start = _header_position([row for _, row in rows[:_HEADER_ROWS]], expect)
    header = rows[start][1]
    body = [(number, row) for number, row in rows[start + 1 :] if row != header]
    firsts = (row[0].casefold().rstrip(":") for _, row in reversed(body))
    footers = list(itertools.takewhile(_FOOTERS.__contains__, firsts))
    if footers not in (["min"], ["max"]):  # alone, either may be a name
        del body[len(body) - len(footers) :]
    if not body:
        raise RadiomicsViTError(f"{source} has a header but no rows under it.")
    cells = np.full((len(body), len(header)), "", dtype=object)
    for position, (number, row) in enumerate(body):
        if any(row[len(header) :]):
            raise RadiomicsViTError(
                f"Row {number} of {source} has {len(row)} cells, but the header has {len(header)}. "
                "Name every column, and put quotes around cells that hold the separator."
            )
        cells[position, : len(row)] = row[: len(header)]
    kept = [position for position, name in enumerate(header) if name or any(cells[:, position])]
    names, repeated = _distinct([" ".join(header[position].split()) or f"Unnamed: {position}" for position in kept])
    table = require("pandas", "Reading a table").DataFrame(
        cells[:, kept], index=[number for number, _ in body], columns=names, dtype=object, copy=False
    )
    table.attrs.update(source=source, repeated=repeated, decimal_marks=_decimal_marks(cells))
    return table


def _distinct(names: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """The names with later repeats numbered as pandas does it, and the names that were repeated."""
    names = [_unescaped(name) for name in names]
    repeated = tuple(name for name, count in Counter(names).items() if count > 1)
    distinct: dict[str, None] = {}
    for name in names:
        numbered = (f"{name}.{count}" if count else name for count in itertools.count())
        distinct[next(candidate for candidate in numbered if candidate not in distinct)] = None
    return list(distinct), repeated


def decimal_mark(cell: str) -> str:
    """The decimal mark that a cell proves. "" for 1,234 or 1.234, which may be a thousand, and for other text."""
    match = re.fullmatch(r"[+\-\N{MINUS SIGN}]?([\d.,'\s]*)([.,])(\d+)([eE][+-]?\d+)?", cell)
    if not match or match[2] in match[1]:
        return ""
    return "" if re.fullmatch(r"[1-9]\d{0,2}", match[1]) and len(match[3]) == 3 and not match[4] else match[2]


def _decimal_marks(cells: Array) -> str:
    """The decimal marks that the first rows prove."""
    sample = cells[: 1 + 20_000 // cells.shape[1]]
    return "".join(sorted(set(map(decimal_mark, sample.flat))))
