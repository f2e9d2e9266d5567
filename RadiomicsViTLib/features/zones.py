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
    firsts = (~continues).nonzero()[0]
    node = (~continues).cumsum(dtype=np.int32) - 1
    node_grid = batch.grid(node)

    sources, targets = [], []
    for linked, offset in zip(same, offsets.tolist(), strict=True):
        new_link = linked.copy()
        new_link[1:] &= ~(linked[:-1] & continues[1:])  # else the voxel before already joins the same two stretches
        voxels = new_link.nonzero()[0]
        sources.append(node[voxels])
        targets.append(batch.look_up(node_grid, batch.places[voxels], offset))
    root = _roots(len(firsts), np.concatenate(sources, dtype=np.intp), np.concatenate(targets, dtype=np.intp))

    sizes = np.bincount(root, np.diff(firsts, append=len(node)))
    roots = (sizes != 0).nonzero()[0]
    return firsts[roots], sizes[roots].astype(np.intp)


def _roots(count: int, lower: Ints, upper: Ints) -> Ints:
    """The lowest node in the component of each of `count` nodes, given edges with `lower` < `upper`.

    Each round hangs every node under its lowest neighbour, and goes on with the edges between the trees so made.
    """
    parent = np.arange(count)
    rounds = []
    while len(lower):
        np.minimum.at(parent, upper, lower)
        hung = np.zeros(count, bool)
        hung[upper] = True
        climbing = hung.nonzero()[0]
        rounds.append(climbing)
        while len(climbing):
            above = parent[climbing]
            parent[climbing] = top = parent[above]
            climbing = climbing[(top != above).nonzero()[0]]
        one, other = parent[lower], parent[upper]
        apart = (one != other).nonzero()[0]
        one, other = one[apart], other[apart]
        lower, upper = np.minimum(one, other), np.maximum(one, other)
    for nodes in reversed(rounds[:-1]):
        parent[nodes] = parent[parent[nodes]]
    return parent
