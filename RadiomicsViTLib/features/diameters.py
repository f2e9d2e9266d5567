"""The largest distance between two vertices of the mesh of a mask.

A vertex lies half a step from a voxel, and only those of the corners of the convex hull can end a diameter.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from .batch import directions
from .segments import Segments, group_sorted, split_keys

_PAIRS_AT_ONCE = 1 << 18
_WORTH_A_HULL = 3000  # points in one group


class Corners:
    """Candidates for the corners of convex hulls: voxels that do not lie midway between two of their neighbours.

    Args:
        mask: (z, y, x).
        axes: those along which it has neighbours.
    """

    def __init__(self, mask: Bools, axes: tuple[int, ...]) -> None:
        padded = np.zeros([size + 2 for size in mask.shape], bool)
        padded[1:-1, 1:-1, 1:-1] = mask
        flat, self._strides = padded.ravel(), padded.strides
        # Every plane has the x or the y axis in it, so a voxel that is covered along both is a corner of none.
        row = self._strides[1]
        covered = flat[row - 1 : -row - 1] & flat[row + 1 : len(flat) - row + 1]
        if len(axes) == 3:
            covered &= flat[: -2 * row] & flat[2 * row :]
        self._places = (flat[row:-row] > covered).nonzero()[0] + row
        self._steps = directions(axes, (1,))
        offsets = (self._steps @ self._strides).tolist()
        reach = max(offsets)
        before = self._places - reach
        self._ahead = np.array([flat[reach + offset :].take(before) for offset in offsets])
        self._behind = np.array([flat[reach - offset :].take(before) for offset in offsets])

    def vertices(self, across: int | None = None) -> tuple[Ints, Segments]:
        """The candidates' vertices (axes, points) in half steps: all in one group, or by plane `across` an axis."""
        steps = slice(None) if across is None else self._steps[:, across] == 0
        corners = (~(self._ahead[steps] & self._behind[steps]).any(axis=0)).nonzero()[0]
        z, in_slice = split_keys(self._places.take(corners), self._strides[0])
        doubled = 2 * np.array([z, *split_keys(in_slice, self._strides[1])])
        faces = abs(self._steps).sum(axis=1) == 1
        exposed = ~np.concatenate([self._ahead[faces], self._behind[faces]]).take(corners, axis=1)
        face, corner = split_keys(exposed.ravel().nonzero()[0], len(corners))
        points = doubled.take(corner, axis=1) + np.concatenate([self._steps[faces], -self._steps[faces]]).T.take(
            face, axis=1
        )
        if across is None:
            return points, Segments(np.array([len(corner)]))
        planes = points[across]
        order = planes.astype(np.min_scalar_type(planes.max())).argsort(kind="stable")  # small types sort by radix
        return np.delete(points, across, axis=0).take(order, axis=1), group_sorted(planes.take(order))[1]


def diameters(vertices: Ints, groups: Segments, spacing: Sequence[float], *, largest_only: bool = False) -> Floats:
    """The diameter of each group of `vertices`, or with `largest_only` the largest of them."""
    points = vertices * (np.array(spacing)[:, None] / 2)
    # No two points are farther apart than their distances from a centre add up to. That rules out most of them,
    # once some long distance is known: the one from the point that is farthest out.
    radius = np.sqrt(_squared_lengths(points - groups.broadcast((groups.min(points) + groups.max(points)) / 2)))
    outermost = groups.max(radius)
    farthest_out = groups.max(np.where(radius == groups.spread(outermost), np.arange(len(radius)), 0))
    known = np.sqrt(groups.max(_squared_lengths(points - groups.broadcast(points.take(farthest_out, axis=1)))))
    least_radius = (known.max() if largest_only else known) * (1 - 1e-9) - outermost
    able = (radius >= groups.spread(least_radius)).nonzero()[0]
    points, groups = points.take(able, axis=1), group_sorted(groups.index[able])[1]
    if len(groups) == 1 and len(able) > _WORTH_A_HULL:
        from scipy.spatial import ConvexHull

        points = points.take(ConvexHull(points.T, qhull_options="QJ").vertices, axis=1)
        groups = Segments(np.array([points.shape[1]]))

    longest = np.empty(points.shape[1])
    partners, first_partner = groups.position + 1, groups.spread(groups.starts)  # the points up to itself
    at_once = max(1, _PAIRS_AT_ONCE // int(groups.sizes.max()))
    for start in range(0, len(longest), at_once):
        chosen = slice(start, start + at_once)
        pairs = Segments(partners[chosen])
        others = points.take(pairs.position + pairs.spread(first_partner[chosen]), axis=1)
        longest[chosen] = pairs.max(_squared_lengths(pairs.spread(points[:, chosen]) - others))
    return np.sqrt(longest.max(keepdims=True) if largest_only else groups.max(longest))


def _squared_lengths(vectors: Floats) -> Floats:
    return np.einsum("ap,ap->p", vectors, vectors)
