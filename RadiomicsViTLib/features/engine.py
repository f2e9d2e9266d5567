"""Features of bare arrays: cuts a lesion into batches, and runs the families on each."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..arrays import Array, Bools, Floats
from .batch import Batch
from .catalogue import SHAPES
from .discretisation import whole_levels
from .family import Family
from .firstorder import FIRSTORDER
from .settings import FeatureSettings

_VOXELS_PER_BATCH = 1 << 17
_BOX_VOXELS_PER_BATCH = 1 << 23

# Freeing one large block tells glibc to keep such blocks, where it would else map and fault in every temporary anew.
np.empty(30 << 20, np.uint8)


def slice_features(
    values: Array, mask: Bools, spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> Floats:
    """(slices that the mask touches, features), for `values` and `mask` (z, y, x) with `spacing` along (x, y, z).

    Each slice is binned on its own.
    """
    batches = (
        Batch(part[:, None], inside, (1.0, spacing[1], spacing[0]), (1, 2), settings)
        for part, inside in _stacks(values, mask)
    )
    return np.concatenate([run_families(batch, families) for batch in batches])


def volume_features(
    values: Array, mask: Bools, spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> Floats:
    """(1, features) of the whole lesion."""
    axes = tuple(axis for axis in range(3) if axis != settings.planar_axis)
    batch = Batch(mask[None], values[mask].astype(float, copy=False), spacing[::-1], axes, settings)
    whole = (*SHAPES, FIRSTORDER.name)
    if not settings.average_slices or all(family.name in whole for family in families):
        return run_families(batch, families)

    across = settings.planar_axis or 0
    levels, level_range = whole_levels(values, mask, settings)
    in_plane = [1.0, *(size for axis, size in enumerate(batch.spacing) if axis != across)]
    slices = [
        Batch(part[:, None], inside, in_plane, (1, 2), settings, inside, level_range)
        for part, inside in _stacks(np.moveaxis(levels, across, 0), np.moveaxis(mask, across, 0))
    ]
    columns = [
        family.compute(batch)
        if family.name in whole
        else np.concatenate([family.compute(part) for part in slices], axis=1).mean(axis=1, keepdims=True)
        for family in families
    ]
    return np.concatenate(columns).T


def run_families(batch: Batch, families: Sequence[Family]) -> Floats:
    """(regions, features)"""
    return np.concatenate([family.compute(batch) for family in families]).T


def _stacks(values: Array, mask: Bools) -> Iterator[tuple[Bools, Floats]]:
    """Stacks of non-empty slices, small enough to work on at once: the mask, and the values inside it."""
    pixels = np.array([np.count_nonzero(plane) for plane in mask])
    touched = pixels.nonzero()[0]
    load = np.maximum(pixels[touched] / _VOXELS_PER_BATCH, mask[0].size / _BOX_VOXELS_PER_BATCH).cumsum()
    for indices in np.split(touched, np.diff(load.astype(int)).nonzero()[0] + 1):
        span = slice(indices[0], indices[-1] + 1)
        yield mask[indices], values[span][mask[span]].astype(float, copy=False)
