"""The maximal correlation coefficient of many co-occurrence matrices.

With row sums D, it is the second-largest absolute eigenvalue of the symmetric matrix A = D^-1/2 P D^-1/2. The largest
is always 1, with the vector D^1/2. Once that is taken out of A, only the largest of the rest is wanted.
"""

import numpy as np

from ..arrays import Floats, Ints
from .distributions import Distributions, ratio
from .segments import Segments, similar_sizes


def second_singular_values(pairs: Distributions, rows: Segments, lower: Ints, upper: Ints, row_sums: Floats) -> Floats:
    """(matrices,). `lower` and `upper` place each cell of `pairs` among the `rows` of all matrices."""
    scale = ratio(np.ones(1), np.sqrt(row_sums), otherwise=0)
    entries = pairs.counts * scale.take(lower) * scale.take(upper)
    top_vectors = rows.padded(np.sqrt(row_sums / rows.spread(2 * pairs.totals)), 0)
    result = np.empty(len(rows))
    for members, size in similar_sizes(rows.sizes):
        chosen = Segments(pairs.cells.sizes[members])
        cells = chosen.position + chosen.spread(pairs.cells.starts[members])
        first_row = chosen.spread(rows.starts[members])
        i, j = lower[cells] - first_row, upper[cells] - first_row
        half = np.zeros((len(members), size, size))
        half[chosen.index, i, j] = entries[cells]
        top = top_vectors[members, :size]
        matrices = half + half.transpose(0, 2, 1) - top[:, :, None] * top[:, None, :]
        result[members] = abs(np.linalg.eigvalsh(matrices)).max(axis=1)
    return result
