"""Text cells as numbers, in the ways that spreadsheets around the world write them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import RadiomicsViTError
from .tables import decimal_mark, is_missing, list_cells, source_of

if TYPE_CHECKING:
    from pandas import DataFrame

_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{separator}'\s]\d{{3}})+([{mark}]\d*)?")
    for mark, separator in (".,", ",.")
}


def numbers(table: DataFrame, column: str) -> Floats:
    """A column as float64, with NaN where a value is missing or infinite.

    Raises:
        RadiomicsViTError: naming the rows that hold something else.
    """
    values, bad = parse_numbers(table, column)
    if len(bad):
        raise RadiomicsViTError(
            f"Column {column!r} of {source_of(table)} must hold numbers, but {list_cells(table, column, bad)}. "
            "Correct those cells, or leave them empty."
        )
    return values


def parse_numbers(table: DataFrame, column: str) -> tuple[Floats, Ints]:
    """A column as float64, and the positions of the cells that are neither a number nor missing (NaN in the first).

    Raises:
        RadiomicsViTError: for 1,234, where nothing in the table says whether that is a thousand.
    """
    cells = table[column].to_numpy(dtype=object)
    table_marks = table.attrs.get("decimal_marks", "")
    values, bad = None, []
    if "," not in table_marks and "_" not in "".join(cells):  # Python reads 1_2 as 12
        values = _plain(cells)
    if values is None:
        mark = _column_mark(table, column, cells, table_marks)
        parsed = {cell: _number(cell, mark) for cell in set(cells)}
        bad = [position for position, cell in enumerate(cells) if parsed[cell] is None]
        values = np.array([parsed[cell] for cell in cells], dtype=float)
    values[~np.isfinite(values)] = np.nan
    return values, np.array(bad, dtype=int)


def _plain(cells: Array) -> Floats | None:
    try:
        return np.where(cells == "", "nan", cells).astype(float)
    except ValueError:
        return None


def _column_mark(table: DataFrame, column: str, cells: Array, table_marks: str) -> str:
    """The column's own decimal mark if it proves one, else the table's. "" if it has both, and groups no digits."""
    own = "".join(sorted(set(map(decimal_mark, set(cells)))))
    groups_digits = any(re.search(r"\d[.,]\d{3}[.,]\d", cell) for cell in set(cells))
    if len(own) == 2 and not groups_digits:
        return ""
    marks = own or table_marks
    if len(marks) == 1 and (groups_digits or not own):
        return marks
    # Beside 5.12, a bare 5,123 is as likely to be a decimal that someone typed the other way.
    other, word = (".", "point") if marks == "," else (",", "comma")
    doubtful = [position for position, cell in enumerate(cells) if re.fullmatch(rf"[+-]?\d+[{other}]\d{{3}}", cell)]
    if doubtful:
        raise RadiomicsViTError(
            f"In column {column!r} of {source_of(table)}, {list_cells(table, column, doubtful)}: the {word} could mark "
            "decimals or thousands. Write the numbers with a decimal point and no thousands separator."
        )
    return "," if marks == "," else "."


def _number(cell: str, mark: str) -> float | None:
    if is_missing(cell):
        return np.nan
    text = cell.replace("\N{MINUS SIGN}", "-").removeprefix("'")
    mark = mark or ("," if "," in text else ".")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^\d{mark}+-]", "", text)
    elif decimal_mark(text):  # one cell typed the other way is still clear
        mark = decimal_mark(text)
    try:
        return None if "_" in text else float(text.replace(mark, "."))
    except ValueError:
        return None
