"""The largest distance between two vertices of the mesh of a mask."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from .segments import Segments, group_sorted

_PAIRS_AT_ONCE = 1 << 20


def hull_pixels(slices: Bools) -> Ints:
    """(3, points): slice, row and column of the corners of each slice's convex hull, sorted by slice.

    Only the two ends of a row can be corners. Down one side of a slice, those that do not bulge out between their two
    neighbours are dropped, until all do.
    """
    index, row = slices.any(axis=2).nonzero()
    lines = slices[index, row]
    last_column = slices.shape[2] - 1
    side = np.concatenate([2 * index, 2 * index + 1])
    row, inset = np.concatenate([row, row]), np.concatenate([lines.argmax(axis=1), lines[:, ::-1].argmax(axis=1)])
    while True:
        down, across = row[1:] - row[:-1], inset[1:] - inset[:-1]
        keep = np.ones(len(row), bool)
        keep[1:-1] = (side[2:] != side[:-2]) | (across[:-1] * down[1:] < across[1:] * down[:-1])
        kept = keep.nonzero()[0]
        if len(kept) == len(row):
            break
        side, row, inset = side[kept], row[kept], inset[kept]
    return np.array([side >> 1, row, np.where(side & 1, last_column - inset, inset)])[:, side.argsort(kind="stable")]


def slice_diameters(hull: Ints, spacing: Sequence[float]) -> Floats:
    """The diameter of each slice that has points in `hull`, with `spacing` along (row, column)."""
    return diameters(hull[1:], group_sorted(hull[0])[1], spacing)


def diameters(voxels: Ints, groups: Segments, spacing: Sequence[float]) -> Floats:
    """The diameter of each group of `voxels` (axes, points), which must include the corners of its convex hull.

    A vertex lies half a step from a voxel. The farthest two have both stepped outward along the same axis.
    """
    size = np.array(spacing)[:, None]
    points = voxels * size
    # No vertex of a voxel can end a diameter unless the far corner of the bounding box is at least that far away.
    low, high = (np.array([extreme(along) for along in points]) for extreme in (groups.min, groups.max))
    reach = np.maximum(points - low[:, groups.index], high[:, groups.index] - points)
    longest_side = (high - low + size).max(axis=0)
    able = (_vertex_distances(reach, size) >= groups.spread(longest_side**2) * (1 - 1e-9)).nonzero()[0]
    points, groups = points[:, able], group_sorted(groups.index[able])[1]

    farthest = np.empty(len(able))
    partners = groups.position + 1  # each point is paired with those up to itself
    first_partner = groups.spread(groups.starts)
    rows_at_once = max(1, _PAIRS_AT_ONCE // int(groups.sizes.max()))
    for start in range(0, len(able), rows_at_once):
        rows = slice(start, start + rows_at_once)
        pairs = Segments(partners[rows])
        other = pairs.position + pairs.spread(first_partner[rows])
        apart = abs(points[:, rows].repeat(pairs.sizes, axis=1) - points.take(other, axis=1))
        farthest[rows] = pairs.max(_vertex_distances(apart, size))
    return np.sqrt(groups.max(farthest))


def _vertex_distances(apart: Floats, size: Floats) -> Floats:
    """The squared distance between the farthest vertices of two voxels that are `apart` (axes, pairs)."""
    return (apart**2).sum(axis=0) + (apart * (2 * size) + size**2).max(axis=0)
