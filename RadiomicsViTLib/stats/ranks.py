"""Ranks of many columns at once."""

import numpy as np

from ..arrays import Floats


def column_ranks(values: Floats) -> Floats:
    """The rank, from 1, of each of `values` (rows, columns) in its column. Ties share their mean, and NaN stays NaN.

    SciPy's `rankdata` gives the same. Its stable sort is several times slower, and a study ranks in every inner fold.
    """
    columns = np.ascontiguousarray(values.T)
    order = np.argsort(columns, axis=1)  # missing values go last
    column_starts = np.arange(len(columns))[:, None] * len(values)
    order += column_starts
    ascending = columns.take(order)
    is_new = np.ones(columns.shape, dtype=bool)
    is_new[:, 1:] = ascending[:, 1:] != ascending[:, :-1]
    starts = np.flatnonzero(is_new)  # of each run of equal values
    lengths = np.diff(starts, append=columns.size)
    ranks = np.empty(columns.shape)
    ranks.reshape(-1)[order.reshape(-1)] = np.repeat(starts + (lengths + 1) / 2, lengths)
    ranks -= column_starts
    ranks[np.isnan(columns)] = np.nan
    return ranks.T
