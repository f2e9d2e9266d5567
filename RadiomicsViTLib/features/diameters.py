"""The largest distance between two vertices of the mesh of a mask.

A vertex lies half a step from a voxel, and only those of the corners of the convex hull can end a diameter.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import Bools, Floats, Ints
from .batch import directions
from .segments import Segments, group_sorted, similar_sizes, split_keys, windows

_FAN_STEPS = 2  # the fan points at the neighbours this far away
_PAIRS_AT_ONCE = 1 << 16
_WORTH_A_HULL = 10_000  # points in one group


class Corners:
    """Candidates for the corners of convex hulls: voxels that do not lie midway between two of their neighbours.

    Args:
        masks: (regions, z, y, x).
        spacing: along (z, y, x).
        axes: those along which it has neighbours.
    """

    def __init__(self, masks: Bools, spacing: Sequence[float], axes: tuple[int, ...]) -> None:
        self._half_spacing = np.array(spacing)[:, None] / 2
        count, depth, height, width = masks.shape
        gap = int(0 in axes)  # slices, on either side of a region
        padded = np.zeros((count, depth + 2 * gap, height + 2, width + 2), bool)
        padded[:, gap : gap + depth, 1:-1, 1:-1] = masks
        flat, self._shape, self._strides = padded.ravel(), padded.shape[1:], padded.strides[1:]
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
        ahead = np.array([flat[reach + offset :].take(before) for offset in offsets])
        behind = np.array([flat[reach - offset :].take(before) for offset in offsets])
        self._midway = ahead & behind
        is_face = abs(self._steps).sum(axis=1) == 1
        self._faces = np.concatenate([self._steps[is_face], -self._steps[is_face]]).T
        self._exposed = ~np.concatenate([ahead[is_face], behind[is_face]])

    def vertices(self) -> tuple[Floats, Ints]:
        """(3, points): the candidates' vertices in mm, region by region; and how many each region has."""
        points, region = self._half_steps(self._midway)
        return points.take(_order(region), axis=1) * self._half_spacing, np.bincount(region)

    def vertices_in_planes(self, across: int) -> tuple[Floats, Ints, Ints]:
        """(2, points): the vertices in mm, plane by plane `across` an axis; how many each plane has; and how many
        planes each region has.
        """
        points, region = self._half_steps(self._midway[self._steps[:, across] == 0])
        planes_of_a_region = 2 * self._shape[across]
        planes, in_plane = region * planes_of_a_region + points[across], [axis for axis in range(3) if axis != across]
        sizes = np.bincount(planes)
        occupied = sizes.nonzero()[0]
        vertices = points[in_plane].take(_order(planes), axis=1) * self._half_spacing[in_plane]
        return vertices, sizes[occupied], np.bincount(occupied // planes_of_a_region)

    def _half_steps(self, midway: Bools) -> tuple[Ints, Ints]:
        """(3, points): the middles of the exposed faces of the voxels that lie `midway` in no direction; and their
        regions.
        """
        corners = np.flatnonzero(~midway.any(axis=0))
        planes, in_slice = split_keys(self._places.take(corners), self._strides[0])
        region, z = split_keys(planes, self._shape[0])
        doubled = 2 * np.array([z, *split_keys(in_slice, self._strides[1])])
        face, corner = split_keys(self._exposed.take(corners, axis=1).ravel().nonzero()[0], len(corners))
        return doubled.take(corner, axis=1) + self._faces.take(face, axis=1), region.take(corner)


def _order(keys: Ints) -> Ints:
    return keys.astype(np.min_scalar_type(keys.max())).argsort(kind="stable")  # small types sort by radix


def diameters(points: Floats, sizes: Ints, sets: Segments) -> Floats:
    """The largest diameter in each of the `sets` of groups. `points` (axes, points) has groups of these `sizes`."""
    groups = Segments(sizes)
    points = points - groups.broadcast(groups.mean(points))

    # Every line runs close to one of a fan of directions, along which it looks nearly as long as it is. So a point can
    # end a diameter only if, along some direction, it is nearly as far from the other extreme as its set is wide.
    along = _fan(len(points)) @ points.astype(np.float32)
    low, high = groups.min(along), groups.max(along)
    widest = sets.spread(sets.max((high - low).max(axis=0)))
    worst_cosine = (1 + (len(points) - 1) / (2 * _FAN_STEPS) ** 2) ** -0.5
    needed = widest * (worst_cosine - 1e-5)
    far = (along >= groups.broadcast(low + needed)) | (along <= groups.broadcast(high - needed))
    able = np.flatnonzero(far.any(axis=0))
    points = points.take(able, axis=1)
    kept, groups = group_sorted(groups.index.take(able))
    if len(groups) == 1 and len(able) > _WORTH_A_HULL:
        from scipy.spatial import ConvexHull

        points = points.take(ConvexHull(points.T, qhull_options="QJ").vertices, axis=1)
        groups = Segments(np.array([points.shape[1]]))

    # Padding adds the centre, which lies inside the hull.
    padded, squares = np.stack([groups.padded(row, 0) for row in points], axis=1), np.zeros(len(sizes))
    for members, size in similar_sizes(groups.sizes, 0.5):
        squares[kept[members]] = _longest_squared(padded[members, :, :size])
    return np.sqrt(sets.max(squares))


def _longest_squared(points: Floats) -> Floats:
    """(groups,), for `points` (groups, axes, points). |p - q|² is the product of (p, |p|², 1) and (-2q, 1, |q|²)."""
    norms = (points**2).sum(axis=1, keepdims=True)
    ones = np.ones_like(norms)
    left = np.concatenate([points, norms, ones], axis=1).transpose(0, 2, 1)
    right = np.concatenate([-2 * points, ones, norms], axis=1)
    rows = max(8, _PAIRS_AT_ONCE // ones.size)
    blocks = [(left[:, k : k + rows] @ right[:, :, k:]).max(axis=(1, 2)) for k in range(0, left.shape[1], rows)]
    return np.max(blocks, axis=0)


@cache
def _fan(dimensions: int) -> Floats:
    """(directions, dimensions), each of length 1."""
    fan = directions(tuple(range(dimensions)), (_FAN_STEPS,))[:, :dimensions]
    return (fan / np.linalg.norm(fan, axis=1, keepdims=True)).astype(np.float32)
