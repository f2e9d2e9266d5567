"""The separate parts of a region. Voxels that touch, even at a corner, are of one part.

Every prediction asks for them, and importing SciPy's labelling takes longer than a prediction. So they are found here,
among the runs of voxels along x, which are far fewer than the voxels.
"""

import numpy as np

from ..arrays import Bools, Ints
from .geometry import Box

_VOXELS_AT_ONCE = 1 << 20  # islands can have a box as large as the scan, and copies of that would double the memory


def survey_parts(mask: Bools) -> tuple[Ints, Ints]:
    """The voxels in each part of a (z, y, x) mask, and the shape of the largest part's box."""
    starts, stops, part_of_run = _runs(mask)
    sizes = np.bincount(part_of_run, stops - starts).astype(int)
    of_largest = part_of_run == sizes.argmax()
    ends = np.concatenate([starts[of_largest], stops[of_largest] - 1])
    positions = np.unravel_index(ends, np.add(mask.shape, (0, 1, 1)).tolist())
    return sizes[sizes > 0], np.ptp(positions, axis=1) + 1


def find_parts(mask: Bools) -> list[tuple[Box, Bools]]:
    """The box of each part of a (z, y, x) mask, and the part in that box. The largest is first."""
    from scipy.ndimage import find_objects

    starts, stops, part_of_run = _runs(mask)
    _, numbers = np.unique(part_of_run, return_inverse=True)
    labels = np.zeros(mask.shape, np.int32)
    labels[mask] = np.repeat(numbers + 1, stops - starts)
    parts = [(box, labels[box] == number) for number, box in enumerate(find_objects(labels), start=1)]
    return sorted(parts, key=lambda part: -np.count_nonzero(part[1]))


def _runs(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """Where each run starts and stops in a flattened copy of the mask, and the first run of its part."""
    depth, height, width = np.add(mask.shape, (0, 1, 1)).tolist()  # an empty row and column keep the ends apart
    slices_at_once, edges = max(_VOXELS_AT_ONCE // (height * width), 1), []
    for first in range(0, depth, slices_at_once):
        slab = mask[first : first + slices_at_once]
        flat = np.zeros(len(slab) * height * width + 1, bool)
        flat[1:].reshape(len(slab), height, width)[:, :-1, :-1] = slab
        edges.append(np.flatnonzero(flat[1:] != flat[:-1]) + first * height * width)
    starts, stops = np.concatenate(edges).reshape(-1, 2).T

    # A run touches those that overlap it, or meet it at a corner, in the next row and in three rows of the next slice.
    shifts = width * np.array([[1], [height - 1], [height], [height + 1]])
    begins, ends = (starts + shifts).ravel(), (stops + shifts).ravel()
    runs, candidates = np.tile(np.arange(len(starts)), len(shifts)), stops.searchsorted(begins)
    next_starts = np.append(starts, ends[-1:] + 1)  # no run follows the last
    earlier, later = [runs[:0]], [runs[:0]]
    while len(touching := (next_starts.take(candidates) <= ends).nonzero()[0]):
        runs, candidates, ends = runs.take(touching), candidates.take(touching), ends.take(touching)
        earlier.append(runs)
        later.append(candidates)
        candidates = candidates + 1
    return starts, stops, _lowest_connected(len(starts), np.concatenate(earlier), np.concatenate(later))


def _lowest_connected(count: int, one: Ints, other: Ints) -> Ints:
    """For each of `count` nodes, the lowest that the edges from `one` to `other` connect it with."""
    lowest = np.arange(count)
    while len(one):
        np.minimum.at(lowest, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(lowest, lower := lowest.take(lowest)):
            lowest = lower.take(lower)
        one, other = lowest.take(one), lowest.take(other)
        apart = (one != other).nonzero()[0]
        one, other = one.take(apart), other.take(apart)
    return lowest
