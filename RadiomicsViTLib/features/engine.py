"""Features of bare arrays: cuts a lesion into batches, and runs the families on each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats
from ..threads import in_parallel
from .batch import Batch
from .catalogue import SHAPES
from .discretisation import whole_levels
from .family import Family
from .firstorder import FIRSTORDER
from .ibsi import INTENSITY_FAMILIES
from .settings import FeatureSettings

WORTH_THREADS = 1 << 17  # voxels; with fewer, threads mostly wait for the interpreter
_WHOLE = (*SHAPES, FIRSTORDER.name, *(family.name for family in INTENSITY_FAMILIES))
_VOXELS_PER_BATCH = 1 << 17
_BOX_VOXELS_PER_BATCH = 1 << 23


class Region(NamedTuple):
    """Intensities and a mask (z, y, x), and as `outline` the mask before resegmentation."""

    values: Array
    mask: Bools
    outline: Bools


class _Stack(NamedTuple):
    """The regions of a `Batch`, whose arguments these are."""

    mask: Bools
    values: Floats
    outline: Bools | None
    images: list[Array]

    def batch(self, spacing: Sequence[float], axes: tuple[int, ...], settings: FeatureSettings) -> Batch:
        return Batch(self.mask, self.values, spacing, axes, settings, outline=self.outline, images=self.images)


def slice_features(
    regions: Sequence[Region], spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> list[Floats]:
    """For each region, (slices that its mask touches, features). `spacing` is along (x, y, z).

    Each slice is binned on its own. Several regions make one batch, which spares small ones overhead.
    """

    def features(stack: _Stack) -> Floats:
        return run_families(stack.batch((1.0, spacing[1], spacing[0]), (1, 2), settings), families)

    if len(regions) == 1:
        return [np.concatenate(in_parallel(features, _stacks(*regions[0])))]
    stacks = [_joined(list(_stacks(*region))) for region in regions]
    return np.split(features(_joined(stacks)), np.cumsum([len(stack.mask) for stack in stacks[:-1]]))


def volume_features(
    regions: Sequence[Region], spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> list[Floats]:
    """For each region, (1, features) of the whole. Several regions make one batch."""
    if settings.average_slices and not all(family.name in _WHOLE for family in families):
        return [_slices_averaged(region, spacing, families, settings) for region in regions]
    return list(run_families(_whole(regions, spacing, settings), families)[:, None])


def _whole(regions: Sequence[Region], spacing: Sequence[float], settings: FeatureSettings) -> Batch:
    stacks = [
        _Stack(mask[None], values[mask].astype(float, copy=False), None if outline is mask else outline[None], [values])
        for values, mask, outline in regions
    ]
    axes = tuple(axis for axis in range(3) if axis != settings.planar_axis)
    return _joined(stacks).batch(spacing[::-1], axes, settings)


def _joined(stacks: Sequence[_Stack]) -> _Stack:
    """One stack of all their regions."""
    if len(stacks) == 1:
        return stacks[0]
    outlines = None
    if any(stack.outline is not None for stack in stacks):
        outlines = _in_one_box([stack.mask if stack.outline is None else stack.outline for stack in stacks])
    return _Stack(
        _in_one_box([stack.mask for stack in stacks]),
        np.concatenate([stack.values for stack in stacks]),
        outlines,
        [image for stack in stacks for image in stack.images],
    )


def _in_one_box(masks: Sequence[Bools]) -> Bools:
    """`masks` (regions, z, y, x) one after another, each filled up with background to the largest box."""
    _, *box = np.max([mask.shape for mask in masks], axis=0)
    joined, first = np.zeros((sum(map(len, masks)), *box), bool), 0
    for mask in masks:
        count, depth, height, width = mask.shape
        joined[first : first + count, :depth, :height, :width] = mask
        first += count
    return joined


def _slices_averaged(
    region: Region, spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> Floats:
    """(1, features), with texture as the mean over slices that are binned together."""
    batch = _whole([region], spacing, settings)
    across = settings.planar_axis or 0
    levels, level_range = whole_levels(region.values, region.mask, settings)
    in_plane = [1.0, *(size for axis, size in enumerate(batch.spacing) if axis != across)]
    by_slice: list[Array] = [np.moveaxis(array, across, 0) for array in (levels, region.mask, region.outline)]
    slices = [
        Batch(part, inside, in_plane, (1, 2), settings, inside, level_range, outline=edge)
        for part, inside, edge, _ in _stacks(*by_slice)
    ]
    columns = [
        family.compute(batch)
        if family.name in _WHOLE
        else np.concatenate([family.compute(part) for part in slices], axis=1).mean(axis=1, keepdims=True)
        for family in families
    ]
    return np.concatenate(columns).T


def run_families(batch: Batch, families: Sequence[Family]) -> Floats:
    """(regions, features)"""
    # Zones take longest, and begin with what all textures share, while another thread has shape and intensities.
    order = sorted(range(len(families)), key=lambda number: families[number].name not in ("glszm", "szm"))
    large = len(batch.places) > WORTH_THREADS
    done = in_parallel(lambda number: families[number].compute(batch), order, worthwhile=large)
    return np.concatenate([done[place] for place in np.argsort(order)]).T


def _stacks(values: Array, mask: Bools, outline: Bools) -> Iterator[_Stack]:
    """Stacks of non-empty slices, small enough to work on at once."""
    pixels = np.array([np.count_nonzero(plane) for plane in mask])
    touched = pixels.nonzero()[0]
    load = np.maximum(pixels[touched] / _VOXELS_PER_BATCH, mask[0].size / _BOX_VOXELS_PER_BATCH).cumsum()
    for indices in np.split(touched, np.diff(load.astype(int)).nonzero()[0] + 1):
        span = slice(indices[0], indices[-1] + 1)
        yield _Stack(
            mask[indices][:, None],
            values[span][mask[span]].astype(float, copy=False),
            None if outline is mask else outline[indices][:, None],
            [values[index][None] for index in indices.tolist()],
        )
