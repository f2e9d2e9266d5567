"""The largest distance between two vertices of the mesh of a mask.

A vertex lies half a step from a voxel, and only those of the corners of the convex hull can end a diameter.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from .batch import directions
from .segments import Segments, group_sorted, split_keys, windows

_FAN_STEPS = 2  # the fan points at the neighbours this far away
_PAIRS_AT_ONCE = 1 << 16
_WORTH_A_HULL = 10_000  # points in one group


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
        row, places = self._strides[1], []
        for start, part in windows(flat, 2 * row):
            covered = part[row - 1 : -row - 1] & part[row + 1 : len(part) - row + 1]
            if len(axes) == 3:
                covered &= part[: -2 * row] & part[2 * row :]
            places.append((part[row:-row] > covered).nonzero()[0] + (start + row))
        self._places = np.concatenate(places)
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
    points -= groups.broadcast(groups.mean(points))

    # Every line runs close to one of a fan of directions, along which it looks nearly as long as it is. So a point can
    # end a diameter only if, along some direction, it is nearly as far from the other extreme as the group is wide.
    fan = directions(tuple(range(len(points))), (_FAN_STEPS,))[:, : len(points)]
    along = (fan / np.linalg.norm(fan, axis=1, keepdims=True)).astype(np.float32) @ points.astype(np.float32)
    low, high = groups.min(along), groups.max(along)
    widest = (high - low).max(axis=None if largest_only else 0)
    worst_cosine = (1 + (len(points) - 1) / (2 * _FAN_STEPS) ** 2) ** -0.5
    needed = widest * (worst_cosine - 1e-5)
    far = (along >= groups.broadcast(low + needed)) | (along <= groups.broadcast(high - needed))
    able = far.any(axis=0).nonzero()[0]
    points, groups = points.take(able, axis=1), group_sorted(groups.index[able])[1]
    if len(groups) == 1 and len(able) > _WORTH_A_HULL:
        from scipy.spatial import ConvexHull

        points = points.take(ConvexHull(points.T, qhull_options="QJ").vertices, axis=1)
        groups = Segments(np.array([points.shape[1]]))

    # |p - q|² is the product of (p, |p|², 1) and (-2q, 1, |q|²). Padding adds the centre, which lies inside the hull.
    padded = np.stack([groups.padded(row, 0) for row in (*points, (points**2).sum(axis=0))], axis=1)
    ones = np.ones_like(padded[:, :1])
    left = np.concatenate([padded, ones], axis=1).transpose(0, 2, 1)
    right = np.concatenate([-2 * padded[:, :-1], ones, padded[:, -1:]], axis=1)
    rows = max(8, _PAIRS_AT_ONCE // ones.size)
    blocks = [(left[:, k : k + rows] @ right[:, :, k:]).max(axis=(1, 2)) for k in range(0, left.shape[1], rows)]
    longest = np.sqrt(np.max(blocks, axis=0))
    return longest.max(keepdims=True) if largest_only else longest
