"""How much each direction counts when directions are merged into one matrix."""

import numpy as np

from ..arrays import Floats, Ints
from .batch import Batch

_NORMS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


def run_weights(batch: Batch) -> Floats | None:
    """The length of each step in mm; None where directions stay apart."""
    if batch.settings.weighting == "no_weighting":
        return np.ones(len(batch.adjacent.steps))
    return _lengths(batch, batch.adjacent.steps)


def pair_weights(batch: Batch) -> Floats | None:
    """exp(-length²) of each step; None where directions stay apart."""
    if batch.settings.weighting == "no_weighting":
        return np.ones(len(batch.distant.steps))
    lengths = _lengths(batch, batch.distant.steps)
    # Only ratios matter, and scaling to the largest keeps coarse voxels from underflowing.
    return None if lengths is None else np.exp(lengths.min() ** 2 - lengths**2)


def _lengths(batch: Batch, steps: Ints) -> Floats | None:
    weighting = batch.settings.weighting
    return None if weighting is None else np.linalg.norm(steps * batch.spacing, _NORMS[weighting], axis=1)
