"""Size of the outline (marching squares) and of the surface (marching cubes) of a mask.

The mesh runs halfway between the voxels inside and outside. It is never built: what each pattern of corners adds is
worked out once, and the patterns are counted. Corners that touch only diagonally stay apart.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from .segments import split_keys, stretches, windows

Point = tuple[float, ...]

# By the pattern of a square, in which corner (y, x) is bit 2y + x: the area inside, and the number of pieces of outline
# that cut a corner off, that run along x, and that run along y.
_SQUARE_AREA = np.array([0, 1, 1, 4, 1, 4, 2, 7, 1, 2, 4, 7, 4, 7, 7, 8]) / 8
_SQUARE_CUTS = np.array([0, 1, 1, 0, 1, 0, 2, 1, 1, 2, 0, 1, 0, 1, 1, 0])
_SQUARE_ALONG_X = np.isin(np.arange(16), [0b0011, 0b1100])
_SQUARE_ALONG_Y = np.isin(np.arange(16), [0b0101, 0b1010])
# A loop of seven points has several plausible surfaces. The usual marching-cubes table takes the one of this area.
_HEPTAGON_AREA = 1.9656
# Where corner (z, y, x) = (1, 1, 0) of a cube is inside, PyRadiomics meshes the outside instead.
_INVERTING_CORNER = 1 << 6


def outline_size(slices: Bools, spacing: Sequence[float]) -> tuple[Floats, Floats]:
    """Area and perimeter of each of `slices` (n, y, x), with `spacing` along (y, x)."""
    cells, patterns, shape = _crossed_cells(slices)
    counts = np.bincount(cells // math.prod(shape) * 16 + patterns, minlength=16 * len(slices)).reshape(-1, 16)
    # Each pixel is the first corner of exactly one square, which leaves the number of full squares.
    counts[:, -1] = [np.count_nonzero(plane) for plane in slices] - counts[:, 1::2].sum(axis=1)
    lengths = _SQUARE_CUTS * math.hypot(*spacing) / 2 + _SQUARE_ALONG_Y * spacing[0] + _SQUARE_ALONG_X * spacing[1]
    return counts @ _SQUARE_AREA * math.prod(spacing), (counts * lengths).sum(axis=1)


def surface_size(masks: Bools, spacing: Sequence[float], *, watertight: bool) -> tuple[Floats, Floats]:
    """Volume and surface area of each of `masks` (n, z, y, x), with `spacing` along (z, y, x).

    The volume adds up the signed tetrahedra from each triangle to the corner of the padded bounding box.
    PyRadiomics' mesh is not `watertight`: in half of all patterns it joins diagonal corners instead of parting them.
    """
    cells, patterns, (depth, height, width) = _crossed_cells(masks)
    owners, normals, _ = _cube_table()
    source, tetrahedra, signed_normals = _pattern_table(watertight)
    planes, in_slice = split_keys(cells, height * width)
    region, z = split_keys(planes, depth)
    regions = stretches(region)
    counts: Array = np.bincount(region * 256 + patterns, minlength=256 * len(masks)).reshape(-1, 256)
    volumes = counts @ tetrahedra
    for along, position in zip(signed_normals, (z, *split_keys(in_slice, width)), strict=True):
        volumes += regions.dot(along.take(patterns), position - regions.broadcast(regions.min(position))) / 3
    voxel = math.prod(spacing)
    areas = np.sqrt(normals**2 @ (voxel / np.array(spacing)) ** 2)
    return volumes * voxel, counts @ np.bincount(owners, areas, 256).take(source)


@cache
def _pattern_table(watertight: bool) -> tuple[Ints, Floats, Floats]:
    """For each pattern: the one whose triangles it has, and the sums of their tetrahedra and area vectors (3, 256)."""
    owners, normals, tetrahedra = _cube_table()
    patterns = np.arange(256)
    inverted = (patterns & _INVERTING_CORNER != 0) & (not watertight)
    source, sign = np.where(inverted, 255 - patterns, patterns), np.where(inverted, -1.0, 1.0)
    sums = np.array([sign * np.bincount(owners, column, 256)[source] for column in (tetrahedra, *normals.T)])
    return source, sums[0], sums[1:]


def _crossed_cells(masks: Bools) -> tuple[Ints, Ints, tuple[int, ...]]:
    """The squares or cubes that the mesh crosses: flat indices into the padded masks, patterns, the padded shape."""
    padded = np.zeros((len(masks), *(size + 2 for size in masks.shape[1:])), np.uint8)
    padded[(slice(None), *[slice(1, -1)] * (masks.ndim - 1))] = masks
    strides, cells, found = padded.strides[:0:-1], [], []
    for start, patterns in windows(padded.ravel(), sum(strides)):
        kinds = 2
        for stride in strides:
            ahead = patterns[stride:] * np.uint8(kinds)
            patterns = np.add(patterns[:-stride], ahead, out=ahead)
            kinds *= kinds
        patterns -= 1  # the empty pattern wraps around, to lie above the full one
        crossed = (patterns < kinds - 2).nonzero()[0]
        cells.append(start + crossed)
        found.append(patterns.take(crossed))
    return np.concatenate(cells), np.concatenate(found, dtype=np.intp) + 1, padded.shape[1:]


@cache
def _cube_table() -> tuple[Ints, Floats, Floats]:
    """For each triangle in the unit cube: its pattern, its outward area vector, and its tetrahedron with the origin."""
    loops = [(pattern, loop) for pattern in range(256) for loop in _loops(pattern)]
    patterns, triangles = [], []
    for length in {len(loop) for _, loop in loops}:
        owners, points = zip(*((pattern, loop) for pattern, loop in loops if len(loop) == length), strict=True)
        patterns.append(np.repeat(owners, length - 2))
        triangles.append(_span(np.array(points)).reshape(-1, 3, 3))
    corners = np.concatenate(triangles)
    normals = _area_vectors(corners)
    return np.concatenate(patterns), normals, (normals * corners[:, 0]).sum(axis=1) / 3


@cache
def _faces() -> list[list[tuple[int, Point]]]:
    """Each face's corners, in one sense of rotation from outside: the corner's bit, and the edge point before it."""
    faces = []
    for axis, side in itertools.product(range(3), range(2)):
        square = [(side, 0, 0), (side, 1, 0), (side, 1, 1), (side, 0, 1)][:: 1 if side else -1]
        corners = [corner[3 - axis :] + corner[: 3 - axis] for corner in square]
        faces.append(
            [
                (4 * z + 2 * y + x, tuple((a + b) / 2 for a, b in zip((z, y, x), corners[n - 1], strict=True)))
                for n, (z, y, x) in enumerate(corners)
            ]
        )
    return faces


def _loops(pattern: int) -> list[list[Point]]:
    """The closed curves in which the surface meets the faces of a cube."""
    following = {}
    for face in _faces():
        inside = [pattern >> bit & 1 for bit, _ in face] * 2
        for start in range(4):
            if inside[start] and not inside[start - 1]:
                following[face[start][1]] = face[inside.index(0, start) % 4][1]
    loops = []
    while following:
        loop = [next(iter(following))]
        while (point := following.pop(loop[-1])) != loop[0]:
            loop.append(point)
        loops.append(loop)
    return loops


def _span(loops: Floats) -> Floats:
    """(loops, triangles, 3, 3): of all ways to fill each loop, the largest, and then the most central one."""
    length = loops.shape[1]
    candidates = loops[:, np.array(_triangulations(0, length - 1))]
    normals = _area_vectors(candidates)
    area = np.linalg.norm(normals, axis=-1).sum(axis=-1)
    bulge = abs((normals * (candidates[..., 0, :] - 0.5)).sum(axis=(-1, -2)))
    cost = abs(area - _HEPTAGON_AREA) if length == 7 else bulge * 1e-6 - area
    return candidates[np.arange(len(loops)), cost.argmin(axis=1)]


def _triangulations(first: int, last: int) -> list[list[tuple[int, int, int]]]:
    if last - first < 2:
        return [[]]
    return [
        [*left, (first, apex, last), *right]
        for apex in range(first + 1, last)
        for left in _triangulations(first, apex)
        for right in _triangulations(apex, last)
    ]


def _area_vectors(triangles: Floats) -> Floats:
    first = triangles[..., 0, :]
    return np.cross(triangles[..., 1, :] - first, triangles[..., 2, :] - first) / 2
