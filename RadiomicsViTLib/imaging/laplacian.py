"""The Laplacian of Gaussian of a box in an image, equal to what ITK's recursive filter gives on the whole image.

Each 1D pass is a matrix product that keeps only the box's rows, so later passes shrink. The order of the passes and
their rounding to float32 are ITK's, since a difference in the last digit can move a voxel into another bin.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array, Floats
from ..errors import RadiomicsViTError
from .geometry import Box, bounding_box, box_start, enclosing_box, shift_box
from .image import Image

# Deriche's fit by two damped waves, (a cos(w x) + b sin(w x)) exp(l x), with the constants that ITK uses.
_DAMPING_AND_FREQUENCY = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])  # l + w i
_GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])  # a - b i
_SECOND_DERIVATIVE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])
_KERNEL_SIGMAS = 30  # beyond this the waves are below the precision of a float
_REACH_SIGMAS = 20  # voxels farther away weigh under 1e-11, and are not read
_MIN_VOXELS = 4


def laplacian_of_gaussian(image: Image, box: Box, sigma: float, axes: Sequence[int]) -> Floats:
    """Normalised across scale, with `sigma` in mm. `axes` are the array axes to filter, in the order x, y, z."""
    shape, spacing = image.array.shape, image.geometry.spacing[::-1]
    if any(shape[axis] < max(_MIN_VOXELS, sigma / spacing[axis] + 1) for axis in axes):
        raise RadiomicsViTError(
            f"An image of {image.geometry.size_text} voxels is too small for LoG with a sigma of {sigma:g} mm. "
            "Choose a smaller sigma, or more padding around a resampled region."
        )
    reach = image.geometry.widen(box, _REACH_SIGMAS * sigma)
    if (content := bounding_box(image.array[reach])) is not None:
        # Beyond its edge the last voxel is taken to repeat, so of an empty background one layer is enough.
        padded = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in content)
        needed = enclosing_box([box, shift_box(padded, box_start(reach))])
        reach = tuple(slice(n.start, min(n.stop, r.stop)) for n, r in zip(needed, reach, strict=True))
    smooth, curve = {}, {}
    for axis in axes:
        gaussian, second_derivative = _kernels(sigma / spacing[axis])
        smooth[axis] = _as_matrix(gaussian, box[axis], reach[axis])
        curve[axis] = _as_matrix(second_derivative * sigma**2, box[axis], reach[axis])
    source = np.ascontiguousarray(image.array[reach], float)

    total = np.zeros(1, np.float32)
    for derived in axes:
        values = _along(derived, curve[derived], source)
        for axis in axes:
            if axis != derived:
                values = _along(axis, smooth[axis], values)
        total = (total + values * (1 / spacing[derived] ** 2)).astype(np.float32)
    return total


def _kernels(sigma: float) -> tuple[Floats, Floats]:
    """The Gaussian, which sums to 1, and its second derivative, which gives 0 for a constant and 2 for x²."""
    radius = math.ceil(_KERNEL_SIGMAS * sigma)
    x = abs(np.arange(-radius, radius + 1.0))
    waves = np.exp(np.outer(x / sigma, _DAMPING_AND_FREQUENCY))
    gaussian, curve = (waves @ _GAUSSIAN).real, (waves @ _SECOND_DERIVATIVE).real
    gaussian /= gaussian.sum()
    curve -= curve.sum() * gaussian
    return gaussian, 2 * curve / max(curve @ x**2, np.finfo(float).tiny, key=abs)


def _as_matrix(kernel: Floats, rows: slice, columns: slice) -> Array:
    """The convolution from `columns` to `rows`, with the first and last column repeated without end."""
    height, width = rows.stop - rows.start, columns.stop - columns.start
    centres = np.arange(rows.start, rows.stop)[:, None] - columns.start
    places = (centres + np.arange(len(kernel)) - len(kernel) // 2).clip(0, width - 1) + np.arange(height)[
        :, None
    ] * width
    return np.bincount(places.ravel(), np.tile(kernel, height), height * width).reshape(height, width)


def _along(axis: int, matrix: Floats, values: Floats) -> Floats:
    """`matrix` times every line of `values` (z, y, x) along `axis`, rounded to float32."""
    if axis == 2:
        result = (values.reshape(-1, values.shape[2]) @ matrix.T).reshape(*values.shape[:2], -1)
    elif axis == 1:
        result = matrix @ values
    else:
        result = (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])
    return np.positive(result, out=result, dtype=np.float32)
