"""Summaries of the pixels in a band, such as a lesion's edge or its rim. Each is NaN for an empty band.

A band has few pixels, on which the checks in NumPy's own functions would take far longer than the work.
"""

import math

import numpy as np

from ..arrays import Bools, Floats, Ints


def ascending(values: Floats, band: Ints | Bools) -> Floats:
    """The `values` in `band` that are known, sorted."""
    in_order = values[band]
    in_order.sort()  # missing values go last
    return in_order[: in_order.searchsorted(np.inf)]


def mean(values: Floats) -> float:
    """Of those that are known."""
    known = values[np.isfinite(values)]
    return float(known.sum()) / known.size if known.size else np.nan


def quantile(in_order: Floats, share: float = 0.5) -> float:
    """As `numpy.quantile`, of what `ascending` gives."""
    if not in_order.size:
        return np.nan
    position = share * (len(in_order) - 1)
    below, above = float(in_order[math.floor(position)]), float(in_order[math.ceil(position)])
    return below + (above - below) * (position % 1)


def separation(first: Floats, second: Floats) -> float:
    """The chance that a pixel of `first` is above one of `second`, of what `ascending` gives. A tie counts half."""
    if not (first.size and second.size):
        return np.nan
    ranks = second.searchsorted(first, "left") + second.searchsorted(first, "right")
    return int(ranks.sum()) / first.size / (2 * second.size)
