"""Resampling of a lesion's surroundings, on a grid that is tied to the lesion and not to the image's corner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Bools, Floats

_BLUR_REACH = 2.5  # SDs


@dataclass(frozen=True)
class AxisGrid:
    """Where new pixels lie along one axis, in units of the old pixels."""

    centres: Floats
    step: float
    blur: float = 0.0
    """SD of a Gaussian, in new pixels."""

    @classmethod
    def around(cls, extent: slice, step: float, *, margin: int = 0, blur: float = 0.0) -> "AxisGrid":
        """Centred on `extent`, with `margin` new pixels on each side, so that cropping and flipping change nothing."""
        count = max(int(np.ceil((extent.stop - extent.start) / step - 1e-3)), 1) + 2 * margin
        return cls((extent.start + extent.stop - 1) / 2 + step * (np.arange(count) - (count - 1) / 2), step, blur)

    def on_image(self, length: int, spare: int) -> slice:
        """The new pixels, less up to `spare` at either end that lie beyond an image of `length`."""
        inset = 0.1 * max(self.step, 1)  # so that even a voxel in a corner has enough of the image to get a value
        before = np.count_nonzero(self.centres < inset - 0.5)
        after = np.count_nonzero(self.centres > length - 0.5 - inset)
        return slice(min(int(before), spare), len(self.centres) - min(int(after), spare))

    def weights(self, length: int, *, blurred: bool) -> tuple[slice, Floats]:
        """The old pixels that matter, and the weight (new, old) of each.

        A new pixel is the mean over its own width, which is linear interpolation where it is the smaller one.
        """
        reach = int(np.ceil(_BLUR_REACH * self.blur)) if blurred else 0
        centres = self.centres[0] + self.step * np.arange(-reach, len(self.centres) + reach)
        half = max(self.step, 1) / 2
        first = min(max(int(np.floor(centres[0] - half + 0.5)), 0), length - 1)
        old = np.arange(first, max(min(int(np.ceil(centres[-1] + half + 0.5)), length), first + 1))
        overlap = np.minimum(centres[:, None] + half, old + 0.5) - np.maximum(centres[:, None] - half, old - 0.5)
        weights = overlap.clip(0) / (2 * half)
        if reach:
            kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / self.blur) ** 2)
            weights = np.lib.stride_tricks.sliding_window_view(weights, len(kernel), axis=0) @ (kernel / kernel.sum())
        return slice(first, first + len(old)), weights


def regrid_values(array: Array, grids: Sequence[AxisGrid]) -> Floats:
    """`array` (z, y, x) on the new grid, NaN where there is nothing finite to take."""
    windows, weights = zip(
        *(grid.weights(n, blurred=True) for grid, n in zip(grids, array.shape, strict=True)), strict=True
    )
    values = array[windows].astype(np.float64)
    finite = np.isfinite(values)
    if finite.all():
        z, y, x = (each.sum(axis=1) for each in weights)
        cover = z[:, None, None] * y[:, None] * x
    else:
        values[~finite] = 0
        cover = _apply(finite.astype(np.float64), weights)
    return _apply(values, weights) / np.where(cover > 0.2, cover, np.nan)


def regrid_mask(mask: Bools, box: Sequence[slice], grids: Sequence[AxisGrid]) -> Bools:
    """`mask`, which fills `box` of the old grid, on the new grid."""
    shifted = [AxisGrid(grid.centres - extent.start, grid.step) for grid, extent in zip(grids, box, strict=True)]
    windows, weights = zip(
        *(g.weights(n, blurred=False) for g, n in zip(shifted, mask.shape, strict=True)), strict=True
    )
    return _apply(mask[windows].astype(np.float64), weights) > 0.5 - 1e-6  # exact halves must not hang on rounding


def _apply(values: Floats, weights: Sequence[Floats]) -> Floats:
    # The axes that shrink go first, so that nothing on the way is larger than both the old and the new grid.
    for axis in sorted(range(3), key=lambda axis: len(weights[axis]) / weights[axis].shape[1]):
        matrix = weights[axis]
        if matrix.max(axis=1).sum() == np.count_nonzero(matrix):  # whole pixels: a selection, not a product
            values = values.take(matrix.argmax(axis=1), axis)
            values.swapaxes(0, axis)[~matrix.any(axis=1)] = 0
        elif axis == 0:
            values = (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
        else:
            values = matrix @ values if axis == 1 else values @ matrix.T
    return values
