"""Connected zones of one grey level, for all levels and regions of a batch at once."""

import numpy as np

from ..arrays import Ints
from .batch import Batch


def find_zones(batch: Batch) -> tuple[Ints, Ints]:
    """The first voxel and the size of each 8- or 26-connected zone."""
    adjacent = batch.adjacent
    same, offsets = adjacent.same_ahead, adjacent.offsets

    # A stretch of one level along x is consecutive in the voxel list, so it enters the graph as a single node.
    continues = np.zeros(len(batch.places), bool)
    if offsets[0] == 1 and 2 in batch.axes:
        continues, same, offsets = adjacent.same_behind[0], same[1:], offsets[1:]
    node = np.cumsum(~continues, dtype=np.int32)  # counted from 1
    node_grid = batch.grid(node)

    new_links = same.copy()
    new_links[:, 1:] &= ~(same[:, :-1] & continues[1:])  # else the voxel before already joins the same two stretches
    linked = [row.nonzero()[0] for row in new_links]
    sources = node.take(np.concatenate(linked))
    targets = [batch.look_up(node_grid, batch.places.take(v), o) for v, o in zip(linked, offsets.tolist(), strict=True)]
    root = _roots(int(node[-1]) + 1, sources.astype(np.intp), np.concatenate(targets, dtype=np.intp))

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
