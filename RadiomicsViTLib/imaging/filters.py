"""PyRadiomics' filtered images, computed only for the box around a lesion."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from ..arrays import Array, Floats
from ..errors import RadiomicsViTError
from ..optional import require
from .geometry import Box, box_within
from .image import Image, sitk_array

Filtered = Iterator[tuple[str, Array]]
Kind = Literal["original", "log", "wavelet", "square", "squareroot", "logarithm", "exponential", "gradient", "lbp-2D"]
_MAX_WAVELET_LEVEL = 8
_MAX_LBP_SAMPLES = 31
_MIN_LOG_VOXELS = 4
_NEGLIGIBLE_WEIGHT = 1e-12


@dataclass(frozen=True)
class Filter:
    kind: Kind = "original"
    sigmas: tuple[float, ...] = ()  # of the Laplacian of Gaussian, in mm
    wavelet: str = "coif1"
    levels: int = 1
    start_level: int = 0
    use_spacing: bool = True  # for the gradient
    lbp_radius: float = 1.0
    lbp_samples: int = 8
    lbp_method: Literal["default", "ror", "uniform", "var"] = "uniform"

    def __post_init__(self) -> None:
        if self.kind == "log" and not (self.sigmas and all(0 < sigma < math.inf for sigma in self.sigmas)):
            raise RadiomicsViTError(f"LoG needs a list of sigma values above 0, in mm, but has {list(self.sigmas)}.")
        if not (self.levels >= 1 and 0 <= self.start_level <= _MAX_WAVELET_LEVEL - self.levels):
            raise RadiomicsViTError(
                f"Wavelet level {self.levels} from start level {self.start_level} is not within 1 to {_MAX_WAVELET_LEVEL}."
            )
        if not (0 < self.lbp_radius < 1000 and 1 <= self.lbp_samples <= _MAX_LBP_SAMPLES):
            raise RadiomicsViTError(
                f"LBP needs a radius above 0 and 1 to {_MAX_LBP_SAMPLES} samples, "
                f"but has {self.lbp_radius} and {self.lbp_samples}."
            )


def apply_filter(image: Image, box: Box, settings: Filter, *, planar_axis: int | None = None) -> Filtered:
    """Each image that the filter makes: its name in a column, and its values in `box`.

    They equal those of filtering the whole image. Wavelets and LBP do not cross `planar_axis`.
    """
    if settings.kind == "original":
        yield "original", image.array[box]
    elif settings.kind == "log":
        for sigma in settings.sigmas:
            yield f"log-sigma-{str(float(sigma)).replace('.', '-')}-mm-3D", _laplacian_of_gaussian(image, box, sigma)
    elif settings.kind == "wavelet":
        yield from _wavelets(image, box, settings, planar_axis)
    elif settings.kind == "gradient":
        yield "gradient", _gradient(image, box, settings.use_spacing)
    elif settings.kind == "lbp-2D":
        yield "lbp-2D", _local_binary_pattern(image, box, settings, planar_axis or 0)
    else:
        largest = max(abs(float(image.array.min())), abs(float(image.array.max()))) or 1.0
        yield settings.kind, _CURVES[settings.kind](image.array[box].astype(float), largest)


# Each is scaled so that the image's largest absolute value stays the same.
_CURVES: dict[str, Callable[[Floats, float], Floats]] = {
    "square": lambda x, largest: (1 / np.sqrt(largest) * x) ** 2,
    "squareroot": lambda x, largest: np.sign(x) * np.sqrt(abs(x) * largest),
    "logarithm": lambda x, largest: np.sign(x) * np.log(abs(x) + 1) * (largest / np.log(largest + 1)),
    "exponential": lambda x, largest: np.exp(np.log(largest) / largest * x),
}


def _image_axes(image: Image) -> list[int]:
    """The array axes in the order x, y, z, less the slice axis of a picture."""
    return [2, 1] if image.array.shape[0] == 1 else [2, 1, 0]


def _laplacian_of_gaussian(image: Image, box: Box, sigma: float) -> Floats:
    """ITK's recursive filter, pass by pass and with its rounding to float32, but each pass keeps only what `box` needs."""
    axes, shape, spacing = _image_axes(image), image.array.shape, image.geometry.spacing[::-1]
    if any(shape[axis] < max(_MIN_LOG_VOXELS, math.ceil(min(sigma / spacing[axis], 2**31)) + 1) for axis in axes):
        raise RadiomicsViTError(
            f"An image of {image.geometry.size_text} voxels is too small for LoG with a sigma of {sigma:g} mm. "
            "Choose a smaller sigma, or more padding around a resampled region."
        )
    weights = {
        (axis, order): _gaussian_matrix(shape[axis], spacing[axis], sigma, order)[box[axis]]
        for axis in axes
        for order in (0, 2)
    }
    reach = list(box)
    for axis in axes:
        felt = np.maximum(*(abs(weights[axis, order]).max(axis=0) for order in (0, 2)))
        columns = (felt > _NEGLIGIBLE_WEIGHT * felt.max()).nonzero()[0]
        reach[axis] = slice(columns[0], columns[-1] + 1)
    source = np.ascontiguousarray(image.array[tuple(reach)], float)

    total = np.zeros(1, np.float32)
    for derivative in axes:
        values = source
        for axis in (derivative, *(other for other in axes if other != derivative)):
            matrix = weights[axis, 2 if axis == derivative else 0][:, reach[axis]]
            values = _along(axis, matrix, values).astype(np.float32).astype(float)
        total = (total + values * (1 / spacing[derivative] ** 2)).astype(np.float32)
    return total


