"""Connected zones of one grey level, for all levels and regions of a batch at once."""

import itertools

import numpy as np

from ..arrays import Ints
from .batch import Batch


def find_zones(batch: Batch) -> tuple[Ints, Ints]:
    """The first voxel and the size of each 8- or 26-connected zone."""
    adjacent = batch.adjacent
    same, steps = adjacent.same_ahead, [tuple(step) for step in adjacent.steps.tolist()]
    same_at = dict(zip(steps, same, strict=True))
    same_at.update(zip([(-z, -y, -x) for z, y, x in steps], adjacent.same_behind, strict=True))

    # A stretch of one level along x is consecutive in the voxel list, so it enters the graph as a single node.
    continues = same_at.get((0, 0, -1), np.zeros(len(batch.places), bool))
    node = np.cumsum(~continues, dtype=np.int32)  # counted from 1

    linked, targets = [], []
    for step, offset in zip(steps, adjacent.offsets.tolist(), strict=True):
        # A link adds nothing if the voxel before has the same one, or if a part of the step already stays in the zone.
        implied = np.zeros_like(continues)
        np.logical_and(same_at[step][:-1], continues[1:], out=implied[1:])
        for part in set(itertools.product(*((0, move) for move in step))) - {step, (0, 0, 0)}:
            implied |= same_at[part]
        if step != (0, 0, 1):
            linked.append((same_at[step] > implied).nonzero()[0])
            targets.append(batch.places.take(linked[-1]) + offset)
    lower, upper = node.take(np.concatenate(linked)), batch.at(node, np.concatenate(targets))
    root = _roots(int(node[-1]) + 1, lower.astype(np.intp), upper.astype(np.intp))

    starts = np.append(~continues, True).nonzero()[0]
    sizes = np.bincount(root[1:], starts[1:] - starts[:-1])[1:]
    roots = (sizes != 0).nonzero()[0]
    return starts.take(roots), sizes.take(roots).astype(np.intp)


def _roots(count: int, lower: Ints, upper: Ints) -> Ints:
    """The lowest node in the component of each of `count` nodes, given edges with `lower` < `upper`.

    Each round hangs every node under its lowest neighbour, and goes on with the edges between the trees so made.
    """
    parent = np.arange(count)
    rounds = []
    while len(lower):
        before = parent.copy()
        np.minimum.at(parent, upper, lower)
        climbing = (parent != before).nonzero()[0]
        rounds.append(climbing)
        above = parent.take(climbing)
        while len(climbing):
            top = parent.take(above)
            moved = (top != above).nonzero()[0]
            climbing, above = climbing.take(moved), top.take(moved)
            parent[climbing] = above
        one, other = parent.take(lower), parent.take(upper)
        apart = (one != other).nonzero()[0]
        one, other = one.take(apart), other.take(apart)
        lower, upper = np.minimum(one, other), np.maximum(one, other)
    for nodes in reversed(rounds[1:-1]):
        parent[nodes] = parent.take(parent.take(nodes))
    return parent.take(parent)