@lru_cache(maxsize=32)
def _gaussian_matrix(size: int, spacing: float, sigma: float, order: int) -> Floats:
    """One pass of ITK's recursive Gaussian over a line, as a matrix: its response to each unit impulse."""
    import SimpleITK as sitk

    impulses = sitk.GetImageFromArray(np.eye(size))
    impulses.SetSpacing((1.0, spacing))
    return sitk_array(sitk.RecursiveGaussian(impulses, sigma, True, order, 1))


def _along(axis: int, matrix: Floats, values: Floats) -> Floats:
    """`matrix` times every line of `values` (z, y, x) along `axis`."""
    if axis == 2:
        return (values.reshape(-1, values.shape[2]) @ matrix.T).reshape(*values.shape[:2], -1)
    if axis == 1:
        return matrix @ values
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _wavelets(image: Image, box: Box, settings: Filter, planar_axis: int | None) -> Filtered:
    """The undecimated transform. As in PyRadiomics, the image repeats at its edges, after being made even in size."""
    pywt = require("pywt", "The wavelet filter")
    if settings.wavelet not in pywt.wavelist(kind="discrete"):
        raise RadiomicsViTError(
            f"Unknown wavelet {settings.wavelet!r}. Choose one of PyWavelets', such as coif1 or haar."
        )
    axes = [axis for axis in _image_axes(image) if axis != planar_axis]
    margin = pywt.Wavelet(settings.wavelet).dec_len // 2 * (settings.start_level + settings.levels)
    indices, inner = [np.arange(part.start, part.stop) for part in box], [slice(None)] * 3
    for axis in axes:
        size, length = image.array.shape[axis], len(indices[axis])
        indices[axis] = (
            (box[axis].start - margin + np.arange(length + length % 2 + 2 * margin)) % (size + size % 2) % size
        )
        inner[axis] = slice(margin, margin + length)
    smooth = image.array[np.ix_(*indices)].astype(float)
    for level in range(1 - settings.start_level, settings.levels + 1):
        (bands,) = pywt.swtn(smooth, settings.wavelet, level=1, axes=axes)
        smooth = bands.pop("a" * len(axes))
        prefix = "wavelet" if level == 1 else f"wavelet{level}"
        if level >= 1:
            for band, values in bands.items():
                yield f"{prefix}-{band.replace('a', 'L').replace('d', 'H')}", values[tuple(inner)]
    yield f"{prefix}-{'L' * len(axes)}", smooth[tuple(inner)]


def _gradient(image: Image, box: Box, use_spacing: bool) -> Array:
    import SimpleITK as sitk

    around = image.geometry.clip(tuple(slice(part.start - 1, part.stop + 1) for part in box))
    return sitk_array(sitk.GradientMagnitude(image.crop(around).to_sitk(), use_spacing))[box_within(box, around)]


def _local_binary_pattern(image: Image, box: Box, settings: Filter, across: int) -> Array:
    """Slices keep their first corner, since whether a sample equals its centre hangs on how its position is rounded."""
    pattern = require("skimage.feature", "The LBP filter").local_binary_pattern
    rows, columns = (box[0 if axis == across else axis] for axis in (1, 2))
    reach = math.ceil(settings.lbp_radius) + 1
    slices = image.array.swapaxes(0, across)[box[across], : rows.stop + reach, : columns.stop + reach]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Applying `local_binary_pattern` to floating-point")
        codes = [pattern(plane, settings.lbp_samples, settings.lbp_radius, settings.lbp_method) for plane in slices]
    return np.nan_to_num(np.array(codes)[:, rows, columns]).swapaxes(0, across)  # the variance of a flat patch is NaN
